package inspect

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/reader"
)

// Verify checks an output. It prints the damage as it is found, since there may be any amount, and then
// a summary. progress may be nil, and wipe is called before anything is printed.
func Verify(ctx context.Context, w io.Writer, path string, asJSON bool, progress func(done, total int64), wipe func()) error {
	f, err := reader.Open(path)
	if asJSON && errors.Is(err, reader.ErrDamaged) {
		fmt.Fprintf(w, `{"damage":[%s],"intact":false}`+"\n", damageJSON(reader.Damage{Step: -1, Block: -1, Err: err}))
	}
	if err != nil {
		return err
	}
	defer f.Close()

	out, found := bufio.NewWriter(w), 0
	if asJSON {
		fmt.Fprint(out, `{"damage":[`)
	}
	sum, err := f.Verify(ctx, func(d reader.Damage) {
		wipe()
		if asJSON {
			fmt.Fprint(out, comma(found), damageJSON(d))
		} else {
			fmt.Fprintln(out, text.Message(d.Err.Error()))
		}
		found++
		_ = out.Flush() // the last one repeats the error
	}, progress)
	wipe()
	if err != nil {
		return cmp.Or(err, out.Flush())
	}
	if asJSON {
		fmt.Fprintf(out, `],"intact":%t,"checksummed":%t,"unreadable":%d,"finished":%t,"steps":%d,"partial_steps":%s,"blocks":%d,"bytes":%d}`+"\n",
			sum.Damaged == 0, f.Checksummed(), len(f.Unreadable()), f.Finished(), f.Steps(), jsonValue(partialSteps(f)), sum.Blocks, sum.Bytes)
	} else {
		printVerdict(out, f, path, sum)
	}
	if sum.Damaged > 0 {
		err = fmt.Errorf("%s: %w in %s", path, reader.ErrDamaged, text.Counted(sum.Damaged, "place"))
	}
	return errors.Join(err, out.Flush())
}

func printVerdict(out io.Writer, f *reader.File, path string, sum reader.Verified) {
	verdict, verb := "intact", "checked"
	if !f.Checksummed() {
		verdict, verb = "readable", "read"
	}
	if sum.Damaged > 0 {
		verdict = "damaged"
	} else if len(f.Unreadable()) > 0 {
		verdict = "partly readable"
	}
	fmt.Fprintf(out, "%s: %s: %s %s, %s, %s\n", text.Name(path), verdict, verb,
		text.Counted(f.Steps(), "step"), text.Counted(sum.Blocks, "block"), text.Counted(sum.Bytes, "byte"))
	if !f.Checksummed() {
		fmt.Fprintln(out, "no checksums: ADIOS stores none, so a changed value would go unnoticed")
	}
	for _, remark := range Remarks(f) {
		fmt.Fprintln(out, remark)
	}
}

func damageJSON(d reader.Damage) string {
	members := map[string]any{"error": d.Err.Error()}
	if d.Step >= 0 {
		members["step"] = d.Step
	}
	if d.Variable != "" {
		members["variable"] = d.Variable
	}
	if d.Block >= 0 {
		members["block"] = d.Block
	}
	encoded, _ := json.Marshal(members) // strings and numbers cannot fail
	return text.SafeJSON(string(encoded)) + "\n"
}
