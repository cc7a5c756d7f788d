package adios

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/bp/adios/ffs"
	"github.com/sheaf/sheaf/internal/bp/field"
	"github.com/sheaf/sheaf/internal/codec"
)

// A bp5 is an open output of BP version 5.
type bp5 struct {
	*output
	columnMajor bool
	// flattened means that the writer has asked for all its steps to be shown as one.
	flattened bool
	steps     []stepEntry
	indexSize int64 // of md.0
	byName    map[string]*variable5

	mu        sync.Mutex
	formats   map[ffs.ID]*recordFormat
	kept      map[int][]record
	keptBytes int64
}

// A variable5 is what the open finds out about a variable.
type variable5 struct {
	form
	name string
	// lossy means that values may read back outside the range that the writer found.
	lossy bool
	err   error

	// summary gathers the steps and the range. It is nil until a rank's part has been read.
	summary *bpindex.Summary
	// inStep is whether a rank has written it in the step at hand, and spans what they say about its shape.
	inStep bool
	spans  []span
	// firstStored and lastStored are blocks that have an operator.
	firstStored, lastStored *bpindex.Block
}

// openBP5 reads md.idx before the files that it names, to which a live writer adds first.
func openBP5(o *output) (*bp5, error) {
	list, err := o.readPart("md.idx")
	if err != nil {
		return nil, err
	} else if len(list) < headerSize || list[36] > 1 || list[40] != 'y' && list[40] != 'n' {
		return nil, field.Damaged("md.idx does not begin as ADIOS2's does")
	}
	o.version, o.subfiles, o.bigEndian, o.active = 5, true, list[36] != 0, list[39] != 0
	o.setRelease(list[32:])
	f := &bp5{output: o, columnMajor: list[40] == 'y', flattened: list[41] != 0, kept: map[int][]record{}}
	steps, stop := parseSteps(list[headerSize:], o.bigEndian)
	formats, err := o.readPart("mmd.0")
	if err != nil {
		return nil, err
	}
	f.formats = parseFormats(formats, o.bigEndian)
	index, size, err := openPart(o.fsys, filepath.Join(o.path, "md.0"))
	if err != nil {
		return nil, err
	}
	o.index, f.indexSize = index, size
	var listed int64
	if n := len(steps); n > 0 {
		listed = steps[n-1].offset + steps[n-1].length
	}
	if stop == nil && listed < size {
		stop = errCutOff("md.idx")
	}
	steps, lack := f.withData(steps)
	s := scan5{bp5: f, variables: map[string]*variable5{}, attributes: map[string]*attribute{}}
	// The earliest trouble explains where the steps end.
	if err := f.noteEnd(cmp.Or(s.readSteps(steps), lack, stop)); err != nil {
		return nil, err
	}
	s.finish()
	return f, nil
}

// noteEnd records why no more steps can be read. It returns that as an error if no step can.
func (f *bp5) noteEnd(why error) error {
	_, isCutOff := errors.AsType[cutOff](why)
	switch {
	case why == nil || isCutOff && f.active:
		return nil
	case len(f.steps) == 0 || !errors.Is(why, bpindex.ErrDamaged):
		return why
	}
	f.failure = "the rest is damaged"
	f.unreadable = append(f.unreadable, fmt.Errorf("any steps after step %d: %w", len(f.steps)-1, why))
	return nil
}

// withData drops the last steps while their data files are too short for them, as after a crash
// or a copy that was cut short. A data file that is missing fails only the reads that need it.
func (f *bp5) withData(steps []stepEntry) (_ []stepEntry, lack error) {
	sizes := map[uint32]int64{}
	var c contribution
	var buffer []byte
	lacks := func(rec *record) error {
		r := rec.format.Reader(rec.bytes)
		for v := range rec.writtenFields(&r) {
			if v.isValue() || f.decode(&c, rec, &r, v) != nil {
				r.Err = nil
				continue
			}
			for i := range c.blocks {
				b := &c.blocks[i]
				if _, known := sizes[b.File]; !known {
					sizes[b.File] = -1
					if info, err := f.fsys.Stat(f.DataPath(b.File)); err == nil {
						sizes[b.File] = info.Size()
					}
				}
				if size := sizes[b.File]; size >= 0 && b.Payload+storedSize(b, c.Type) > size {
					return errCutOff(filepath.Base(f.DataPath(b.File)))
				}
			}
		}
		return nil
	}
	// A step may have nothing in the file that is cut off, so all are looked at if the last is short.
	whole := len(steps)
	for step := len(steps) - 1; step >= 0; step-- {
		records, _, err := f.readStep(&steps[step], &buffer)
		for i := range records {
			if short := lacks(&records[i]); short != nil {
				whole, lack = step, short
			}
		}
		if err == nil && lack == nil {
			break
		}
	}
	return steps[:whole], lack
}

// entriesOf returns the entries of md.idx that make up a step.
func (f *bp5) entriesOf(step int) []stepEntry {
	if f.flattened {
		return f.steps
	}
	return f.steps[step : step+1]
}

