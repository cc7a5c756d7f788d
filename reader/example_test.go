package reader_test

import (
	"context"
	"fmt"
	"log"

	"github.com/sheaf/sheaf/reader"
)

func Example() {
	f, err := reader.Open("../internal/bp/native/testdata/v1/single.bp")
	if err != nil {
		log.Fatal(err)
	}
	defer f.Close()

	v, err := f.Variable("T")
	if err != nil {
		log.Fatal(err)
	}
	least, greatest := v.Range()
	fmt.Println(v.Type(), v.Shape(0), "in steps", v.Steps(), "from", least, "to", greatest)

	// The last column, which two ranks wrote.
	column, err := reader.Read[float64](context.Background(), f, "T", reader.Step(1), reader.Box([]int{0, 2}, []int{4, 1}))
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(column)
	// Output:
	// float64 [4 3] in steps [0 1 2] from 0 to 211
	// [102 105 108 111]
}
