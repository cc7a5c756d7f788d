package wire

import (
	"bytes"
	"errors"
	"io"

	"github.com/vmihailenco/msgpack/v5"
	"github.com/vmihailenco/msgpack/v5/msgpcode"
)

// A compact message has a form of its own for its common values.
type compact interface {
	isCompact() bool
	appendCompact([]byte) []byte
	decodeCompact(*cursor)
}

// Encode returns v in the compact form if it has one, and otherwise as msgpack. v must be a
// struct of this module's, which cannot fail to encode.
func Encode(v any) []byte { return Append(nil, v) }

// Append is Encode for a caller that has room for the result.
func Append(data []byte, v any) []byte {
	if message, ok := v.(compact); ok && message.isCompact() {
		return message.appendCompact(data)
	}
	buf := bytes.NewBuffer(data)
	enc := msgpack.GetEncoder()
	defer msgpack.PutEncoder(enc)
	enc.Reset(buf)
	enc.UseCompactInts(true)
	if err := enc.Encode(v); err != nil {
		panic(err)
	}
	return buf.Bytes()
}

// Decode is the inverse of Encode. It is safe on any bytes, and keeps no reference to them.
func Decode(data []byte, v any) error { return decode(data, v, true) }

// DecodeInPlace is Decode for bytes that will not change, to which v may then refer.
func DecodeInPlace(data []byte, v any) error { return decode(data, v, false) }

func decode(data []byte, v any, copies bool) error {
	if message, ok := v.(compact); ok && len(data) > 0 && data[0] == compactMark {
		c := cursor{rest: data[1:], copies: copies}
		message.decodeCompact(&c)
		if c.failed || len(c.rest) > 0 {
			return errMalformed
		}
		return nil
	}
	if err := checkLengths(data); err != nil {
		return err
	}
	return msgpack.Unmarshal(data, v)
}

var errMalformed = errors.New("malformed message")

// checkLengths walks a message and fails if a length in it promises more than
// is there. The library would allocate on the strength of the promise.
func checkLengths(data []byte) error {
	r := bytes.NewReader(data)
	dec := msgpack.GetDecoder()
	defer msgpack.PutDecoder(dec)
	dec.Reset(r)
	for owed := 1; owed > 0; owed-- {
		code, err := dec.PeekCode()
		var values, length int
		switch {
		case err != nil, msgpcode.IsExt(code):
			return errMalformed
		case msgpcode.IsFixedArray(code), code == msgpcode.Array16, code == msgpcode.Array32:
			values, err = dec.DecodeArrayLen()
		case msgpcode.IsFixedMap(code), code == msgpcode.Map16, code == msgpcode.Map32:
			values, err = dec.DecodeMapLen()
			values *= 2
		case msgpcode.IsString(code), msgpcode.IsBin(code):
			length, err = dec.DecodeBytesLen()
		default:
			err = dec.Skip()
		}
		owed += values
		if err != nil || length+owed-1 > r.Len() {
			return errMalformed
		}
		if _, err := r.Seek(int64(length), io.SeekCurrent); err != nil {
			return err
		}
	}
	if r.Len() > 0 {
		return errMalformed
	}
	return nil
}
