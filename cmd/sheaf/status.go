package main

import (
	"cmp"
	"context"
	"errors"
	"os"

	"github.com/spf13/cobra"

	"github.com/sheaf/sheaf/cmd/sheaf/internal/voter"
	"github.com/sheaf/sheaf/internal/cluster/client"
	"github.com/sheaf/sheaf/internal/cluster/launcher"
	"github.com/sheaf/sheaf/internal/cluster/secret"
	"github.com/sheaf/sheaf/internal/cluster/transport"
	"github.com/sheaf/sheaf/internal/cluster/wire"
	"github.com/sheaf/sheaf/internal/text"
)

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
