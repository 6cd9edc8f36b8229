// Package connect works out how Ebb fits a cluster: its cloud, its autoscaler, and from those the chart's values
// and the least that the cloud must allow. It calls no API.
package connect

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/ebb-autoscaler/ebb/internal/decide/holds"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// Mode is the chart's.
type Mode string

// The modes. Auto is the companion, unless the cluster's autoscaler has been stopped to make way for the sidecar.
const (
	Auto      Mode = "auto"
	Companion Mode = "companion"
	Sidecar   Mode = "sidecar"
)

// Options are what the operator says, and the cluster cannot.
type Options struct {
	Mode      Mode
	Namespace string
	// Image is a repository, with or without a tag or a digest. It may be empty.
	Image string
	// Identity is an IAM role's ARN, an Azure client ID or a Google service account. It may be empty.
	Identity string
	// ClusterName, ResourceGroup and Location are the cloud's names, where the cluster does not show them.
	ClusterName, ResourceGroup, Location string
	// KubeconfigCluster and KubeconfigContext are the names in the kubeconfig, which the clouds' tools make from their own.
	KubeconfigCluster, KubeconfigContext string
	// Kubeconfig is that file's path, unless it is the usual one.
	Kubeconfig string
	// HasSetUpProvisioner is true if an earlier run's Terraform was to. Without that the next apply would end its machines.
	HasSetUpProvisioner bool
	Now                 time.Time
}

// Setup is how Ebb is to run in a cluster.
type Setup struct {
	// Choices say what was found and chosen, and why.
	Choices []Choice
	// Warnings are what the operator has to see to.
	Warnings []string

	options    Options
	values     values
	cloud      cloud
	autoscaler autoscaler
}

// Choice is one line of the account that a [Setup] gives of itself.
type Choice struct{ Topic, Text string }

// Choose returns the set-up for a cluster, in dry run.
func Choose(c *cluster.Cluster, options Options) (*Setup, error) {
	if len(c.Nodes) == 0 {
		return nil, errors.New("the cluster has no nodes, so its cloud cannot be told")
	}
	for _, pod := range c.Pods {
		if holds.IsEbb(pod) && cluster.IsActive(pod) {
			return nil, fmt.Errorf("pod %s runs Ebb already: see how with `ebb status`, or uninstall it first", cluster.NameOf(pod))
		}
	}
	s := &Setup{options: options, autoscaler: findAutoscaler(c, options)}
	var err error
	if s.cloud, err = findCloud(c, s.autoscaler, options); err != nil {
		return nil, err
	}
	if s.values.Image, err = parseImage(options.Image); err != nil {
		return nil, err
	}
	s.values.Settings.DryRun = true
	s.choose("Cloud", s.cloud.String())
	s.choose("Autoscaler", s.autoscaler.String())
	s.chooseBackend()
	if err := s.chooseMode(); err != nil {
		return nil, err
	}
	s.copyProfile()
	s.fitOtherAutoscalers(c)
	if lack := s.cloud.identityLack(c, options.Identity); lack != "" && s.HasBackend() {
		s.warn("%s", lack)
	}
	return s, nil
}

func (s *Setup) choose(topic, text string) { s.Choices = append(s.Choices, Choice{topic, text}) }

func (s *Setup) warn(format string, args ...any) {
	s.Warnings = append(s.Warnings, fmt.Sprintf(format, args...))
}

// HasBackend reports whether Ebb is to call the cloud, and so needs a policy there.
func (s *Setup) HasBackend() bool { return s.values.Backend.Name != noBackend }

func (s *Setup) chooseBackend() {
	if lack := s.cloud.configure(&s.values, s.autoscaler.flags, s.options.Identity); lack != "" {
		s.values.Backend = backend{Name: noBackend}
		s.choose("Back end", "none, so Ebb needs no credentials and lowers no minimum. "+lack)
		return
	}
	s.choose("Back end", s.values.Backend.Name+", so that Ebb can lower the minimum of a pool that has a spare node.")
}

