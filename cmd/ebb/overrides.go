package main

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/ebb-autoscaler/ebb/internal/act/switches"
	"github.com/ebb-autoscaler/ebb/internal/settings"
)

func newOverridesCommand(access *clusterAccess) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "overrides",
		Short: "List, set and clear the values that override the settings file",
		Long: `List the values that commands and the console have stored in the cluster.
They win over the settings file, and outlive an upgrade.`,
		Example: `  ebb overrides
  ebb overrides set evictor.dryRun true
  ebb overrides clear evictor.dryRun pools.general.enabled`,
		Args: cobra.NoArgs,
	}
	from := &source{access: access, needs: configMapsOnly}
	from.addFlags(cmd)
	printer := addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		input, err := from.input(cmd)
		if err != nil {
			return err
		}
		warn(cmd, input.OverlayWarnings())
		return printer().Overrides(input.Overrides())
	}
	cmd.AddCommand(newSetOverrideCommand(access), newClearOverrideCommand(access))
	return cmd
}

func newSetOverrideCommand(access *clusterAccess) *cobra.Command {
	return &cobra.Command{
		Use:       "set KEY VALUE",
		Short:     "Override one setting",
		ValidArgs: settings.OverlayKeys(),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) != 2 {
				return errors.New(cmd.CommandPath() + " takes two arguments, a key and a value")
			}
			change, err := switches.Override(settings.Key(args[0]), args[1])
			if err != nil {
				return err
			}
			return flip(cmd, access, change)
		},
	}
}

func newClearOverrideCommand(access *clusterAccess) *cobra.Command {
	return &cobra.Command{
		Use:       "clear KEY...",
		Short:     "Let the settings file decide again",
		ValidArgs: settings.OverlayKeys(),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New(cmd.CommandPath() + " takes the keys to clear, as `ebb overrides` lists them")
			}
			keys := make([]settings.Key, len(args))
			for i, arg := range args {
				keys[i] = settings.Key(arg)
			}
			return flip(cmd, access, switches.Clear(keys...))
		},
	}
}
