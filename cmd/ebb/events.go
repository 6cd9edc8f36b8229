package main

import (
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/ui/render"
)

func newEventsCommand(access *clusterAccess) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Show what Ebb did and saw, newest first",
		Long: `Show what Ebb did and saw, newest first. Each drain, launch or restart is one
line, with its pods, duration and saving, and is kept for a month. With -o wide
the table has every step instead, as far back as those are kept.`,
		Example: `  ebb events --since 12h
  ebb events --actions --pool general --since 2026-01-01
  ebb events --node general-1 -o wide`,
		Args: cobra.NoArgs,
	}
	var filter journal.Filter
	since := cmd.Flags().String("since", "", "how far to go back, such as 12h or 7d, or the start, such as 2026-01-01 or 2026-01-01T22:00:00Z")
	cmd.Flags().StringVar(&filter.Node, "node", "", "show only what is about this node")
	cmd.Flags().StringVar(&filter.Pool, "pool", "", "show only what is about this pool")
	actions := cmd.Flags().Bool("actions", false, "show only the drains, launches and restarts, in columns")
	watch := cmd.Flags().BoolP("watch", "w", false, "show every step oldest first, then each new event")
	cmd.MarkFlagsMutuallyExclusive("actions", "watch")
	utilruntime.Must(cmd.RegisterFlagCompletionFunc("node", completeNodes(access)))
	printer := addOutputFlag(cmd, render.Wide)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		filter.Node, filter.Pool = strings.TrimPrefix(filter.Node, "node/"), strings.TrimPrefix(filter.Pool, "pool/")
		if cmd.Flags().Changed("since") {
			if filter.Since, err = parseSince(*since, time.Now()); err != nil {
				return fmt.Errorf("--since is %.60q: %w", *since, err)
			}
		}
		client, err := access.client("events")
		if err != nil {
			return err
		}
		if *watch {
			return journal.Follow(cmd.Context(), client, access.namespace, filter, printer().Event)
		}
		list, err := journal.Read(cmd.Context(), client, access.namespace, filter)
		if err != nil {
			return err
		}
		if *actions {
			return printer().Actions(list)
		}
		return printer().Events(list)
	}
	return cmd
}