// AllowNodeDeletion lets Ebb delete the emptied machines of fixed-size pools, in the settings and in the policy.
func (s *Setup) AllowNodeDeletion(allowed bool) {
	if s.values.Settings.DeleteFixedPoolNodes = allowed; allowed {
		s.choose("Fixed pools", "Ebb may delete their emptied machines, once the dry run ends. Nothing grows such a pool again.")
	} else {
		s.choose("Fixed pools", "Ebb deletes none of their machines.")
	}
}

func (s *Setup) chooseMode() error {
	a := s.autoscaler
	s.values.Mode = Companion
	wantsSidecar := s.options.Mode == Sidecar || s.options.Mode == Auto && a.isStopped
	losses := s.sidecarLosses()
	switch {
	case a.kind != selfRun && wantsSidecar && a.kind != noAutoscaler:
		return fmt.Errorf("a sidecar would add a second autoscaler to %s", a)
	case a.kind != selfRun && wantsSidecar:
		return errors.New("there is no Cluster Autoscaler whose node groups and flags a sidecar could take over: install the chart by hand for that")
	case a.kind != selfRun:
		s.choose("Mode", "companion, which brings no autoscaler of its own.")
	case wantsSidecar && len(losses) == 0:
		s.takeOver()
		s.choose("Mode", "sidecar, with the same release and flags. It takes the place of "+a.name+", and scales the cluster also in dry run.")
	case len(losses) > 0:
		s.choose("Mode", "companion, because a sidecar would lose something: "+strings.Join(losses, "; ")+".")
	case len(a.flags.All("nodes")) > 0:
		s.choose("Mode", "companion, which leaves the autoscaler as it is. That takes its minimums from --nodes, so only --mode sidecar could go below them.")
	default:
		s.choose("Mode", "companion, which leaves the autoscaler as it is. A sidecar would lose nothing here: --mode sidecar.")
	}
	if s.values.Mode == Companion && a.kind == selfRun {
		s.followStatus()
	}
	return nil
}

// CheckInstall says why the set-up cannot be installed as the cluster stands, or returns nil.
func (s *Setup) CheckInstall() error {
	switch a := s.autoscaler; {
	case s.values.Image == (image{}):
		return errors.New("no image of Ebb is published yet: build one, as docs/guides/releases.md shows, and name it with --image")
	case s.values.Mode == Sidecar && !a.isStopped:
		return fmt.Errorf("a sidecar would be a second autoscaler beside %s. Grant the policy, stop that one, and run this again:\n%s",
			a.name, text.Kubectl("-n", a.namespace, "scale", "deployment", a.deployment, "--replicas=0"))
	}
	return nil
}

// fitOtherAutoscalers is for a cluster whose node groups no Cluster Autoscaler resizes.
func (s *Setup) fitOtherAutoscalers(c *cluster.Cluster) {
	switch s.autoscaler.kind {
	case selfRun, cloudRun:
		return
	case karpenter:
		if s.values.Settings.Replacement.Enabled = s.setsUpProvisioner() || slices.ContainsFunc(c.NodePools, (*cluster.NodePool).LeavesUnderusedNodes); !s.values.Settings.Replacement.Enabled {
			s.warn("Karpenter consolidates every NodePool itself, so Ebb leaves them alone. For one that it should work on, set WhenEmpty, and replacement.enabled in the settings")
		}
	case noAutoscaler:
		if s.values.Settings.Replacement.Enabled = s.setsUpProvisioner(); s.setsUpProvisioner() {
			s.choose("Provisioner", s.cloud.module().provisioner)
		}
	}
	// EKS tags every managed group for the autoscaler, whether there is one or not.
	if s.values.Backend.AWS != nil {
		for _, name := range managedNodeGroups(c) {
			s.values.Settings.Pools = append(s.values.Settings.Pools, poolSettings{Name: name, Fixed: true})
		}
	}
}

func (s *Setup) setsUpProvisioner() bool {
	isOwn := s.autoscaler.kind == karpenter && s.options.HasSetUpProvisioner
	return isOwn || s.autoscaler.kind == noAutoscaler && s.HasBackend() && s.cloud.module().provisioner != ""
}
