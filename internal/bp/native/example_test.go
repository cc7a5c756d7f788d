package native_test

import (
	"fmt"
	"log"

	"github.com/sheaf/sheaf/internal/bp/native"
	"github.com/sheaf/sheaf/internal/storage"
)

// The index says where each block lies, whether it comes from a footer or, as
// here, from the journal of a job that crashed.
func ExampleOpen() {
	index, err := native.Open(storage.OS, "testdata/v1/unfinished.bp")
	if err != nil {
		log.Fatal(err)
	}
	defer index.Close()
	fmt.Println(index.Steps(), "steps, finished:", index.Finished())

	T := index.Variable("T")
	blocks, err := index.Blocks(T, 0)
	if err != nil {
		log.Fatal(err)
	}
	for _, b := range blocks {
		least, greatest := b.Range.Bounds(T.Type)
		fmt.Printf("%v is at %d in subfile %d, and runs from %v to %v\n", b.Box, b.Payload, b.File, least, greatest)
	}
	// Output:
	// 2 steps, finished: false
	// [0:2, 0:3] is at 320 in subfile 0, and runs from 0 to 5
	// [2:4, 0:3] is at 320 in subfile 1, and runs from 6 to 11
}