// ProcessGroups gives each rank's data in each step as a process group, since BP5 has none.
func (f *bp5) ProcessGroups(visit func(bpindex.ProcessGroup) error) error {
	for step := range f.Steps() {
		for _, entry := range f.entriesOf(step) {
			for rank := range entry.files.len() {
				offset, _ := entry.locate(rank, 0)
				g := bpindex.ProcessGroup{Step: step, Rank: rank, File: int(uint32(entry.files.at(rank))), Offset: offset, ColumnMajor: f.columnMajor}
				if err := visit(g); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// A scan5 is the one pass over the metadata that opens an output.
type scan5 struct {
	*bp5
	variables  map[string]*variable5
	attributes map[string]*attribute
	// These have the same, in order of first appearance.
	variableList  []*variable5
	attributeList []*attribute

	lostAttributes bool

	inStep  []*variable5
	scratch contribution
}

// readSteps takes steps up to the first whose records cannot be told apart. Damage within a
// record costs only the variables that it touches.
func (s *scan5) readSteps(steps []stepEntry) error {
	defer s.endStep()
	var buffer []byte
	for i := range steps {
		variables, attributes, err := s.readStep(&steps[i], &buffer)
		if err != nil {
			return err
		}
		if !s.flattened {
			s.endStep()
		}
		if !s.flattened || i == 0 {
			s.StepCount++
		}
		s.steps = steps[:i+1]
		for rank := range variables {
			rec := &variables[rank]
			r := rec.format.Reader(rec.bytes)
			for written := range rec.writtenFields(&r) {
				s.readVariable(rec, &r, written)
				r.Err = nil
			}
			s.readAttributes(&attributes[rank])
		}
	}
	return nil
}

func (s *scan5) readVariable(rec *record, r *ffs.Reader, written *variableField) {
	if written.variable == nil {
		written.variable = s.variables[written.name]
	}
	if written.variable == nil {
		written.variable = &variable5{name: written.name}
		s.variables[written.name], s.variableList = written.variable, append(s.variableList, written.variable)
	}
	v, c := written.variable, &s.scratch
	if v.err == nil {
		v.err = s.decode(c, rec, r, written)
	}
	if v.err == nil {
		v.err = v.adopt(c)
	}
	if v.err != nil {
		return
	}
	if !v.inStep {
		v.inStep, s.inStep = true, append(s.inStep, v)
	}
	if c.form != v.form {
		return
	}
	if len(v.spans) == 0 {
		for _, size := range c.shape {
			v.spans = append(v.spans, span{least: size})
		}
	}
	for d, size := range c.shape {
		v.spans[d].greatest = max(v.spans[d].greatest, size)
	}
	for i := range c.blocks {
		v.addBlock(&c.blocks[i])
	}
}

// adopt takes the variable's form from the first contribution, and checks each later one that has cells.
func (v *variable5) adopt(c *contribution) error {
	if v.summary == nil {
		v.form, v.summary = c.form, &bpindex.Summary{Range: c.Type.RangeOf(nil)}
	}
	c.pad(v.form)
	if c.form != v.form && len(c.blocks) > 0 {
		return errUneven
	}
	return nil
}

func (v *variable5) addBlock(b *bpindex.Block) {
	v.summary.Range = v.Type.Union(v.summary.Range, b.Range)
	for d := range v.spans {
		v.spans[d].cover(b.Box.Start[d], b.Box.Count[d], d == v.joined)
	}
	if b.Transform != nil {
		v.lastStored = &bpindex.Block{File: b.File, Payload: b.Payload}
		v.firstStored = cmp.Or(v.firstStored, v.lastStored)
	}
}

// endStep settles the shapes of the step at hand.
func (s *scan5) endStep() {
	var shape []int
	for _, v := range s.inStep {
		var err error
		if v.Kind != bpindex.Global {
			v.summary.AddStep(s.StepCount-1, nil, bpindex.Amount{})
		} else if shape, err = v.shapeOf(shape, v.spans); err == nil {
			v.summary.AddStep(s.StepCount-1, shape, bpindex.Amount{})
		}
		v.err = cmp.Or(v.err, err)
		v.inStep, v.spans = false, v.spans[:0]
	}
	s.inStep = s.inStep[:0]
}

// finish enters the variables that can be read in the catalog.
func (s *scan5) finish() {
	s.byName = make(map[string]*variable5, len(s.variableList))
	names := s.newNames()
	for _, v := range s.variableList {
		for _, b := range []*bpindex.Block{v.firstStored, v.lastStored} {
			if b != nil && v.err == nil {
				lossy, err := s.checkOperator(b)
				v.lossy, v.err = v.lossy || lossy, err
			}
		}
		if !names.admit(v.name, false, v.err) {
			continue
		}
		if v.lossy {
			v.summary.Range = bpindex.UnknownRange()
		}
		v.summary.Definition = bpindex.Definition{Name: v.name, Type: v.Type, Kind: v.Kind, Dims: v.Dims, ColumnMajor: v.ColumnMajor}
		s.Enter(v.summary)
		s.byName[v.name] = v
	}
	s.keepAttributes(s.attributeList)
}

// checkOperator finds out from a block's first byte whether its operator may have changed the
// values, and whether Sheaf has it. If the block cannot be read, the read that needs it will say so.
func (f *bp5) checkOperator(b *bpindex.Block) (lossy bool, err error) {
	operator := make([]byte, 1)
	data, _, err := openPart(f.fsys, f.DataPath(b.File))
	if err == nil {
		_, err = data.ReadAt(operator, b.Payload)
		_ = data.Close() // it was only read
	}
	if err != nil {
		return true, nil
	}
	method, err := methodOf(operator[0])
	return method == codec.Zfp || err != nil, err
}
