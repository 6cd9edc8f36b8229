package main

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/ebb-autoscaler/ebb/internal/testing/doctest"
)

const commandsIntro = `# Commands

This page has what "ebb COMMAND --help" prints. Commands write data to stdout, and warnings to stderr.
"ebb --version" prints the version, and "ebb completion --help" says how to set up shell completion.

`

func TestTheReferenceIsCurrent(t *testing.T) {
	root := newRootCommand()
	commands := commandsBelow(root)
	run, _, _ := root.Find([]string{"run"})
	// The type of --backend lists its choices.
	backends := strings.Split(run.Flag("backend").Value.Type(), "|")
	backendOf := func(flag *pflag.Flag) string {
		if prefix, _, _ := strings.Cut(flag.Name, "-"); slices.Contains(backends, prefix) {
			return prefix
		}
		return ""
	}

	var page strings.Builder
	page.WriteString(strings.ReplaceAll(commandsIntro, `"`, "`"))
	page.WriteString(commandTable(commands))
	page.WriteString("## Global flags\n\nEvery command takes these.\n\n")
	page.WriteString(flagTable(root.PersistentFlags(), func(*pflag.Flag) bool { return true }))
	for _, cmd := range commands {
		page.WriteString(describeCommand(cmd))
		page.WriteString(flagTable(cmd.LocalFlags(), func(flag *pflag.Flag) bool { return backendOf(flag) == "" }))
		if cmd.Flag("backend") != nil {
			page.WriteString("It also takes the [flags of the chosen back end](#back-end-flags).\n\n")
		}
	}
	page.WriteString("## Back end flags\n\n")
	for _, backend := range backends {
		if table := flagTable(run.LocalFlags(), func(flag *pflag.Flag) bool { return backendOf(flag) == backend }); table != "" {
			fmt.Fprintf(&page, "### %s\n\n%s", backend, table)
		}
	}
	doctest.Golden(t, "../../docs/reference/commands.md", page.String())
}

// commandsBelow returns each command that a user can see, followed by its subcommands.
func commandsBelow(parent *cobra.Command) []*cobra.Command {
	var commands []*cobra.Command
	for _, cmd := range parent.Commands() {
		if cmd.IsAvailableCommand() {
			commands = append(append(commands, cmd), commandsBelow(cmd)...)
		}
	}
	return commands
}

func commandTable(commands []*cobra.Command) string {
	var rows [][]string
	for _, cmd := range commands {
		name := cmd.CommandPath()
		rows = append(rows, []string{fmt.Sprintf("[`%s`](#%s)", name, strings.ReplaceAll(name, " ", "-")), cmd.Short})
	}
	return doctest.Table([]string{"Command", "Does"}, rows)
}

func describeCommand(cmd *cobra.Command) string {
	description := cmd.Long
	if description == "" {
		description = cmd.Short + "."
	}
	text := fmt.Sprintf("## %s\n\n%s\n\n", cmd.CommandPath(), markFlags(description))
	var usage []string
	if strings.Contains(cmd.Use, " ") {
		usage = append(usage, cmd.Parent().CommandPath()+" "+cmd.Use)
	}
	for line := range strings.Lines(cmd.Example) {
		usage = append(usage, strings.TrimPrefix(strings.TrimSuffix(line, "\n"), "  "))
	}
	if len(usage) > 0 {
		text += "```sh\n" + strings.Join(usage, "\n") + "\n```\n\n"
	}
	return text
}

func flagTable(flags *pflag.FlagSet, keep func(*pflag.Flag) bool) string {
	var rows [][]string
	flags.VisitAll(func(flag *pflag.Flag) {
		if flag.Hidden || !keep(flag) {
			return
		}
		name := "--" + flag.Name
		if flag.Shorthand != "" {
			name = "-" + flag.Shorthand + ", " + name
		}
		value, meaning := pflag.UnquoteUsage(flag)
		byDefault := flag.DefValue
		if slices.Contains([]string{"false", "[]"}, byDefault) {
			byDefault = ""
		}
		if _, required := flag.Annotations[cobra.BashCompOneRequiredFlag]; required {
			meaning += " (required)"
		}
		rows = append(rows, []string{doctest.Code(name), doctest.Code(value), doctest.Code(byDefault), markFlags(meaning)})
	})
	return doctest.Table([]string{"Flag", "Value", "Default", "Meaning"}, rows)
}

// A variable is marked too, since GitHub takes text between two dollar signs for a formula.
var flagOrVariable = regexp.MustCompile(`--[a-z][a-z=-]*|\$[A-Z_]+`)

func markFlags(help string) string { return flagOrVariable.ReplaceAllString(help, "`$0`") }
