package h5pack

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/raw"
)

// parseCategories returns the strings and int64s of the attribute.
func parseCategories(text string) ([]any, error) {
	var values []any
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&values); err != nil {
		return nil, errors.New("its attribute categories is not a JSON array")
	}
	for i, value := range values {
		var err error
		switch value := value.(type) {
		case string:
		case json.Number:
			values[i], err = value.Int64()
		default:
			err = errors.ErrUnsupported
		}
		if err != nil {
			return nil, fmt.Errorf("its category %d is neither text nor a 64-bit integer", i)
		}
	}
	return values, nil
}

// viewNumbers returns cells as a slice of the Go type that matches, or nil if none does.
func viewNumbers(t hdf5.Type, cells []byte) any {
	switch t.String() {
	case "int8":
		return raw.View[int8](cells)
	case "int16":
		return raw.View[int16](cells)
	case "int32":
		return raw.View[int32](cells)
	case "int64":
		return raw.View[int64](cells)
	case "uint8":
		return cells
	case "uint16":
		return raw.View[uint16](cells)
	case "uint32":
		return raw.View[uint32](cells)
	case "uint64":
		return raw.View[uint64](cells)
	case "float32":
		return raw.View[float32](cells)
	case "float64":
		return raw.View[float64](cells)
	case "bool":
		flags := make([]bool, len(cells))
		for i, b := range cells {
			flags[i] = b != 0
		}
		return flags
	}
	return nil
}
