package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/internal/ui/console"
)

func newUICommand(access *clusterAccess) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ui",
		Short: "Serve the web console on this machine",
		Long: `Serve the console on loopback, and print its address. It acts with your
kubeconfig, so it can do what you can and no more. On a dump it is read-only.

The address holds a secret that is new at each start. Do not share it.`,
		Example: `  ebb ui
  ebb ui -f dump.json --listen 127.0.0.1:8480`,
		Args: cobra.NoArgs,
	}
	from := &source{access: access}
	from.addFlags(cmd)
	used := addUsageFlags(cmd)
	address := cmd.Flags().String("listen", "127.0.0.1:0", "loopback address to serve on; port 0 takes a free one")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		gate, err := console.Listen(cmd.Context(), *address)
		if err != nil {
			return fmt.Errorf("--listen: %w", err)
		}
		defer gate.Close() //nolint:errcheck // Serving has closed it, unless that never began.
		config, err := consoleConfig(cmd, from, used)
		if err != nil {
			return err
		}
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		notice(cmd, fmt.Sprintf("The console for %s is at this address, until you press Ctrl-C:", config.Name))
		if _, err := fmt.Fprintln(cmd.OutOrStdout(), gate.URL()); err != nil {
			return err
		}
		return console.New(config).Serve(ctx, gate)
	}
	return cmd
}

// consoleConfig finds what is wrong with the flags, the files or the kubeconfig before a browser has to.
func consoleConfig(cmd *cobra.Command, from *source, used *usageFlags) (config console.Config, err error) {
	config = console.Config{Namespace: from.access.namespace, SettingsFile: from.config, Plugin: pluginOf(cmd)}
	config.Recommend = func(ctx context.Context, in decide.Input) (*sizing.Report, error) {
		return used.recommendQuietly(ctx, cmd.Name(), from, in)
	}
	if config.Settings, err = from.givenSettings(); err != nil {
		return config, err
	}
	if err := used.check(from, cmp.Or(config.Settings, settings.Default())); err != nil {
		return config, err
	}
	if len(from.files) == 0 {
		config.Name = from.access.clusterName()
		config.Client, err = from.client(cmd)
		return config, err
	}
	if config.Dump, err = from.read(cmd); err != nil {
		return config, err
	}
	config.Name, config.DumpWarnings = dumpName(from.files), from.warnings
	_, err = decide.InputFrom(config.Dump, config.Namespace, config.Settings, time.Now().UTC())
	return config, err
}

func dumpName(files []string) string {
	names := make([]string, len(files))
	for i, file := range files {
		if names[i] = filepath.Base(file); file == "-" {
			names[i] = "standard input"
		}
	}
	return text.Some(names, 2)
}
