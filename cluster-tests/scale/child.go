package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/pprof"
)

// envPart makes this program a child, and holds its part.
const envPart = "SHEAF_SCALE_PART"

// A part is a voter, or else the ranks from First up to End, in steps of Stride.
type part struct {
	Job                job
	Voter              bool
	Dir                string   // of the voter's log
	Join               []string // the voters so far
	First, End, Stride int
}

// A child answers each order with a line of JSON, and ends with its input.
type child struct {
	cmd     *exec.Cmd
	orders  io.WriteCloser
	answers *json.Decoder
}

func start(ctx context.Context, p part, env ...string) (*child, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(p)
	if err != nil {
		return nil, err
	}
	c := &child{cmd: exec.CommandContext(ctx, self)}
	// A real voter has cores of its own. Here it would get no more than each of forty processes.
	if !p.Voter && p.Job.Ranks > mostThroughSockets {
		c.cmd = exec.CommandContext(ctx, "nice", "-n", "19", self)
	}
	c.cmd.Env, c.cmd.Stderr = append(append(os.Environ(), env...), envPart+"="+string(text)), os.Stderr
	if c.orders, err = c.cmd.StdinPipe(); err != nil {
		return nil, err
	}
	out, err := c.cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	c.answers = json.NewDecoder(out)
	return c, c.cmd.Start()
}

// ask gives all children an order at once, and waits for their answers.
func ask[Answer any](children []*child, order string) ([]Answer, error) {
	for _, c := range children {
		if _, err := fmt.Fprintln(c.orders, order); err != nil {
			return nil, err
		}
	}
	answers := make([]Answer, len(children))
	for i, c := range children {
		if err := c.answers.Decode(&answers[i]); err != nil {
			return nil, fmt.Errorf("a process did not answer %q: %w", order, err)
		}
	}
	return answers, nil
}

func (c *child) kill() {
	_ = c.cmd.Process.Kill() // Wait would report only that
	_ = c.cmd.Wait()
}

func stop(children []*child) (err error) {
	for _, c := range children {
		if c.cmd.ProcessState == nil {
			err = errors.Join(err, c.orders.Close(), c.cmd.Wait())
		}
	}
	return err
}

func play(text string) error {
	var p part
	if err := json.Unmarshal([]byte(text), &p); err != nil {
		return err
	}
	name, role := "ranks", playRanks
	if p.Voter {
		name, role = "voter", playVoter
	}
	if p.Job.Profiles != "" {
		file, err := os.Create(filepath.Join(p.Job.Profiles, fmt.Sprintf("%s-%d.pprof", name, p.First)))
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	return role(context.Background(), p)
}

// obey is the child's side of ask.
func obey(do func(order string) (any, error)) error {
	for {
		var order string
		if _, err := fmt.Scanln(&order); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		answer, err := do(order)
		if err == nil {
			err = json.NewEncoder(os.Stdout).Encode(answer)
		}
		if err != nil {
			return err
		}
	}
}
