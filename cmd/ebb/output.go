package main

import (
	"bufio"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/ebb-autoscaler/ebb/internal/ui/render"
)

// choice is a flag that takes one of a few words.
type choice[T ~string] struct {
	value   T
	allowed []string
}

// addChoice adds such a flag, with completion. The first word is the default.
func addChoice[T ~string](cmd *cobra.Command, name, shorthand, usage string, allowed ...T) *choice[T] {
	c := &choice[T]{value: allowed[0]}
	for _, word := range allowed {
		c.allowed = append(c.allowed, string(word))
	}
	cmd.Flags().VarP(c, name, shorthand, usage)
	utilruntime.Must(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(c.allowed, cobra.ShellCompDirectiveNoFileComp)))
	return c
}

func (c *choice[T]) String() string { return string(c.value) }
func (c *choice[T]) Type() string   { return strings.Join(c.allowed, "|") }

func (c *choice[T]) Set(word string) error {
	if !slices.Contains(c.allowed, word) {
		return fmt.Errorf("it must be one of %s", strings.Join(c.allowed, ", "))
	}
	c.value = T(word)
	return nil
}

// addOutputFlag adds -o, and returns the way to the printer once flags are parsed.
func addOutputFlag(cmd *cobra.Command, more ...render.Format) func() render.Printer {
	format := addChoice(cmd, "output", "o", "output format", append([]render.Format{render.Table, render.JSON, render.YAML}, more...)...)
	return func() render.Printer {
		file, isFile := cmd.OutOrStdout().(*os.File)
		color := isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
		return render.Printer{Out: cmd.OutOrStdout(), Format: format.value, Color: color, Plugin: pluginOf(cmd)}
	}
}

// agrees asks a question. No answer is a no.
func agrees(cmd *cobra.Command, question string) bool {
	cmd.PrintErrf("\n%s [y/N] ", question)
	answer, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
	return slices.Contains([]string{"y", "yes"}, strings.ToLower(strings.TrimSpace(answer)))
}
