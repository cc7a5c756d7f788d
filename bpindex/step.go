package bpindex

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/sheaf/sheaf/internal/codec"
	"github.com/sheaf/sheaf/internal/spelling"
	"github.com/sheaf/sheaf/partition"
)

// Limits that BP, or one of its stock readers, sets.
const (
	// MaxText is the most bytes in a name or a string. ADIOS 1 crashes on more.
	MaxText = 32767
	// MaxDims is the most axes of an array.
	MaxDims = 32
	// MaxBytes is the most bytes in an array. It keeps sums of offsets in an int64.
	MaxBytes = 1 << 60
)

// Alignment is what the offsets of process groups and array payloads are
// multiples of. Copying between unequal alignments can be three times slower.
const Alignment = 64

// A Kind says how the blocks of a variable fit together.
type Kind uint8

// The kinds of variable.
const (
	// Scalar blocks are single numbers or strings.
	Scalar Kind = iota
	// Global blocks are boxes in one array.
	Global
	// Local blocks are arrays of their own.
	Local
	// Joined blocks are rows for one array. Only fragments have them: merging
	// stacks them along the first axis and makes the variable Global.
	Joined
)

// String returns "scalar", "global", "local" or "joined".
func (k Kind) String() string {
	if k > Joined {
		return fmt.Sprintf("kind %d", uint8(k))
	}
	return [...]string{"scalar", "global", "local", "joined"}[k]
}

func (k Kind) shaped() bool { return k == Global || k == Joined }

// A Definition is what stays the same about a variable in every step.
type Definition struct {
	Name string
	Type Type
	Kind Kind
	Dims int
	// ColumnMajor records that the writer's first axis varies fastest. Shapes
	// and boxes are stored reversed, so that they are row-major all the same.
	ColumnMajor bool
	// Fill is the stored element that unwritten cells read as. Empty means
	// not stated: zero, or what an earlier step or another rank stated.
	Fill string
}

// String describes the variable without naming it, as in "2-D global float64".
func (d Definition) String() string {
	switch {
	case d.Kind == Scalar:
		return "scalar " + d.Type.String()
	case d.ColumnMajor:
		return fmt.Sprintf("%d-D column-major %s %s", d.Dims, d.Kind, d.Type)
	}
	return fmt.Sprintf("%d-D %s %s", d.Dims, d.Kind, d.Type)
}

// A Step is the index of one step, or one rank's fragment of it.
type Step struct {
	Groups     []Group
	Variables  []Variable
	Attributes []Attribute
	// Missing lists the ranks without which the step was committed.
	Missing []int
}

// A Group says where one process group is.
type Group struct {
	Rank   int
	File   uint32 // the subfile, or 0 in a single file
	Offset int64
}

// A Variable is one variable in one step. Empty blocks are left out unless the
// writer asks for them, so it may have none.
type Variable struct {
	Definition
	Shape  []int // Global and Joined only
	Blocks []Block

	packed *blockList // the blocks before those, after Pack
}

// A Block is one write of one variable by one rank.
type Block struct {
	Rank    int
	File    uint32
	Entry   int64 // the offset of its entry in a process group
	Payload int64 // the offset of its elements, which their checksums follow
	// Stored is the length of the payload if Sheaf compressed it, and otherwise 0.
	Stored int64
	Box    partition.Box
	Range  Range
	Value  []byte // of a scalar, or of one of ADIOS2's local values

	// Transform is set if ADIOS compressed the block.
	Transform *Transform
}

// A Transform says how ADIOS compressed a block.
type Transform struct {
	Method uint8 // its meaning is up to the [Source]
	Stored int64 // the length of the payload
	Detail any   // whatever else the [Source] needs to decompress it
}

// CheckName reports whether name can name a variable, attribute or group. Its
// parts are separated by slashes and become HDF5 groups on export.
func CheckName(name string) error {
	if name == "" {
		return errors.New("the name is empty")
	}
	if err := CheckText(name); err != nil {
		return fmt.Errorf("the name %w", err)
	}
	if spelling.Bare(name) == "" {
		return errors.New("the name is empty but for slashes")
	}
	for part := range strings.SplitSeq(name, "/") {
		if part == "." || part == ".." {
			return fmt.Errorf("the name has the part %q between its slashes", part)
		}
	}
	return nil
}

// CheckText reports whether every reader can give s back unchanged. The error
// reads on from a subject, as in "the string " + "is not UTF-8".
func CheckText(s string) error {
	switch {
	case len(s) > MaxText:
		return fmt.Errorf("is too long: %d bytes, and the format allows %d", len(s), MaxText)
	case !utf8.ValidString(s):
		return errors.New("is not UTF-8")
	case strings.ContainsRune(s, 0):
		return errors.New("holds a NUL byte, at which C readers would cut it")
	}
	return nil
}

// sizeOf returns the bytes in an array, and whether the format can hold it.
func sizeOf(shape []int, t Type) (int64, bool) {
	size, ok := partition.Size(shape, t.Size())
	return int64(size), ok && size <= MaxBytes
}

// CheckBlocks reports a block that does not fit its variable.
func (v *Variable) CheckBlocks() error {
	for i := range v.Blocks {
		if err := v.checkBlock(v.Shape, &v.Blocks[i]); err != nil {
			return err
		}
	}
	return nil
}

func (d *Definition) checkBlock(shape []int, b *Block) error {
	if d.Kind == Global && !b.Box.Within(shape) {
		return fmt.Errorf("rank %d's block %v lies outside the shape %v", b.Rank, b.Box, shape)
	}
	if d.Kind == Local && !b.Box.Within(b.Box.Count) {
		return fmt.Errorf("rank %d's local block %v does not start at zero", b.Rank, b.Box)
	}
	size, ok := sizeOf(b.Box.Count, d.Type)
	if !ok || len(b.Box.Count) != d.Dims {
		return fmt.Errorf("rank %d's block has the impossible size %v", b.Rank, b.Box.Count)
	}
	if b.Stored != 0 && (d.Kind == Scalar || !codec.Plausible(b.Stored, size)) {
		return fmt.Errorf("rank %d's block of %d bytes cannot be stored in %d", b.Rank, size, b.Stored)
	}
	if d.Kind == Scalar && d.Type != String && len(b.Value) != d.Type.Size() {
		return fmt.Errorf("rank %d's block has no value", b.Rank)
	}
	return nil
}

// sameForm reports whether two definitions of one name agree in all but the fill value.
func (d *Definition) sameForm(other *Definition) bool {
	return d.Type == other.Type && d.Kind == other.Kind && d.Dims == other.Dims && d.ColumnMajor == other.ColumnMajor
}
