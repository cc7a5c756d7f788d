package worker

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"time"

	"github.com/sheaf/sheaf/coordinator"
	"github.com/sheaf/sheaf/internal/cluster/collective"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/storage"
	"github.com/sheaf/sheaf/internal/storage/fence"
	"github.com/sheaf/sheaf/internal/storage/paths"
)

// Options configure an output. The zero value works. All ranks must agree on
// them, apart from EmptyBlocks, Compression, Buffer, Job, Communicator, Exporter, Logger and FinishOnSignal.
type Options struct {
	// Files is 1 for one self-contained file, or the number of subfiles. The
	// default is one for each rank, up to 64 or one for each host. An append
	// keeps to a single file, or to subfiles, as the output has.
	Files int
	// Replace lets Create replace an existing output, and lets an export replace
	// any file that has its name.
	Replace bool
	// Keep is Replace that keeps the last so many outputs, the new one included. With 3,
	// those before c.bp are c.1.bp and c.2.bp. It is for Create.
	Keep int
	// Group is the name of the output's BP group. The default is "sheaf".
	Group string
	// AllowOverlap accepts blocks that overlap. A cell then has the value from
	// the highest rank that wrote it, and from that rank's last Put.
	AllowOverlap bool
	// ExactNames keeps names apart that differ only in the slashes at their ends, as ADIOS2
	// does. By default a Put of "/T" continues an existing "T".
	ExactNames bool
	// EmptyBlocks stores blocks that have no cells, so that ADIOS2's reader numbers the blocks and
	// steps as they were put. Sheaf's readers never list them. A step is then refused if a local
	// array's first block in the output has a count of only zeros, which ADIOS2 takes for a scalar.
	EmptyBlocks bool

	// Compression, from 1 to 9, has every array shuffled and compressed with zstd at
	// that level. See [Writer.SetCompression]. Of the stock readers, only an ADIOS2
	// that was built with Blosc then reads them.
	Compression int

	// Buffer is the most bytes of blocks that [Step.CloseAsync] holds. The default
	// is SHEAF_BUFFER, or 256 MiB. Only what is used takes memory.
	Buffer int64

	// Durable syncs each step to storage before it is acknowledged, so that it
	// survives the loss of a node or of power. It is the default for a job on
	// several hosts or on a shared file system, and for an append to a durable output.
	Durable bool
	// NoSync turns that default off.
	NoSync bool
	// OnLoss says what becomes of the job if a rank is lost. The default is
	// SHEAF_ON_LOSS, or Abort.
	OnLoss Policy
	// FinishOnSignal is for a program that has no handler of its own. SIGINT or
	// SIGTERM then ends the job, gives the output its footer, and only then ends
	// the process. A program that has a handler closes the writer instead.
	FinishOnSignal bool

	// Export names an HDF5 file to which the coordinator exports the output
	// before Close returns. Without Replace it takes the place only of an earlier
	// export of the output that is appended to. The default is SHEAF_EXPORT, for
	// the first output that the launch opens.
	Export string
	// Scratch marks a temporary output, to which SHEAF_EXPORT does not apply.
	Scratch bool
	// Exporter does that where rank 0 runs the coordinator. Pass export.AtClose.
	Exporter coordinator.Exporter

	// Lease is how long a process may be silent before it is taken for dead. A
	// slow step is not silence. The default is SHEAF_LEASE. Without that it is 10 s
	// for a host that does not answer, and 30 minutes for a process that is stopped.
	Lease time.Duration
	// JoinTimeout is how long the ranks that have joined wait for the next one.
	// The default is SHEAF_JOIN_TIMEOUT, or 30 minutes.
	JoinTimeout time.Duration

	// Job gives this rank's place, instead of the launcher's environment.
	Job *Job
	// Communicator does so too, and the ranks then find each other through it.
	Communicator *Communicator
	// Logger gets warnings, and the events of a coordinator in this process.
	// The default is slog.Default for warnings, and silence for the rest.
	Logger *slog.Logger
	// FS is for Sheaf itself, whose tests put faults between it and the files.
	FS storage.FS
}

