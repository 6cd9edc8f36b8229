package rig

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/yaml"

	"github.com/ebb-autoscaler/ebb/internal/testing/manifest"
)

const statusConfigMap = "cluster-autoscaler-status"

// AutoscalerOptions set the autoscaler's timers and expander. Its other flags and its rights are the chart's.
type AutoscalerOptions struct {
	// ScanInterval defaults to 1s.
	ScanInterval time.Duration
	// UnneededTime defaults to 2s.
	UnneededTime time.Duration
	// DelayAfterAdd defaults to 2s.
	DelayAfterAdd time.Duration
	// NewPodDelay is how old a pod must be to cause a scale-up.
	NewPodDelay time.Duration
	// Flags come last, so they override the others.
	Flags []string
	// Expander is optional.
	Expander Expander
	// Installed is a release that helm has installed. The autoscaler then shares Ebb's account, and holds a Lease.
	Installed manifest.Manifest
}

// Expander says where a gRPC expander listens, and who signed its certificate.
type Expander struct {
	Address, CAFile string
}

// Autoscaler is the real Cluster Autoscaler or its stand-in.
type Autoscaler struct {
	*Process

	rig       *Rig
	namespace string
}

// StartAutoscaler starts an autoscaler whose cloud provider is at the given
// address, and waits for its first loop.
func (r *Rig) StartAutoscaler(ctx context.Context, provider string, options AutoscalerOptions) (*Autoscaler, error) {
	const cloudConfig = "cloud-config.yaml"
	if err := r.write(cloudConfig, fmt.Appendf(nil, "address: %q\n", provider)); err != nil {
		return nil, err
	}
	run, err := r.installAutoscaler(ctx, options.Installed)
	if err != nil {
		return nil, err
	}
	run.redirect("--cloud-config", r.path(cloudConfig))
	flags := slices.Concat(run.args, []string{
		"--kubeconfig=" + r.Kubeconfig(UserAutoscaler),
		"--scan-interval=" + cmp.Or(options.ScanInterval, time.Second).String(),
		"--scale-down-unneeded-time=" + cmp.Or(options.UnneededTime, 2*time.Second).String(),
		"--new-pod-scale-up-delay=" + options.NewPodDelay.String(),
		"--scale-down-delay-after-add=" + cmp.Or(options.DelayAfterAdd, 2*time.Second).String(),
		"--scale-down-delay-after-failure=2s",
		"--node-delete-delay-after-taint=1s",
		"--address=" + loopback + ":0",
	})
	if expander := options.Expander; expander != (Expander{}) {
		flags = append(flags, "--expander=grpc", "--grpc-expander-url="+expander.Address, "--grpc-expander-cert="+expander.CAFile)
	}
	if r.binaries.AutoscalerKind == RealAutoscaler {
		flags = append(flags,
			// It exits when it loses its Lease, as it would in the tests that stop the API server.
			fmt.Sprint("--leader-elect=", options.Installed != nil),
			// The default from 1.34. With it the autoscaler cordons a node that it deletes, and uncordons it if that fails.
			"--cordon-node-before-terminating=true",
			"--unremovable-node-recheck-timeout=1s",
			"--kube-client-qps=200",
			"--kube-client-burst=400",
			"--v=2",
		)
	}
	process, err := r.launch("autoscaler", r.binaries.Autoscaler, append(flags, options.Flags...)...)
	if err != nil {
		return nil, err
	}
	autoscaler := &Autoscaler{Process: process, rig: r, namespace: run.account.namespace}
	return autoscaler, autoscaler.WaitForLoops(ctx, 1)
}

func (r *Rig) installAutoscaler(ctx context.Context, installed manifest.Manifest) (program, error) {
	const container = "cluster-autoscaler"
	if installed != nil {
		run, err := programIn(installed, container)
		if err != nil {
			return program{}, err
		}
		return run, r.signIn(ctx, UserAutoscaler, run.account)
	}
	release, err := SidecarRelease.In(Namespace)
	if err == nil {
		err = r.admitAutoscaler(ctx, release)
	}
	if err != nil {
		return program{}, err
	}
	return programIn(release, container)
}

// vouchForAutoscaler publishes a status with no time, which never grows old. Ebb starts no drain without one.
func (r *Rig) vouchForAutoscaler(ctx context.Context) error {
	status := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: statusConfigMap}, Data: map[string]string{"status": "autoscalerStatus: Initializing"}}
	if _, err := r.Client.CoreV1().ConfigMaps(Namespace).Create(ctx, status, metav1.CreateOptions{}); !apierrors.IsAlreadyExists(err) {
		return err
	}
	return nil
}

// WaitForLoops waits until the autoscaler has finished that many more loops.
// It lets a test show that something does not happen, on a machine of any speed.
func (a *Autoscaler) WaitForLoops(ctx context.Context, count int) error {
	seen := sets.New[string]()
	return a.rig.WaitFor(ctx, fmt.Sprintf("%d of the autoscaler's loops", count), func(ctx context.Context) error {
		stamp, err := a.lastLoop(ctx)
		if err != nil {
			return err
		}
		// The first stamp is of a loop that had already ended.
		if ended := seen.Insert(stamp).Len() - 1; ended < count {
			return fmt.Errorf("%d have ended", ended)
		}
		return nil
	})
}

// lastLoop returns a stamp that changes with each loop.
func (a *Autoscaler) lastLoop(ctx context.Context) (string, error) {
	configMap, err := a.rig.Client.CoreV1().ConfigMaps(a.namespace).Get(ctx, statusConfigMap, metav1.GetOptions{})
	if err != nil {
		return "", err
	}
	var status struct {
		Time  string `json:"time"`
		State string `json:"autoscalerStatus"`
	}
	if err := yaml.Unmarshal([]byte(configMap.Data["status"]), &status); err != nil {
		return "", err
	}
	if status.State != "Running" {
		return "", fmt.Errorf("its status is %q", status.State)
	}
	return status.Time, nil
}
