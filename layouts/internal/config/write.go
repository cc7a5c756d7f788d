package config

import (
	"bytes"
	"cmp"
	"regexp"

	"go.yaml.in/yaml/v3"
)

// Pairs is a mapping to write: a key, its value, the next key and so on. A key is a
// string, and a value is a string, Pairs, or a struct with yaml tags.
type Pairs []any

// Format returns a file from which [Read] gives every string back, unless it is larger than [MaxBytes].
func Format(p Pairs) ([]byte, error) {
	root, err := nodeOf(p)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	encoder := yaml.NewEncoder(&text)
	encoder.SetIndent(2)
	err = cmp.Or(encoder.Encode(root), encoder.Close())
	return text.Bytes(), err
}

// ordinary matches the text that the encoder may choose a style for. Other text is put in
// double quotes, since the encoder leaves << bare and writes some white space unreadably.
var ordinary = regexp.MustCompile(`^[\pL\pN_./ -]*$`)

func nodeOf(value any) (*yaml.Node, error) {
	n := new(yaml.Node)
	switch value := value.(type) {
	case Pairs:
		n.Kind = yaml.MappingNode
		for _, item := range value {
			child, err := nodeOf(item)
			if err != nil {
				return nil, err
			}
			n.Content = append(n.Content, child)
		}
		return n, nil
	case string:
		if !ordinary.MatchString(value) {
			return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: value}, nil
		}
	}
	return n, n.Encode(value)
}
