package main

import (
	"github.com/spf13/cobra"

	"github.com/ebb-autoscaler/ebb/internal/store/journal"
)

func newEventsCommand(access *clusterAccess) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "events",
		Short: "Show what Ebb did and saw, newest first",
		Args:  cobra.NoArgs,
	}
	watch := cmd.Flags().BoolP("watch", "w", false, "show the log oldest first, then each new event")
	printer := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, err := access.client("events")
		if err != nil {
			return err
		}
		if *watch {
			return journal.Follow(cmd.Context(), client, access.namespace, printer().Event)
		}
		entries, err := journal.List(cmd.Context(), client, access.namespace)
		if err != nil {
			return err
		}
		return printer().Events(entries)
	}
	return cmd
}
