package main

import (
	"time"

	"github.com/spf13/cobra"
	"k8s.io/client-go/kubernetes"

	"github.com/ebb-autoscaler/ebb/internal/act"
	"github.com/ebb-autoscaler/ebb/internal/act/switches"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

func newPauseCommand(access *clusterAccess) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "pause",
		Short: "Stop all work, and put claimed nodes back in service",
		Args:  cobra.NoArgs,
	}
	reason := cmd.Flags().String("reason", "", "why, for whoever finds Ebb paused")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		return flip(cmd, access, switches.Pause(*reason, time.Now()))
	}
	return cmd
}

func newResumeCommand(access *clusterAccess) *cobra.Command {
	return &cobra.Command{
		Use:   "resume",
		Short: "Lift every pause and back-off, and end a disconnection",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return flip(cmd, access, switches.Resume()) },
	}
}

func newKeepCommand(access *clusterAccess) *cobra.Command {
	return &cobra.Command{
		Use:   "keep NODE",
		Short: "Put one claimed node back in service",
		Long: `Open a claimed node to pods at once. The running Ebb then takes its other marks off, and backs off from the node.
It needs the rights to get and to patch the node. A cordon that is not Ebb's stays.`,
		Args:              oneArgument("the name of a node"),
		ValidArgsFunction: completeNodes(access),
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := access.client(cmd.Name())
			if err != nil {
				return err
			}
			if err := act.Keep(cmd.Context(), client, access.namespace, args[0], time.Now()); err != nil {
				return err
			}
			notice(cmd, "Ebb no longer keeps pods off node "+args[0]+". The running Ebb takes its other marks off, and backs off from it.")
			return nil
		},
	}
}

func newPoolCommand(access *clusterAccess) *cobra.Command {
	command := func(verb, short string, change func(pool string) switches.Change) *cobra.Command {
		return &cobra.Command{
			Use:   verb + " NAME",
			Short: short,
			Args:  oneArgument("the name of a pool"),
			RunE:  func(cmd *cobra.Command, args []string) error { return flip(cmd, access, change(args[0])) },
		}
	}
	turn := func(on bool) func(string) switches.Change {
		return func(pool string) switches.Change { return switches.Pool(pool, on) }
	}
	return onlySubcommands(&cobra.Command{Use: "pool", Short: "Switch Ebb on or off for one pool, or lift its pause"},
		command("enable", "Let Ebb work in a pool whatever the settings say, and lift the pool's pause", turn(true)),
		command("disable", "Keep Ebb out of a pool, and put its claimed nodes back in service", turn(false)),
		command("resume", "Lift a pool's pause and retry its minimum and deletions, but leave its switch as it is", switches.ResumePool),
	)
}

func flip(cmd *cobra.Command, access *clusterAccess, change switches.Change) error {
	client, err := access.client(cmd.Name())
	if err != nil {
		return err
	}
	warnings, err := switches.Store{Client: client, Namespace: access.namespace}.Flip(cmd.Context(), change)
	if err == nil {
		notice(cmd, change.Entry.Message)
	}
	warn(cmd, warnings)
	return err
}

// sidecarStatus warns, and returns nil, if no Ebb has left one in the namespace.
func sidecarStatus(cmd *cobra.Command, client kubernetes.Interface, namespace string) (*state.Status, error) {
	status, warning, err := switches.Store{Client: client, Namespace: namespace}.Status(cmd.Context())
	if warning != "" {
		warn(cmd, []string{warning})
	}
	return status, err
}