// A Job is a rank's place among those that write one output.
type Job struct {
	Rank, Size int
	// ID, the same on all ranks, tells their job from others on the same path.
	ID string
}

// A Communicator is a rank's tie to the others in a program that has one already, as an
// MPI program has. Opening is then collective over it, and succeeds on all ranks or on none.
// Sheaf uses it only during that call, on the calling goroutine.
type Communicator struct {
	Rank, Size int
	// AllreduceOr waits for all ranks, and replaces data by the bitwise OR of what they
	// passed, which has the same length on each. It is MPI_Allreduce in place, with MPI_BOR.
	AllreduceOr func(ctx context.Context, data []byte) error
}

// A Policy says what becomes of a job that loses a rank.
type Policy string

// The policies.
const (
	// Abort gives every rank an error that names the lost one, and finishes the
	// output with the steps so far.
	Abort = Policy(wire.Abort)
	// Wait holds the step until the rank is started again and joins, for at most
	// JoinTimeout. [Writer.Steps] tells it which step to redo.
	Wait = Policy(wire.Wait)
	// Continue commits the steps without the rank, marked as partial.
	Continue = Policy(wire.Continue)
)

// place returns this rank's place in its job.
func (o *Options) place(env launcher.Env) (place launcher.Place, err error) {
	switch c := o.Communicator; {
	case c != nil && o.Job != nil:
		err = errors.New("a rank has a communicator or a place of its own, and not both")
	case c != nil:
		place = launcher.Place{Rank: c.Rank, Size: c.Size}
		err = collective.Communicator(*c).Check()
	case o.Job != nil:
		place = launcher.Place{Rank: o.Job.Rank, Size: o.Job.Size, Job: o.Job.ID}
		err = place.Check()
	default:
		place, err = env.Place()
	}
	if place.Size == 1 && place.Job == "" {
		place.Job = rand.Text()
	}
	return place, err
}

// exchange returns the exchange that opening needs, or nil without a communicator of several ranks.
func (o *Options) exchange() *collective.Exchange {
	if o.Communicator == nil {
		return nil
	}
	return collective.NewExchange(collective.Communicator(*o.Communicator))
}

// settings fills in the defaults for the output at path.
func (o *Options) settings(env launcher.Env, path string) (s wire.Settings, err error) {
	s = wire.Settings{
		Group: o.Group, Files: o.Files, Keep: o.Keep, Replace: o.Replace || o.Keep > 0,
		AllowOverlap: o.AllowOverlap, ExactNames: o.ExactNames, Durable: o.Durable, NoSync: o.NoSync,
		OnLoss: cmp.Or(wire.Policy(o.OnLoss), wire.Policy(env[launcher.EnvOnLoss]), wire.Abort),
	}
	timeouts, err := env.Timeouts(o.Lease, o.JoinTimeout)
	if err != nil {
		return s, err
	}
	s.Lease, s.JoinTimeout, s.Patience = timeouts.Lease, timeouts.JoinTimeout, timeouts.Patience
	export, forced, err := o.export(env, path)
	if err != nil {
		return s, err
	}
	s.Export, s.ReplaceExport = export, s.Replace || forced
	return s, s.Check()
}

// export returns the resolved name of the output's export, if it has one. forced means
// that whoever launched the program has named it, and wants it replaced.
func (o *Options) export(env launcher.Env, path string) (target string, forced bool, err error) {
	var launchers string
	if !o.Scratch {
		if launchers, err = env.ExportOf(path); err != nil {
			return "", false, err
		}
	}
	name := cmp.Or(o.Export, launchers)
	if name == "" {
		return "", false, nil
	}
	if target, err = fence.ResolveExport(o.FS, name); err != nil {
		return "", false, err
	}
	named, _ := paths.Resolve(o.FS, launchers) // no name, or a bad one, is not the target
	return target, named == target && env[launcher.EnvForce] == "1", nil
}
