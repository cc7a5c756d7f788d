package wire

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"reflect"
	"runtime"
	"syscall"
	"testing"
)

// fill sets every field under v, so that one that is added later is tested too.
func fill(v reflect.Value) {
	switch {
	case v.CanInt():
		v.SetInt(100)
	case v.CanUint():
		v.SetUint(200)
	case v.CanFloat():
		v.SetFloat(0.5)
	}
	switch v.Kind() {
	case reflect.Bool:
		v.SetBool(true)
	case reflect.String:
		v.SetString("text")
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 2, 2))
		fallthrough
	case reflect.Array:
		for i := range v.Len() {
			fill(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			fill(v.Field(i))
		}
	}
}

// messages returns a request and a reply for each of their fields, with that set.
func messages() (all []any) {
	for _, t := range []reflect.Type{reflect.TypeFor[Request](), reflect.TypeFor[Reply]()} {
		for i := range t.NumField() {
			if t.Field(i).Tag.Get("msgpack") == "-" { // it is not part of the message
				continue
			}
			message := reflect.New(t)
			fill(message.Elem().Field(i))
			all = append(all, message.Interface())
		}
	}
	// These have the compact form.
	commit := new(Page)
	fill(reflect.ValueOf(commit).Elem())
	commit.Close = nil
	return append(all, &Request{Page: commit}, &Request{Relay: &Relay{Requests: Batch{1, 2}}}, &Request{Page: &Page{Offset: -1, Data: []byte{1}}}, &Request{Seq: 1 << 63, Beat: &Beat{Member: true, Offer: 9}})
}

func TestEveryFieldSurvivesTheTrip(t *testing.T) {
	for _, sent := range messages() {
		got := reflect.New(reflect.TypeOf(sent).Elem()).Interface()
		if err := Decode(Encode(sent), got); err != nil || !reflect.DeepEqual(got, sent) {
			t.Errorf("sent %+v, got %+v, %v", sent, got, err)
		}
	}
}

func TestASystemErrorKeepsItsIdentity(t *testing.T) {
	sent := fmt.Errorf("%w: %w", Aborted, &fs.PathError{Op: "write", Path: "a.bp", Err: syscall.ENOSPC})
	var reply Reply
	if err := Decode(Encode(&Reply{Err: Pack(sent)}), &reply); err != nil {
		t.Fatal(err)
	}
	if got := reply.Err; !errors.Is(got, syscall.ENOSPC) || !errors.Is(got, Aborted) || got.Error() != sent.Error() {
		t.Errorf("got %#v", got)
	}
}

func TestAMessageOfAnotherLengthIsRefused(t *testing.T) {
	for _, message := range messages() {
		data := Encode(message)
		for length := range len(data) {
			if Decode(data[:length], message) == nil {
				t.Errorf("accepted %d bytes of %x", length, data)
			}
		}
		if Decode(append(data, 0), message) == nil {
			t.Errorf("accepted a byte after %x", data)
		}
	}
}

// at returns a message that has value at the end of a path of field names.
func at(value string, path ...string) (data []byte) {
	for _, name := range path {
		data = append(append(data, 0x81, 0xa0|byte(len(name))), name...)
	}
	return append(data, value...)
}

// boasts are short messages that declare about 2 GiB of string, bytes, list, map
// or extension, where a field wants one and where none does.
func boasts() (all [][]byte) {
	for _, code := range []string{"\xdb", "\xc6", "\xdd", "\xdf", "\xc9"} {
		for _, path := range [][]string{nil, {"Unknown"}, {"From"}, {"Join", "Path"}, {"Page", "Data"}, {"Exited", "Ranks"}, {"Warnings"}, {"Err", "Text"}} {
			all = append(all, at(code+"\x7f\xff\xff\xff\x00\x00", path...))
		}
	}
	return all
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestADeclaredLengthAllocatesNothing(t *testing.T) {
	for _, data := range boasts() {
		for _, into := range []any{new(Request), new(Reply)} {
			var err error
			// What remains is the decoder's own few structures.
			if allocated := allocatedBy(func() { err = Decode(data, into) }); err == nil || allocated > 16<<10 {
				t.Errorf("%x into %T: allocated %d bytes, with the error %v", data, into, allocated, err)
			}
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, message := range messages() {
		f.Add(Encode(message))
	}
	for _, data := range boasts() {
		f.Add(data)
	}
	f.Add(append(at("", "Unknown"), append(bytes.Repeat([]byte{0x91}, 1000), 0)...))
	f.Fuzz(func(t *testing.T, data []byte) {
		checkDecode[Request](t, data)
		checkDecode[Reply](t, data)
	})
}

// checkDecode demands that what Decode accepts can be sent on unchanged.
func checkDecode[T any](t *testing.T, data []byte) {
	var first, second T
	if Decode(data, &first) != nil {
		return
	}
	// An empty list is left out and comes back nil, so encodings are compared.
	encoded := Encode(&first)
	if err := Decode(encoded, &second); err != nil || !bytes.Equal(Encode(&second), encoded) {
		t.Errorf("%+v came back as %+v, %v", first, second, err)
	}
}
