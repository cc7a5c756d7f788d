//go:build cgo

package h5pack_test

import (
	"fmt"
	"log"

	"github.com/sheaf/sheaf/layouts/h5pack"
)

func ExampleOpen() {
	data, err := h5pack.Open("testdata/modern/illustration.h5")
	if err != nil {
		log.Fatal(err)
	}
	defer data.Close()

	fmt.Println(data.Row(1, "speaker", "split"))
	fmt.Println(data.Stored("split", 1))
	fmt.Println(data.Path("packed", 1))
	sound, err := h5pack.ReadSound[float32](data, "packed", -1)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(data.Len(), sound.Rate, sound.Channels, len(sound.Channel(1)))
	// Output:
	// map[speaker:9 split:test] <nil>
	// 0 <nil>
	// spk1/002.flac <nil>
	// 3 8000 2 640
}
