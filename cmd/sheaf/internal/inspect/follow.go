package inspect

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/reader"
)

// Follow prints a line for each step of an output, until its job closes it. remark is
// told what it is waiting for.
func Follow(ctx context.Context, w io.Writer, path string, names []string, asJSON bool, remark func(string)) error {
	f, err := reader.Follow(path)
	if err != nil {
		return err
	}
	defer f.Close()
	step, err := f.Poll()
	if errors.Is(err, reader.ErrNoStep) {
		if f.File() == nil {
			remark("waiting for a job to create it")
		}
		step, err = f.Next(ctx)
	}
	if err == nil {
		err = checkNames(f.File(), path, names, remark)
	}
	for ; err == nil; step, err = f.Next(ctx) {
		if err := printStep(w, f.File(), step, names, asJSON); err != nil {
			return err
		}
	}
	if errors.Is(err, reader.ErrFinished) {
		return nil
	}
	return err
}

// checkNames fails for an unknown name only if the output is finished. Otherwise a later step may bring it.
func checkNames(f *reader.File, path string, names []string, remark func(string)) error {
	for _, name := range names {
		_, err := f.Variable(name)
		if err != nil && f.Finished() {
			return err
		} else if err != nil {
			remark("so far: " + text.Line(strings.TrimPrefix(err.Error(), path+": ")))
		}
	}
	return nil
}

// printStep prints a line about a step, from the index alone: the value of each
// scalar, and the min and max of each array. With no names it takes the step's
// variables. A constant that is named comes along with every step.
func printStep(w io.Writer, f *reader.File, step int, names []string, asJSON bool) error {
	var variables []*reader.Variable
	if len(names) == 0 {
		variables = f.Variables()
	}
	for _, name := range names {
		if v, err := f.Variable(name); err == nil { // otherwise a later step may bring it
			variables = append(variables, v)
		}
	}
	line, members := stepTitle(f, step), []string{}
	for _, v := range variables {
		written, ok := v.StepFor(step)
		if !ok || written != step && len(names) == 0 {
			continue
		}
		// A live output may yet write the variable again, so the line says where its values are from.
		var from, fromMember string
		if written != step {
			from, fromMember = fmt.Sprintf(" (from step %d)", written), fmt.Sprintf(`,"from_step":%d`, written)
		}
		if v.Kind() == bpindex.Scalar {
			blocks, err := v.Blocks(written)
			if err != nil {
				return err
			}
			line += fmt.Sprintf("  %s=%s%s", text.Name(v.Name()), valueText(blocks[0].Value), from)
			members = append(members, fmt.Sprintf(`%s:{"value":%s%s}`, text.JSONString(v.Name()), jsonValue(blocks[0].Value), fromMember))
			continue
		}
		least, greatest, err := rangeIn(v, written)
		if err != nil {
			return err
		}
		line += fmt.Sprintf("  %s=[%s, %s]%s", text.Name(v.Name()), valueText(least), valueText(greatest), from)
		members = append(members, fmt.Sprintf(`%s:{"min":%s,"max":%s%s}`, text.JSONString(v.Name()), jsonValue(least), jsonValue(greatest), fromMember))
	}
	if asJSON {
		line = fmt.Sprintf(`{"step":%d,"missing_ranks":%s,"variables":{%s}}`, step, jsonValue(f.Missing(step)), strings.Join(members, ","))
	}
	_, err := fmt.Fprintln(w, line)
	return err
}
