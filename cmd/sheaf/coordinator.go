package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/signal"
	"time"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/cmd/sheaf/internal/voter"
	"github.com/sheaf/sheaf/coordinator"
	"github.com/sheaf/sheaf/internal/cluster/client"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/secret"
	"github.com/sheaf/sheaf/internal/cluster/transport"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/text"
)

type voterFlags struct {
	coordinator.Config
	join, nats, secretFile, metrics string
	asJSON, verbose, supervised     bool
}

func coordinatorCommand() *cobra.Command {
	v := voterFlags{Config: coordinator.Config{Exporter: exporter()}}
	cmd := &cobra.Command{
		Use:   "coordinator --data DIR --root DIR [flags]",
		Short: "Run one voter of a standing cluster, which serves many jobs",
		Long: `Run one voter of a standing cluster, which serves many jobs.

The first voter founds the cluster, and the others --join it. A voter prints its
address when it is ready, logs to the standard error, and stops on SIGTERM.
Started again with the same --data, it takes its old place.

Jobs find the cluster in SHEAF_COORDINATOR, a list of the voters' addresses, and
its secret in SHEAF_SECRET_FILE or SHEAF_SECRET.`,
		Example: `  (umask 077; head -c 24 /dev/urandom | base64 >~/.sheaf-secret)
  export SHEAF_SECRET_FILE=~/.sheaf-secret
  a$ sheaf coordinator --data /var/tmp/sheaf --root /scratch --listen a:4300
  b$ sheaf coordinator --data /var/tmp/sheaf --root /scratch --listen b:4300 --join a:4300
  c$ sheaf coordinator --data /var/tmp/sheaf --root /scratch --listen c:4300 --join a:4300`,
		DisableFlagsInUseLine: true,
		Args:                  operands(0, 0),
		PreRunE:               func(*cobra.Command, []string) error { return v.check() },
		RunE:                  action(func(ctx context.Context, _ []string) error { return v.run(ctx) }),
	}
	flags := cmd.Flags()
	flags.StringVar(&v.Dir, "data", "", "the `DIR` for this voter's log, on a local disk")
	flags.StringVar(&v.Root, "root", "", "the `DIR` outside which jobs may not write")
	flags.StringVar(&v.Listen, "listen", "", "`HOST:PORT` for workers (default: a free port on loopback)")
	flags.StringVar(&v.Raft, "raft", "", "`HOST:PORT` for the other voters (default: the port after --listen)")
	flags.StringVar(&v.join, "join", "", "the `ADDRESSES` of the cluster to join, if --data is new")
	flags.StringVar(&v.Replace, "replace", "", "the `NAME` of a voter to remove on joining, as sheaf status shows it")
	flags.StringVar(&v.nats, "nats", "", "the `URLS` of the site's NATS servers, instead of --listen")
	flags.StringVar(&v.metrics, "metrics", "", "serve /metrics and /healthz on `HOST:PORT`")
	flags.DurationVar(&v.ElectionTimeout, "election-timeout", 250*time.Millisecond, "how long the leader may be silent")
	secretFlag(cmd, &v.secretFile)
	flags.BoolVar(&v.asJSON, "json", false, "print the addresses, and log, as JSON")
	flags.BoolVarP(&v.verbose, "verbose", "v", false, "log raft's own lines too")
	flags.BoolVar(&v.supervised, "supervised", false, "")
	flags.Lookup("supervised").Hidden = true
	return cmd
}

func secretFlag(cmd *cobra.Command, file *string) {
	cmd.Flags().StringVar(file, "secret-file", "", "the `FILE` that holds the secret (default: SHEAF_SECRET or SHEAF_SECRET_FILE)")
}

func (v *voterFlags) check() (err error) {
	if v.Dir == "" || v.Root == "" && !v.supervised {
		return errors.New("--data and --root are required")
	}
	if v.join != "" {
		if v.Join, err = transport.Parse(v.join); err != nil {
			return fmt.Errorf("--join: %w", err)
		}
	}
	if v.nats != "" {
		if v.NATS, err = transport.Parse(v.nats); err != nil {
			return fmt.Errorf("--nats: %w", err)
		}
	}
	return nil
}

func (v *voterFlags) logger() *slog.Logger {
	options := new(slog.HandlerOptions)
	if v.verbose {
		options.Level = slog.LevelDebug
	}
	switch {
	case v.supervised:
		return logger(v.verbose)
	case v.asJSON:
		return slog.New(slog.NewJSONHandler(os.Stderr, options))
	}
	return slog.New(slog.NewTextHandler(os.Stderr, options))
}

func (v *voterFlags) run(ctx context.Context) (err error) {
	var stop context.CancelFunc
	if v.supervised {
		// A scheduler signals every process of a job, and the voters are needed to finish its outputs.
		signal.Ignore(stopSignals()...)
		ctx, stop = voter.UntilEOF(ctx, os.Stdin)
	} else {
		ctx, stop = signal.NotifyContext(ctx, stopSignals()...)
		context.AfterFunc(ctx, stop)
	}
	defer stop()
	if v.Secret, err = secret.Find(launcher.Environ(), v.secretFile); err != nil {
		return err
	}
	v.Logger, v.NoSync = v.logger(), v.supervised
	return voter.Run(ctx, v.Config, v.metrics, func(ready voter.Addresses) error {
		if v.asJSON {
			return printJSON(ready)
		}
		_, err := fmt.Println(ready.Address)
		return err
	})
}

func statusCommand() *cobra.Command {
	var (
		addresses, secretFile string
		asJSON                bool
		contact               client.Contact
	)
	cmd := &cobra.Command{
		Use:   "status [FILE]",
		Short: "Show a coordinator's leader, voters, jobs and stragglers",
		Long: `Show a coordinator's leader, voters, jobs and stragglers.

With FILE, it is the coordinator of the running job that writes that output, under
sheaf run, mpirun or srun. Without, it is the standing cluster.`,
		Args: operands(0, 1),
		PreRunE: func(_ *cobra.Command, args []string) (err error) {
			contact.Env = launcher.Environ()
			if len(args) > 0 {
				return nil
			}
			addresses = cmp.Or(addresses, contact.Env[launcher.EnvCoordinator])
			if addresses == "" {
				return errors.New("name an output, or a cluster with --coordinator or " + launcher.EnvCoordinator)
			}
			contact.Addresses, err = transport.Parse(addresses)
			return err
		},
		RunE: action(func(ctx context.Context, args []string) (err error) {
			var s *wire.Status
			if len(args) > 0 {
				s, err = voter.StatusOf(ctx, contact.Env, args[0])
			} else if contact.Secret, err = secret.Find(contact.Env, secretFile); err == nil {
				s, err = voter.Status(ctx, contact)
			}
			if err != nil {
				return err
			}
			if asJSON {
				return printJSON(s)
			}
			_, err = os.Stdout.WriteString(text.Message(voter.Text(s)))
			return err
		}),
	}
	cmd.Flags().StringVar(&addresses, "coordinator", "", "the cluster's `ADDRESSES` (default: SHEAF_COORDINATOR)")
	secretFlag(cmd, &secretFile)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}
