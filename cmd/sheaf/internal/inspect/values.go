package inspect

import (
	"fmt"
	"reflect"
	"strconv"
	"strings"

	"github.com/sheaf/sheaf/internal/text"
)

// valueText formats a number, a string or a slice of either. Numbers have the fewest
// digits that read back exactly, and strings cannot move the cursor.
func valueText(v any) string {
	switch v := v.(type) {
	case nil:
		return "-"
	case string:
		return strconv.Quote(v)
	}
	if list := reflect.ValueOf(v); list.Kind() == reflect.Slice {
		return "[" + joinEach(list, valueText, ", ") + "]"
	}
	return fmt.Sprint(v)
}

// jsonValue is valueText for JSON. A complex number is [re, im], and the floats that
// JSON lacks are the strings "NaN", "Infinity" and "-Infinity".
func jsonValue(v any) string {
	switch v := v.(type) {
	case nil:
		return "null"
	case string:
		return text.JSONString(v)
	case float32:
		return jsonValue(float64(v))
	case float64:
		return string(jsonFloats.append(nil, v))
	case complex64:
		return jsonValue(complex128(v))
	case complex128:
		return string(jsonStyle.complex(nil, real(v), imag(v), 64))
	}
	if list := reflect.ValueOf(v); list.Kind() == reflect.Slice {
		return "[" + joinEach(list, jsonValue, ",") + "]"
	}
	return fmt.Sprint(v)
}

func joinEach(list reflect.Value, format func(any) string, separator string) string {
	items := make([]string, list.Len())
	for i := range items {
		items[i] = format(list.Index(i).Interface())
	}
	return strings.Join(items, separator)
}
