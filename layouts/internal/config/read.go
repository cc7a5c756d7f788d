package config

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// The limits on a file.
const (
	MaxBytes = 1 << 20
	maxDepth = 64
	// maxValues counts keys and values, and those behind an alias each time that it is used.
	maxValues = 1 << 19
)

// Read decodes the YAML file at path into the struct that into points to.
func Read(path string, into any) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, MaxBytes+1))
	if err != nil {
		return err
	}
	if err := decode(data, into); err != nil {
		return fmt.Errorf("%s: %w", path, describe(err))
	}
	return nil
}

func decode(data []byte, into any) error {
	if len(data) > MaxBytes {
		return fmt.Errorf("it is larger than the limit of %d MiB for a YAML file", MaxBytes>>20)
	}
	root, err := parseDocument(data)
	if err != nil {
		return err
	}
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(into); err != nil {
		return err
	}
	return checkIntegers(root, reflect.ValueOf(into), "")
}

// checkIntegers refuses an integer that the decoder has changed: it cuts off a fraction, and
// takes 010 for 8. v is what the decoder made of n, which is the value of key.
func checkIntegers(n *yaml.Node, v reflect.Value, key string) (err error) {
	n, v = cmp.Or(n.Alias, n), reflect.Indirect(v)
	switch {
	case v.CanInt():
		typed, notDecimal := strconv.ParseFloat(strings.ReplaceAll(n.Value, "_", ""), 64)
		if notDecimal == nil && typed != float64(v.Int()) {
			return fmt.Errorf("line %d: %s must be a whole number with no leading zero, not %.40s", n.Line, key, n.Value)
		}
	case v.Kind() == reflect.Slice && n.Kind == yaml.SequenceNode:
		for i, item := range n.Content {
			err = cmp.Or(err, checkIntegers(item, v.Index(i), key))
		}
	case v.Kind() == reflect.Struct && n.Kind == yaml.MappingNode:
		var values map[string]yaml.Node
		err = n.Decode(&values) // which applies merge keys
		for field, value := range v.Fields() {
			name, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			if given, ok := values[name]; ok {
				err = cmp.Or(err, checkIntegers(&given, value, name))
			}
		}
	}
	return err
}

// parseDocument returns the one document, if it is within the limits. Empty ones may follow it.
func parseDocument(data []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var first yaml.Node
	err := decoder.Decode(&first)
	if errors.Is(err, io.EOF) || err == nil && isNull(first.Content[0]) {
		return nil, errors.New("it is empty")
	}
	for err == nil {
		var next yaml.Node
		if err = decoder.Decode(&next); err == nil && !isNull(next.Content[0]) {
			return nil, fmt.Errorf("line %d: a second document begins, and only one is read", next.Line)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	budget := maxValues
	return first.Content[0], checkNode(first.Content[0], 0, &budget)
}

// checkNode applies the limits, which also stop an alias that contains itself.
func checkNode(n *yaml.Node, depth int, budget *int) error {
	*budget--
	switch {
	case *budget < 0:
		return fmt.Errorf("with its aliases written out it has more than the limit of %d keys and values", maxValues)
	case depth > maxDepth:
		return fmt.Errorf("line %d: it is nested deeper than the limit of %d levels", n.Line, maxDepth)
	case n.Kind == yaml.AliasNode:
		n = n.Alias
	}
	for i, child := range n.Content {
		// The decoder would drop a null key or list item without a word.
		if isNull(child) && (n.Kind == yaml.SequenceNode || i%2 == 0) {
			return fmt.Errorf("line %d: a key or an item of a list is empty or null: put quotes around it if it is text", child.Line)
		}
		if err := checkNode(child, depth+1, budget); err != nil {
			return err
		}
	}
	return nil
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

// The parser has no error types, so its failures are told apart by their text.
var (
	encodingFailure = regexp.MustCompile(`^yaml: ((invalid|incomplete) .*(UTF-8|Unicode)|control characters)`)
	layoutFailure   = regexp.MustCompile(`cannot start any token|mapping values are not allowed`)
)

// describe reduces the decoder's error to one line, and adds advice where the parser's words give none.
func describe(err error) error {
	var mismatch *yaml.TypeError
	switch {
	case errors.As(err, &mismatch):
		return errors.New(mismatch.Errors[0])
	case encodingFailure.MatchString(err.Error()):
		return fmt.Errorf("%w: save the file as UTF-8 text (--encoding does not apply to YAML)", err)
	case layoutFailure.MatchString(err.Error()):
		return fmt.Errorf("%w: look for a tab or a no-break space where YAML needs a space, a ``` line, or text that needs quotes", err)
	}
	return err
}

// A Scalar is a value as it was typed.
type Scalar struct {
	Text string
	// IsString is false for what YAML takes for a number, a boolean, a date or null.
	IsString bool
}

// UnmarshalYAML implements [yaml.Unmarshaler].
func (s *Scalar) UnmarshalYAML(n *yaml.Node) error {
	s.IsString = n.ShortTag() == "!!str"
	return n.Decode(&s.Text)
}

// A Map is a mapping whose keys the user chooses, in the order of the file.
type Map[T any] []Entry[T]

// An Entry is a key of a [Map] and its value.
type Entry[T any] struct {
	// Line is where the value begins.
	Line  int
	Key   string
	Value T
}

// Errorf returns an error that names the entry and its line.
func (e Entry[T]) Errorf(format string, args ...any) error {
	return fmt.Errorf("line %d: %s: %w", e.Line, e.Key, fmt.Errorf(format, args...))
}

// Keys returns the keys, in order.
func (m Map[T]) Keys() (keys []string) {
	for _, e := range m {
		keys = append(keys, e.Key)
	}
	return keys
}

// UnmarshalYAML takes a function and not a node, because [yaml.Node.Decode] would accept unknown keys in T.
func (m *Map[T]) UnmarshalYAML(decode func(any) error) error {
	var values map[string]T
	var nodes map[string]yaml.Node
	if err := decode(&values); err != nil {
		return err
	}
	if err := decode(&nodes); err != nil {
		return err
	}
	byPosition := func(a, b string) int {
		return cmp.Or(nodes[a].Line-nodes[b].Line, nodes[a].Column-nodes[b].Column)
	}
	*m = nil
	for _, key := range slices.SortedFunc(maps.Keys(nodes), byPosition) {
		*m = append(*m, Entry[T]{nodes[key].Line, key, values[key]})
	}
	return nil
}
