package voter

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/sheaf/sheaf/internal/cluster/client"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/fence"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// statusTimeout is longer than an election, and short enough for a person to wait.
const statusTimeout = 3 * time.Second

// StatusOf asks the coordinator of the job that is writing an output.
func StatusOf(ctx context.Context, env launcher.Env, name string) (*wire.Status, error) {
	contact, err := contactOf(env, name)
	if err != nil {
		return nil, err
	}
	status, err := Status(ctx, contact)
	if err != nil {
		// A job on another host, or with several voters, is not known to be dead before its lease runs out.
		return nil, fmt.Errorf("%s: its job does not answer: if it has crashed, 'sheaf recover' finishes the output (%w)", name, err)
	}
	return status, nil
}

func contactOf(env launcher.Env, name string) (client.Contact, error) {
	output, err := paths.Resolve(storage.OS, name)
	if err != nil {
		return client.Contact{}, err
	}
	if _, dead := new(fence.Watch).Holder(output); dead {
		return client.Contact{}, fmt.Errorf("%s: its job has crashed: the committed steps can be read, and 'sheaf recover' finishes the output", name)
	}
	generations, err := paths.Generations(storage.OS, output)
	if err != nil {
		return client.Contact{}, err
	}
	for _, g := range slices.Backward(generations) {
		if a, ok := client.Announced(storage.OS, g); ok && !g.Ended {
			return a.From(env)
		} else if !g.Ended {
			return client.Contact{}, fmt.Errorf("%s: its job is another user's, or that of a standing cluster: ask the cluster, without naming the output", name)
		}
	}
	return client.Contact{}, fmt.Errorf("%s: no job is writing it", name)
}

// Status asks the leader.
func Status(ctx context.Context, contact client.Contact) (*wire.Status, error) {
	reply, err := client.Ask(ctx, contact, statusTimeout, wire.Request{Status: true})
	if err == nil && reply.Status == nil {
		err = errors.New("the coordinator's answer is not a status")
	}
	return reply.Status, err
}

// Text is a status for people.
func Text(s *wire.Status) string {
	var text strings.Builder
	w := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, "VOTER\tSTATE")
	for _, v := range s.Voters {
		if v.State == "leader" {
			v.State += fmt.Sprintf(" in term %d, process %d on %s", s.Term, s.PID, s.Host)
		}
		fmt.Fprintf(w, "%s\t%s\n", v.Name, v.State)
	}
	var notes []string
	if len(s.Jobs) == 0 {
		notes = append(notes, "No jobs.")
	} else {
		fmt.Fprintln(w, "\nOUTPUT\tPHASE\tRANKS\tSTEPS\tWAITING")
	}
	for _, j := range s.Jobs {
		waiting := "-"
		if j.Waiting > 0 {
			waiting = fmt.Sprintf("%d for %v", j.Waiting, j.Waited.Round(time.Millisecond))
		}
		fmt.Fprintf(w, "%s\t%s\t%d\t%d\t%s\n", j.Path, j.Phase, j.Ranks, j.Steps, waiting)
		notes = append(notes, troubles(j)...)
	}
	if s.Omitted > 0 {
		notes = append(notes, fmt.Sprintf("%d more jobs are not shown.", s.Omitted))
	}
	_ = w.Flush() // it writes to memory
	if len(notes) > 0 {
		text.WriteString("\n" + strings.Join(notes, "\n") + "\n")
	}
	return text.String()
}

func troubles(j wire.JobStatus) (notes []string) {
	if j.Failure != "" {
		return []string{j.Path + ": failed: " + j.Failure}
	}
	for _, r := range j.Stragglers {
		notes = append(notes, fmt.Sprintf("%s: waiting for %s, which %s", j.Path, name(r), r.State))
	}
	for _, r := range j.Lost {
		notes = append(notes, fmt.Sprintf("%s: lost %s, which %s", j.Path, name(r), r.State))
	}
	return notes
}

func name(r wire.RankStatus) string {
	if r.Host == "" {
		return fmt.Sprint("rank ", r.Rank)
	}
	return fmt.Sprintf("rank %d on %s", r.Rank, r.Host)
}
