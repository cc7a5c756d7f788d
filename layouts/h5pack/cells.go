package h5pack

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unsafe"

	"github.com/sheaf/sheaf/internal/hdf5"
	"github.com/sheaf/sheaf/internal/mem"
	"github.com/sheaf/sheaf/layouts/h5pack/internal/audio"
)

// A Sound is a row of an audio field. Float samples lie within ±1 unless the source's did not.
type Sound[T int16 | float32 | float64] struct {
	Rate, Channels int
	// Samples holds all of channel 0, then all of channel 1, and so on.
	Samples []T
}

// Frames returns the samples in each channel.
func (s Sound[T]) Frames() int { return len(s.Samples) / s.Channels }

// Channel returns the samples of one channel.
func (s Sound[T]) Channel(c int) []T { return s.Samples[c*s.Frames() : (c+1)*s.Frames()] }

// decode turns a stored value into what it stands for.
func (f FieldInfo) decode(value any) (any, error) {
	if f.Parser == "as_categorical" {
		code := reflect.ValueOf(value).Convert(reflect.TypeFor[int64]()).Int()
		if code < 0 || code >= int64(len(f.Categories)) {
			return nil, fmt.Errorf("the code %v is not that of one of the %d categories", value, len(f.Categories))
		}
		return f.Categories[code], nil
	} else if f.SampleRate == 0 {
		return value, nil
	}
	switch value.(type) {
	case []int16:
		return soundOf[int16](f, value)
	case []float64:
		return soundOf[float64](f, value)
	}
	return soundOf[float32](f, value)
}

func soundOf[T audio.Sample](f FieldInfo, value any) (s Sound[T], err error) {
	s = Sound[T]{Rate: f.SampleRate, Channels: f.Channels}
	if file, ok := value.([]byte); ok && f.flac {
		var info audio.Info
		if s.Samples, info, err = audio.DecodeFLAC[T](nil, file); err == nil && (info.Rate != s.Rate || info.Channels != s.Channels) {
			err = fmt.Errorf("it has %d channels at %d Hz, and the field's attributes say %d at %d Hz", info.Channels, info.Rate, s.Channels, s.Rate)
		}
		return s, err
	}
	switch samples := value.(type) {
	case []int16:
		s.Samples = audio.Convert[T](samples)
	case []float32:
		s.Samples = audio.Convert[T](samples)
	case []float64:
		s.Samples = audio.Convert[T](samples)
	default:
		return s, fmt.Errorf("a %T is not audio", value)
	}
	if len(s.Samples)%s.Channels != 0 {
		err = fmt.Errorf("its %d samples cannot be shared among %d channels", len(s.Samples), s.Channels)
	}
	return s, err
}

// appendRows appends a string, a number or a flat slice of numbers for each row.
func appendRows(values []any, a *hdf5.Array, first, count int) ([]any, error) {
	element, ragged := a.Type, a.Type.Class == hdf5.List || a.Type.Class == hdf5.Text
	if element.Class == hdf5.List {
		element = *element.Element
	}
	if ragged && len(a.Shape) > 1 || a.Type.Class != hdf5.Text && viewNumbers(element, nil) == nil {
		return nil, fmt.Errorf("h5pack has no rows of %s", (&memberInfo{Plan: a.Plan}).rowType())
	}
	size := a.RowSize()
	var cells hdf5.Cells
	if ragged {
		read, err := a.Read(first, count)
		if err != nil {
			return nil, err
		}
		cells = read[0]
	} else {
		// A small file can claim any shape.
		if count*size > mem.Total()/2 {
			return nil, fmt.Errorf("rows of %d bytes are too large for the memory that this process may use", size)
		}
		cells.Data = mem.Aligned(count * size)
		if _, err := a.ReadAt(cells.Data, int64(first)*int64(size)); err != nil {
			return nil, err
		}
	}
	for i, start := 0, 0; i < count; i++ {
		end := start + size
		if ragged {
			end = int(cells.Ends[i])
		}
		switch row := cells.Data[start:end:end]; {
		case a.Type.Class == hdf5.Text:
			values = append(values, string(row))
		case ragged || len(a.Shape) > 1:
			values = append(values, viewNumbers(element, row))
		default:
			values = append(values, reflect.ValueOf(viewNumbers(element, row)).Index(0).Interface())
		}
		start = end
	}
	return values, nil
}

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
	if number := t.Number(); number != nil {
		return reflect.SliceAt(number, unsafe.Pointer(unsafe.SliceData(cells)), len(cells)/t.Size).Interface()
	} else if t.Class != hdf5.Bool {
		return nil
	}
	flags := make([]bool, len(cells))
	for i, b := range cells {
		flags[i] = b != 0
	}
	return flags
}

// Play plays a sound on this machine's speakers, and returns when it has ended.
func Play(ctx context.Context, sound Sound[int16]) error {
	return audio.Play(ctx, sound.Samples, sound.Rate, sound.Channels)
}
