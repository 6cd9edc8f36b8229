// Command ebb empties the nodes that a Kubernetes cluster does not need and
// hands them to the Cluster Autoscaler.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/internal/version"
)

func main() {
	os.Exit(execute(context.Background(), commandFor(os.Args[0], os.Args[1:]), os.Stdin, os.Stdout, os.Stderr))
}

func execute(ctx context.Context, root *cobra.Command, stdin io.Reader, stdout, stderr io.Writer) (exitCode int) {
	root.SetIn(stdin)
	root.SetOut(stdout)
	root.SetErr(stderr)
	if err := root.ExecuteContext(ctx); err != nil {
		notice(root, "error: "+err.Error())
		return 1
	}
	return 0
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "ebb",
		Short: "Remove the nodes that the Cluster Autoscaler leaves running",
		Long: `Ebb finds the nodes whose pods fit elsewhere, empties them and
hands them to the Cluster Autoscaler. It says what keeps every other node.

Start with "ebb plan", which only reads.`,
		Version:       version.Get().Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	// Cobra's own would take -v, which is the log level among kubectl's habits.
	root.Flags().Bool("version", false, "print the version")
	access := newClusterAccess()
	access.addFlags(root.PersistentFlags())
	root.SetFlagErrorFunc(explainFlagError)
	addGroup(root, "Look:", newPlanCommand(access), newWhyCommand(access), newFixesCommand(access), newConstraintsCommand(access),
		newSizesCommand(access), newMachinesCommand(access), newSnapshotCommand(access), newUICommand(access))
	addGroup(root, "Operate:", newConnectCommand(access), newRunCommand(access), newStatusCommand(access), newSavingsCommand(access), newEventsCommand(access), newTraceCommand(access),
		newPauseCommand(access), newResumeCommand(access), newKeepCommand(access), newPoolCommand(access), newGrantCommand(access),
		newOverridesCommand(access), newDisconnectCommand(access), newProfileCommand())
	root.AddCommand(newVersionCommand())
	return root
}

// explainFlagError leaves out the value of a misspelt flag, since -token=... would be quoted whole.
func explainFlagError(cmd *cobra.Command, err error) error {
	message := err.Error()
	if _, isBadValue := errors.AsType[*pflag.InvalidValueError](err); !isBadValue {
		message, _, _ = strings.Cut(message, "=")
	}
	return fmt.Errorf("%s\nSee '%s --help'", message, cmd.CommandPath())
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
		root.AddCommand(command)
	}
}

// notice writes to stderr. A message may quote a file, so it is escaped, and
// its later lines are indented so that none can pass for a message of its own.
func notice(cmd *cobra.Command, message string) {
	lines := strings.Split(strings.TrimRight(pluginOf(cmd).Reword(message), "\n"), "\n")
	for i, line := range lines {
		lines[i] = text.Safe(strings.ReplaceAll(line, "\t", "  "))
	}
	cmd.PrintErrln(strings.Join(lines, "\n  "))
}

func warn(cmd *cobra.Command, warnings []string) {
	for _, warning := range warnings {
		notice(cmd, "warning: "+warning)
	}
}
