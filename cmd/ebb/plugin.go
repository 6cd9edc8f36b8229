package main

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/ebb-autoscaler/ebb/internal/text"
)

// kubectl looks on PATH for these names, to run `kubectl ebb` and to complete its arguments.
const (
	pluginName    = "kubectl-ebb"
	completerName = "kubectl_complete-ebb"
)

// commandFor returns the command that the program's name calls for, with its arguments set.
func commandFor(program string, args []string) *cobra.Command {
	root := newRootCommand()
	switch strings.TrimSuffix(filepath.Base(program), ".exe") {
	case pluginName:
		makePlugin(root)
	case completerName:
		makePlugin(root)
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}
	root.SetArgs(args)
	return root
}

func makePlugin(root *cobra.Command) {
	root.Annotations = map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl ebb"}
	// A script of our own would complete `ebb`, which may not be installed. kubectl's script covers plugins.
	root.CompletionOptions.DisableDefaultCmd = true
	sayKubectl(root)
}

// pluginOf returns nil unless the program runs as `kubectl ebb`.
func pluginOf(cmd *cobra.Command) *text.Plugin {
	root := cmd.Root()
	if root.DisplayName() == root.Name() {
		return nil
	}
	var names []string
	for _, subcommand := range root.Commands() {
		names = append(names, subcommand.Name())
	}
	return text.NewPlugin(names)
}

// invocation matches "ebb" as a command, and not as part of a name such as ebb-settings or ebb.dev.
var invocation = regexp.MustCompile("(?m)(^|[ \"'`(])ebb ([a-z])")

// sayKubectl rewrites the commands that the help quotes, so that they can be pasted.
func sayKubectl(cmd *cobra.Command) {
	for _, help := range []*string{&cmd.Short, &cmd.Long, &cmd.Example} {
		*help = invocation.ReplaceAllString(*help, "${1}kubectl ebb ${2}")
	}
	for _, subcommand := range cmd.Commands() {
		sayKubectl(subcommand)
	}
}
