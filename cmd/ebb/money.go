package main

import (
	"errors"
	"fmt"
	"time"

	"github.com/prometheus/common/model"
	"github.com/spf13/cobra"

	"github.com/ebb-autoscaler/ebb/internal/decide/machines"
	"github.com/ebb-autoscaler/ebb/internal/decide/savings"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/ui/render"
)

func newMachinesCommand(access *clusterAccess) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "machines",
		Short: "Find the cheapest machine types for the pods, and the groups to create",
		Long: `Find, pool by pool, the machine types on which the pods would cost least, and
compare that with today's cost and with removal alone. It prints the node groups
or the NodePool to create. The command only reads, and needs no Ebb in the cluster.`,
		Example: `  ebb machines
  ebb machines -f dump.json --family m7i,c7i
  ebb machines --spot --arch arm64 -o wide`,
		Args: cobra.NoArgs,
	}
	var options machines.Options
	cmd.Flags().StringSliceVar(&options.Families, "family", nil, "try only these families, such as m7i, Dasv5 or n2d (default: the ordinary ones that are as new as each pool's)")
	cmd.Flags().StringSliceVar(&options.Types, "type", nil, "try only these types, beside any --family")
	cmd.Flags().BoolVar(&options.Spot, "spot", false, "also show what spot machines would cost")
	cmd.Flags().StringVar(&options.Architecture, "arch", "", "also show what machines of this architecture would cost: amd64 or arm64")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if arch := options.Architecture; arch != "" && arch != "amd64" && arch != "arm64" {
			return fmt.Errorf("--arch is %.60q, and must be amd64 or arm64", arch)
		}
		return nil
	}
	return looking(cmd, access, func(l *look) error {
		advice, err := machines.Advise(l.view.Input, options)
		if err != nil {
			return err
		}
		warn(cmd, advice.Warnings)
		l.warnings = append(l.warnings, advice.Warnings...)
		advice.Warnings = l.warnings
		return l.printer().Machines(advice)
	}, render.Wide)
}

func newSavingsCommand(access *clusterAccess) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "savings",
		Short: "Show what Ebb has saved, by day and pool",
		Long: `Show what Ebb has saved, by day and pool, net of the nodes that were bought back.
Days are in UTC, and the first counts whole.`,
		Example: "  ebb savings --since 7d\n  ebb savings --since 2026-01-01 -o json",
		Args:    cobra.NoArgs,
	}
	period, printer := cmd.Flags().String("since", "30d", "how far to go back, such as 12h, 30d or 1y, or the first day, such as 2026-01-01"), addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		now := time.Now().UTC()
		since, err := parseSince(*period, now)
		if err != nil {
			return fmt.Errorf("--since is %.60q: %w", *period, err)
		}
		client, err := access.client("savings")
		if err != nil {
			return err
		}
		account, status, err := state.Store{Client: client, Namespace: access.namespace}.SavingsAndStatus(cmd.Context())
		if err != nil {
			return err
		}
		return printer().Savings(savings.Report(account, since, savings.Until(account, status, now)))
	}
	return cmd
}

func parseSince(period string, now time.Time) (time.Time, error) {
	for _, form := range []struct{ layout, noun string }{{time.DateOnly, "day"}, {time.RFC3339, "time"}} {
		if start, err := time.Parse(form.layout, period); err == nil && start.After(now) {
			return start, fmt.Errorf("that %s has not come", form.noun)
		} else if err == nil {
			return start.UTC(), nil
		}
	}
	age, err := model.ParseDuration(period)
	if err != nil {
		return now, errors.New("want a time such as 12h, 30d or 1y, or a day such as 2026-01-01, or a moment such as 2026-01-01T22:00:00Z")
	}
	return now.Add(-time.Duration(age)), nil
}
