package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/ebb-autoscaler/ebb/internal/control/usage"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/dump"
)

func newSizesCommand(access *clusterAccess) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "sizes",
		Short: "Recommend CPU and memory requests from what containers use",
		Long: `Recommend a CPU and a memory request for each container, with the evidence.
Usage comes from Prometheus, or else from the history that a running Ebb keeps.`,
		Example: `  ebb sizes
  ebb sizes -f dump.json --prometheus http://localhost:9090 -o json`,
		Args: cobra.NoArgs,
	}
	from := &source{access: access, needs: workloadsOnly}
	from.addFlags(cmd)
	used, printer := addUsageFlags(cmd), addOutputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		view, err := from.view(cmd)
		if err != nil {
			return err
		}
		report, err := used.recommend(cmd, from, view.Input)
		if err != nil {
			return err
		}
		out := printer()
		out.Warnings = report.Warnings
		return out.Sizes(report)
	}
	return cmd
}

// usageFlags say where a command gets its usage.
type usageFlags struct {
	prometheus settings.Prometheus
}

func addUsageFlags(cmd *cobra.Command) *usageFlags {
	f, flags := &usageFlags{}, cmd.Flags()
	flags.StringVar(&f.prometheus.URL, "prometheus", "", "URL of a Prometheus that scrapes cAdvisor (default: the one in --config, or else the history that Ebb stores)")
	flags.StringVar((*string)(&f.prometheus.ClusterLabels), "prometheus-cluster-labels", "", "labels of this cluster's series on a server that holds several, such as cluster=prod")
	flags.StringVar(&f.prometheus.Tenant, "prometheus-tenant", "", "tenant to ask Prometheus for")
	flags.StringVar(&f.prometheus.TenantHeader, "prometheus-tenant-header", "", "header that carries the tenant (default: X-Scope-OrgID)")
	flags.StringVar(&f.prometheus.HeadersFile, "prometheus-headers-file", "", `file with more headers for Prometheus, a "Name: value" on each line`)
	flags.StringVar(&f.prometheus.BearerTokenFile, "prometheus-bearer-token-file", "", "file with a token for Prometheus")
	flags.StringVar(&f.prometheus.CAFile, "prometheus-ca-file", "", "authority of Prometheus's certificate")
	return f
}

// recommend sizes the cluster that a command has read, and prints the warnings.
func (f *usageFlags) recommend(cmd *cobra.Command, from *source, in decide.Input) (*sizing.Report, error) {
	report, err := f.recommendQuietly(cmd.Context(), cmd.Name(), from, in)
	if err == nil {
		warn(cmd, report.Warnings)
	}
	return report, err
}

func (f *usageFlags) recommendQuietly(ctx context.Context, purpose string, from *source, in decide.Input) (*sizing.Report, error) {
	used, warnings, err := f.read(ctx, purpose, from, in)
	if err != nil {
		return nil, err
	}
	report := sizing.Recommend(sizing.Input{Cluster: in.Cluster, Settings: in.Settings, Usage: used, Now: in.Now})
	if len(from.files) > 0 {
		warnings = append(warnings, dump.SizingWarnings(in.Cluster)...)
	}
	report.Warnings = append(warnings, report.Warnings...)
	return report, nil
}

// server never takes a URL or a path from the cluster or a dump. Whoever wrote
// those could have any file on this machine sent anywhere as a token.
func (f *usageFlags) server(from *source, s *settings.Settings) (settings.Prometheus, error) {
	server := f.prometheus
	if written := s.Sizing.Prometheus; server.URL == "" && from.config != "" {
		server = settings.Prometheus{
			URL:             written.URL,
			ClusterLabels:   cmp.Or(server.ClusterLabels, written.ClusterLabels),
			Tenant:          cmp.Or(server.Tenant, written.Tenant),
			TenantHeader:    cmp.Or(server.TenantHeader, written.TenantHeader),
			HeadersFile:     cmp.Or(server.HeadersFile, written.HeadersFile),
			BearerTokenFile: cmp.Or(server.BearerTokenFile, written.BearerTokenFile),
			CAFile:          cmp.Or(server.CAFile, written.CAFile),
		}
	}
	if server.URL == "" && server != (settings.Prometheus{}) {
		return server, errors.New("the other flags for Prometheus have no use without --prometheus")
	}
	return server, nil
}

// check finds the faults in the flags that show without asking Prometheus.
func (f *usageFlags) check(from *source, s *settings.Settings) error {
	server, err := f.server(from, s)
	if err == nil && server.URL != "" {
		_, err = usage.NewPrometheus(server, s.Sizing.StartupPeriod.Duration)
	}
	return err
}

func (f *usageFlags) read(ctx context.Context, purpose string, from *source, in decide.Input) (_ sizing.Usage, warnings []string, _ error) {
	server, err := f.server(from, in.Settings)
	if err != nil {
		return sizing.Usage{}, nil, err
	}
	history, source := usage.NewHistory(), noSource
	if len(from.files) == 0 {
		// Prometheus has no OOM kills, so the stored history is of use beside it too.
		switch stored, damage, err := storedUsage(ctx, purpose, from.access); {
		case err == nil:
			history, warnings, source = stored, damage, usage.FromStore
		case server.URL == "":
			return sizing.Usage{}, nil, err
		default:
			warnings = append(warnings, "earlier OOM kills are missing: "+err.Error())
		}
	}
	history.NotePods(in.Cluster, nil, in.Now)
	if server.URL != "" {
		source = usage.FromPrometheus
		prometheus, err := usage.NewPrometheus(server, in.Settings.Sizing.StartupPeriod.Duration)
		if err == nil {
			err = prometheus.Read(ctx, in.Cluster, history, in.Now)
		}
		if err != nil {
			return sizing.Usage{}, nil, err
		}
	}
	used := sizing.Usage{Source: source, Containers: history.Observed(in.Now)}
	if used.IsEmpty() {
		warnings = append(warnings, noUsage[source])
	}
	return used, warnings, nil
}

var noUsage = map[string]string{
	noSource:             "a dump holds no usage, so there is little to recommend: pass --prometheus",
	usage.FromStore:      "no Ebb has stored any usage yet: pass --prometheus, or run Ebb with the metrics API",
	usage.FromPrometheus: "Prometheus has no cAdvisor series for these pods, with the labels namespace, pod and container",
}

const noSource = "none"

func storedUsage(ctx context.Context, purpose string, access *clusterAccess) (*usage.History, []string, error) {
	client, err := access.client(purpose)
	if err != nil {
		return nil, nil, err
	}
	store := usage.Store{ConfigMaps: client.CoreV1().ConfigMaps(access.namespace)}
	return store.Load(ctx)
}
