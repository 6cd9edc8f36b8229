package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	"github.com/ebb-autoscaler/ebb/externalgrpc"
	"github.com/ebb-autoscaler/ebb/internal/control"
	"github.com/ebb-autoscaler/ebb/internal/telemetry"
	"github.com/ebb-autoscaler/ebb/pools"
)

type runOptions struct {
	access       *clusterAccess
	settingsFile string
	// autoscalerNamespace is empty for the default.
	autoscalerNamespace string
	server              externalgrpc.Config
	expander            expanderFlags
	backend             *backendChoice
	webhook             *webhookFlags
	metricsAddress      string
	tracePolling        float64
	leaderElect         bool
	leaseDuration       time.Duration
}

func newRunCommand(access *clusterAccess) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run",
		Short: "Run the sidecar: answer the autoscaler, and empty the nodes that can go",
		Example: `  # Beside an autoscaler with --cloud-provider=externalgrpc, in front of your provider
  ebb run --upstream-address 127.0.0.1:8087 --config settings.yaml

  # As the companion of a managed autoscaler, with no credentials for the cloud
  ebb run --grpc-address ""`,
		Args: cobra.NoArgs,
	}
	o := &runOptions{access: access}
	flags := cmd.Flags()
	flags.StringVar(&o.settingsFile, "config", "", "settings file, reloaded when it changes (default: the ConfigMap ebb-settings)")
	flags.StringVar(&o.server.Address, "grpc-address", externalgrpc.DefaultAddress, "where the autoscaler calls: host:port or unix:///path; empty for a companion to an autoscaler that does not")
	flags.StringVar(&o.autoscalerNamespace, "autoscaler-namespace", "", "namespace of the autoscaler's status (default: --namespace, and kube-system for a companion)")
	flags.StringVar(&o.server.TLS.CertFile, "tls-cert", "", "server certificate; any address but loopback needs all three --tls flags")
	flags.StringVar(&o.server.TLS.KeyFile, "tls-key", "", "key of the server certificate")
	flags.StringVar(&o.server.TLS.ClientCAFile, "tls-client-ca", "", "authority of the autoscaler's client certificate")
	o.backend = addBackendFlags(cmd)
	o.expander.add(flags)
	o.webhook = addWebhookFlags(flags)
	flags.StringVar(&o.metricsAddress, "metrics-address", "", "host:port on which to serve /metrics, /healthz and /readyz")
	flags.Float64Var(&o.tracePolling, "trace-polling", 1, "share of routine polling whose spans are exported, from 0 to 1; OTEL_EXPORTER_OTLP_ENDPOINT turns spans on")
	flags.BoolVar(&o.leaderElect, "leader-elect", true, "act only while holding the Lease")
	flags.DurationVar(&o.leaseDuration, "lease-duration", 15*time.Second, "how long a standby waits for a silent leader")
	level := addChoice(cmd, "log-level", "", "least level that is logged", logInfo, logDebug, logError)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx, stop := signal.NotifyContext(cmd.Context(), os.Interrupt, syscall.SIGTERM)
		defer stop()
		context.AfterFunc(ctx, stop) // A second signal ends the process at once.
		// A panic in a library's goroutine must not take scale-up down with it.
		utilruntime.ReallyCrash = false
		return o.run(ctx, newLogger(cmd.ErrOrStderr(), level.value))
	}
	return cmd
}

