package adios

import (
	"encoding/binary"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/codec"
)

// An attribute has the last value that was written for it.
type attribute struct {
	bpindex.Attribute
	member member
	target *variable // of a reference
	err    error
}

func (s *scan) readAttribute(e entry) {
	a := s.attributes[e.member]
	if a == nil {
		a = &attribute{member: e.member}
		s.attributes[e.member], s.attributeList = a, append(s.attributeList, a)
	}
	a.Type, a.Count, a.err = e.typ, 0, nil
	if e.typ != typeReference {
		a.err = checkType(e.typ)
	}
	if a.err != nil {
		return
	}
	var latest uint32
	a.err = s.eachSet(e, true, func(int64) error {
		set := &s.set
		// Each append numbers the variables anew, and the index keeps the first number.
		if a.target == nil && e.typ == typeReference {
			a.target = s.byID[memberID{e.group, set.variable}]
		}
		if set.time >= latest && set.typ == e.typ {
			latest = set.time
			a.Count, a.Data = int(set.count), append(a.Data[:0], set.value...)
		}
		return nil
	})
}

// resolve gives a reference the last value of its variable, as ADIOS 1 does, and
// returns an error if the attribute has no value.
func (a *attribute) resolve() error {
	if a.err != nil {
		return a.err
	}
	if a.Type != typeReference {
		if a.Count == 0 {
			return codec.Unsupported("it has no value")
		}
		return nil
	}
	v := a.target
	if v == nil || v.err != nil || v.written.Kind != bpindex.Scalar {
		return codec.Unsupported("it refers to a variable that is not a scalar in the file")
	}
	a.Type, a.Count, a.Data = v.Type, 1, v.last
	if v.Type == bpindex.String {
		a.Data = append(binary.LittleEndian.AppendUint16(nil, uint16(len(v.last))), v.last...)
	}
	return nil
}
