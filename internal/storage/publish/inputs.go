package publish

import (
	"fmt"
	"io/fs"
	"os"

	"github.com/sheaf/sheaf/internal/storage"
)

// Victims are the existing files that a command's outputs would replace.
type Victims []victim

type victim struct {
	name string
	info fs.FileInfo
}

// VictimsOf returns those of the targets that exist.
func VictimsOf(targets ...string) (found Victims) {
	for _, target := range targets {
		if info, err := storage.OS.Stat(target); err == nil {
			found = append(found, victim{target, info})
		}
	}
	return found
}

// Spare refuses inputs that are among the victims, however either name is spelt.
// The input "-" is also the file that standard input comes from.
func (victims Victims) Spare(inputs ...string) error {
	if len(victims) == 0 {
		return nil
	}
	for _, input := range inputs {
		// An input that cannot be found is reported by whoever reads it.
		named, _ := storage.OS.Stat(input)
		var piped fs.FileInfo
		if input == "-" {
			piped, _ = os.Stdin.Stat()
		}
		for _, v := range victims {
			if os.SameFile(named, v.info) || os.SameFile(piped, v.info) {
				return fmt.Errorf("%s is both an input and the output: give the output another name", v.name)
			}
		}
	}
	return nil
}
