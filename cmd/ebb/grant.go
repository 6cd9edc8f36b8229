package main

import (
	"github.com/spf13/cobra"

	"github.com/ebb-autoscaler/ebb/internal/act/switches"
	"github.com/ebb-autoscaler/ebb/internal/decide/report"
)

func newGrantCommand(access *clusterAccess) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "grant-node-deletion",
		Short: "Let Ebb delete the emptied machines of fixed-size pools",
		Long: `Let Ebb delete the emptied machines of fixed-size pools, and list the permission
that it needs at the cloud for each. Nothing grows such a pool again.`,
		Args: cobra.NoArgs,
	}
	revoke := cmd.Flags().Bool("revoke", false, "take the grant back, whatever the settings say")
	printer := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if *revoke {
			return flip(cmd, access, switches.NodeDeletion(false))
		}
		view, err := (&source{access: access}).view(cmd)
		if err != nil {
			return err
		}
		if err := flip(cmd, access, switches.NodeDeletion(true)); err != nil {
			return err
		}
		return printer().Grant(report.Grant(view))
	}
	return cmd
}
