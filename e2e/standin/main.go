// Command standin plays the Cluster Autoscaler where the real one is not at
// hand. It makes the autoscaler's gRPC calls in the autoscaler's order, adds
// nodes for unschedulable pods, and deletes empty nodes on the autoscaler's
// conditions. Its flags have the autoscaler's names and, but for --address, its
// defaults. It ignores the autoscaler's others, and shares no code with Ebb but
// the wire types.
//
// It leaves out:
//   - draining: it removes only nodes that are already empty;
//   - every scheduling rule but resources, node affinity and taints;
//   - every expander but grpc: without it, the first group that fits a pod grows;
//   - group back-off, unregistered and failed machines, and DecreaseTargetSize;
//   - GPU thresholds, the separate timer for unready nodes, and core and memory floors;
//   - DeletionCandidate taints, events, metrics and leader election;
//   - deleting in the background: a loop waits for its deletions.
package main

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"os"
	"os/signal"
	"syscall"
	"time"

	flag "github.com/spf13/pflag"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/yaml"

	"github.com/ebb-autoscaler/ebb/externalgrpc/protos"
)

// defaultCallTimeout is the autoscaler's.
const defaultCallTimeout = 5 * time.Second

type options struct {
	kubeconfig   string
	cloudConfig  string
	namespace    string
	address      string
	scanInterval time.Duration
	newPodDelay  time.Duration
	// deleteDelay separates the taint on a node from the last check that it is empty.
	deleteDelay time.Duration
	limits      groupLimits
	cooldown    cooldown
	expansion   expanderOptions
}

func parseFlags() options {
	var o options
	flag.StringVar(&o.kubeconfig, "kubeconfig", "", "path of the kubeconfig")
	flag.StringVar(&o.cloudConfig, "cloud-config", "", "path of a YAML file with the provider's address")
	flag.StringVar(&o.namespace, "namespace", "kube-system", "namespace of the status ConfigMap")
	flag.StringVar(&o.address, "address", "127.0.0.1:0", "where to answer the liveness probe")
	flag.DurationVar(&o.scanInterval, "scan-interval", 10*time.Second, "time between loops")
	flag.DurationVar(&o.newPodDelay, "new-pod-scale-up-delay", 0, "age below which a pod causes no scale-up")
	flag.DurationVar(&o.deleteDelay, "node-delete-delay-after-taint", 5*time.Second, "time from tainting a node to deleting it")
	flag.DurationVar(&o.limits.unneededTime, "scale-down-unneeded-time", 10*time.Minute, "time for which a node must be unneeded")
	flag.Float64Var(&o.limits.threshold, "scale-down-utilization-threshold", 0.5, "share requested above which a node stays")
	flag.BoolVar(&o.limits.ignoreDaemons, "ignore-daemonsets-utilization", false, "leave DaemonSet pods out of that share")
	flag.DurationVar(&o.cooldown.afterAdd, "scale-down-delay-after-add", 10*time.Minute, "pause in deletions after a scale-up")
	flag.DurationVar(&o.cooldown.afterFailure, "scale-down-delay-after-failure", 3*time.Minute, "pause in deletions after one fails")
	flag.StringVar(&o.expansion.name, "expander", "", "grpc, to ask an expander which group grows")
	flag.StringVar(&o.expansion.url, "grpc-expander-url", "", "host:port of that expander")
	flag.StringVar(&o.expansion.certFile, "grpc-expander-cert", "", "path of the certificate that verifies it")
	flag.CommandLine.ParseErrorsAllowlist.UnknownFlags = true
	flag.Parse()
	return o
}

func main() {
	if err := run(parseFlags()); err != nil {
		slog.Error("The stand-in cannot run", "error", err)
		os.Exit(1)
	}
}

func run(o options) error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	config, err := clientcmd.BuildConfigFromFlags("", o.kubeconfig)
	if err != nil {
		return err
	}
	config.QPS = -1 // No client-side limit.
	client, err := kubernetes.NewForConfig(config)
	if err != nil {
		return err
	}
	expander, err := o.expansion.dial()
	if err != nil {
		return err
	}
	conn, err := dialProvider(o.cloudConfig)
	if err != nil {
		return err
	}
	if err := serveHealth(ctx, o.address); err != nil {
		return err
	}
	slog.Info("This is a stand-in, not the Cluster Autoscaler")
	a := newAutoscaler(o, client, protos.NewCloudProviderClient(conn))
	a.expander = expander
	return errors.Join(a.run(ctx), conn.Close())
}

// serveHealth passes the autoscaler's liveness probe for as long as the process runs.
func serveHealth(ctx context.Context, address string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET /health-check", func(http.ResponseWriter, *http.Request) {})
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute}
	go server.Serve(listener) //nolint:errcheck // A failure shows in the probe.
	return nil
}

func dialProvider(cloudConfig string) (*grpc.ClientConn, error) {
	text, err := os.ReadFile(cloudConfig)
	if err != nil {
		return nil, err
	}
	config := struct {
		Address string          `json:"address"`
		Timeout metav1.Duration `json:"grpc_timeout"`
	}{Timeout: metav1.Duration{Duration: defaultCallTimeout}}
	if err := yaml.UnmarshalStrict(text, &config); err != nil {
		return nil, fmt.Errorf("reading %s: %w", cloudConfig, err)
	}
	return grpc.NewClient(config.Address, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithUnaryInterceptor(withDeadline(config.Timeout.Duration)))
}

func withDeadline(timeout time.Duration) grpc.UnaryClientInterceptor {
	return func(ctx context.Context, method string, request, reply any, conn *grpc.ClientConn, invoke grpc.UnaryInvoker, opts ...grpc.CallOption) error {
		ctx, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		if err := invoke(ctx, method, request, reply, conn, opts...); err != nil {
			return fmt.Errorf("%s: %w", method, err)
		}
		return nil
	}
}