func (o *runOptions) run(ctx context.Context, log logr.Logger) error {
	collectSooner()
	if err := o.checkMode(); err != nil {
		return err
	}
	config, err := o.controlConfig(log)
	if err != nil {
		return err
	}
	steerer, stopSteerer, err := startSteerer(ctx, o.access, log)
	if err != nil {
		return err
	}
	defer stopSteerer()
	config.Steerer = steerer
	tracing, stopTracing := telemetry.StartTracing(ctx, telemetry.TracingConfig{Instance: config.Identity, PollingShare: o.tracePolling, Logger: log.WithName("tracing")})
	defer stopTracing()
	config.TracerProvider, o.backend.cache.TracerProvider = tracing, tracing
	cache, closeBackend, err := o.backend.open(ctx, o.access, log)
	if err != nil {
		return err
	}
	defer closeBackend()
	if config.Pools = cache; cache == nil && !o.isCompanion() {
		return errors.New(`the autoscaler's calls need a back end: pass --backend or --upstream-address, or --grpc-address "" for a companion`)
	}
	controller, err := control.New(config)
	if err != nil {
		return err
	}
	services, err := o.listen(ctx, cache, controller, log)
	if err != nil {
		return err
	}
	log.Info("Starting", "backend", o.backend.value, "companion", o.isCompanion())
	group, ctx := errgroup.WithContext(logr.NewContext(ctx, log))
	for _, serve := range services {
		group.Go(func() error { return serve(ctx) })
	}
	return controller.Run(ctx, group.Wait)
}

// service works until its context ends.
type service = func(context.Context) error

// listen opens every port before any work starts, so that a busy one changes nothing.
func (o *runOptions) listen(ctx context.Context, cache *pools.Cache, controller *control.Controller, log logr.Logger) ([]service, error) {
	var services []service
	if cache != nil {
		services = append(services, cache.Run)
	}
	if !o.isCompanion() {
		o.server.Pools, o.server.Policy, o.server.Observers, o.server.Logger = cache, controller.Policy(), controller.Observers(), log.WithName("grpc")
		server, err := externalgrpc.Listen(o.server)
		if err != nil {
			return nil, err
		}
		services = append(services, server.Serve)
	}
	expand, err := o.expander.listen(cache, controller.Policy(), controller.Observers(), log.WithName("expander"))
	if err != nil {
		return nil, err
	}
	if expand != nil {
		services = append(services, expand)
	}
	if o.metricsAddress != "" {
		serve, err := listenForMetrics(ctx, o.metricsAddress, controller.Metrics(), cache)
		if err != nil {
			return nil, err
		}
		services = append(services, serve)
	}
	serveWebhook, err := controller.ListenForWebhook(ctx)
	if serveWebhook != nil {
		services = append(services, serveWebhook)
	}
	return services, err
}

func (o *runOptions) isCompanion() bool { return o.server.Address == "" }

func (o *runOptions) checkMode() error {
	switch {
	case o.isCompanion() && o.server.TLS != externalgrpc.TLSFiles{}:
		return errors.New("the --tls flags have no use with an empty --grpc-address")
	case !o.isCompanion() && o.backend.cmd.Flag("upstream-address").Value.String() == o.server.Address:
		return errors.New("--upstream-address is Ebb's own address")
	case !(o.tracePolling >= 0 && o.tracePolling <= 1):
		return fmt.Errorf("--trace-polling is %v, and must be from 0 to 1", o.tracePolling)
	}
	return nil
}

func (o *runOptions) controlConfig(log logr.Logger) (config control.Config, err error) {
	config = control.Config{
		Namespace: o.access.namespace, AutoscalerNamespace: o.autoscalerNamespace,
		Companion: o.isCompanion(), SettingsFile: o.settingsFile, Logger: log,
	}
	if config.Companion && config.AutoscalerNamespace == "" {
		config.AutoscalerNamespace = metav1.NamespaceSystem
	}
	if o.leaderElect {
		if o.leaseDuration < time.Second {
			return config, fmt.Errorf("--lease-duration is %s, and must be at least 1s", o.leaseDuration)
		}
		config.LeaseDuration = o.leaseDuration
	}
	if config.Webhook, err = o.webhook.config(config.Namespace); err != nil {
		return config, err
	}
	host, err := os.Hostname()
	if err != nil {
		return config, fmt.Errorf("naming this process: %w", err)
	}
	config.Identity = host + "_" + strings.ToLower(rand.Text()[:6])
	if config.Client, err = o.access.client("run"); err != nil {
		return config, err
	}
	config.LeaseClient, err = o.access.client("lease")
	return config, err
}
