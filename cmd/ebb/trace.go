package main

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/ebb-autoscaler/ebb/internal/store/calls"
)

func newTraceCommand(access *clusterAccess) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "trace",
		Short: "Show the autoscaler's recent calls and Ebb's answers, newest first",
		Long: `Show the autoscaler's recent calls and Ebb's answers, newest first.

Each resize has a line of its own. Other calls that are alike share one, with
their count and the slowest of them. A line says where Ebb's answer was not the
back end's. A new kind of answer shows within two seconds, and counts are up to
30 seconds behind.`,
		Args: cobra.NoArgs,
	}
	watch := cmd.Flags().BoolP("watch", "w", false, "show the calls oldest first, then each new one")
	printer := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		client, err := access.client("trace")
		if err != nil {
			return err
		}
		if *watch {
			return calls.Follow(cmd.Context(), client, access.namespace, printer().Call)
		}
		recent, err := calls.Read(cmd.Context(), client, access.namespace)
		if err != nil {
			return err
		}
		if len(recent) == 0 {
			notice(cmd, fmt.Sprintf("No autoscaler has called an Ebb in namespace %s. A companion gets no calls.", access.namespace))
		}
		return printer().Calls(recent)
	}
	return cmd
}
