package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/dump"
)

func newProfileCommand() *cobra.Command {
	flags := &cobra.Command{
		Use:   "flags",
		Short: "Print the Cluster Autoscaler flags that match a profile, one a line",
		Example: `  ebb profile flags --autoscaler-version 1.36 --config settings.yaml
  az aks show -g GROUP -n CLUSTER | ebb profile flags --autoscaler-version 1.36 -f -`,
		Args: cobra.NoArgs,
	}
	version := flags.Flags().String("autoscaler-version", "", "release of the autoscaler, 1.30 to 1.36")
	config := flags.Flags().String("config", "", "take autoscalerProfile from this settings file")
	file := flags.Flags().StringP("filename", "f", "", "take the profile from the output of 'az aks show', in a file or -")
	utilruntime.Must(flags.MarkFlagRequired("autoscaler-version"))
	flags.MarkFlagsMutuallyExclusive("config", "filename")
	flags.RunE = func(cmd *cobra.Command, _ []string) error {
		profile, err := readProfile(*config, *file, cmd.InOrStdin())
		if err != nil {
			return err
		}
		lines, err := profile.Flags(*version)
		if err != nil {
			return err
		}
		_, err = fmt.Fprintln(cmd.OutOrStdout(), strings.Join(lines, "\n"))
		return err
	}
	return onlySubcommands(&cobra.Command{Use: "profile", Short: "Work with the autoscaler's profile"}, flags)
}

func readProfile(config, file string, stdin io.Reader) (settings.AutoscalerProfile, error) {
	switch {
	case config != "":
		loaded, err := settings.Load(config)
		if err != nil {
			return settings.AutoscalerProfile{}, err
		}
		return loaded.AutoscalerProfile, nil
	case file == "":
		return settings.Default().AutoscalerProfile, nil
	case file == dump.Stdin:
		return loadProfile("standard input", stdin)
	}
	opened, err := os.Open(file)
	if err != nil {
		return settings.AutoscalerProfile{}, err
	}
	defer opened.Close()
	return loadProfile(file, opened)
}

func loadProfile(name string, r io.Reader) (settings.AutoscalerProfile, error) {
	// One byte past the limit is enough for the parser to refuse it.
	data, err := io.ReadAll(io.LimitReader(r, settings.MaxSize+1))
	if err != nil {
		return settings.AutoscalerProfile{}, fmt.Errorf("reading %s: %w", name, err)
	}
	return settings.LoadProfile(name, data)
}
