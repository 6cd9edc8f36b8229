package dump

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

const autoscalingV1 = "autoscaling/v1"

// otherVersions lists, by kind, the other API versions that a supported cluster may serve and whose fields Ebb can read.
var otherVersions = map[string][]string{
	"ResourceClaim":   {"resource.k8s.io/v1beta2"},
	"ResourceSlice":   {"resource.k8s.io/v1beta2"},
	"DeviceClass":     {"resource.k8s.io/v1beta2", "resource.k8s.io/v1beta1"},
	"DeviceTaintRule": {"resource.k8s.io/v1beta2", "resource.k8s.io/v1alpha3"},

	"HorizontalPodAutoscaler": {autoscalingV1},
	"VerticalPodAutoscaler":   {"autoscaling.k8s.io/v1beta2"},
	"NodePool":                {"karpenter.sh/v1beta1"},
	"NodeMetrics":             {"metrics.k8s.io/v1"},
	"PodMetrics":              {"metrics.k8s.io/v1"},
}

var kindName = regexp.MustCompile(`^[A-Za-z0-9-]+$`)

// kindOf returns the entry of [cluster.AllKinds] for a type, or nil if Ebb has no
// use for it. A version that Ebb cannot read is an error, because a plan that
// lacks the object could be wrong.
func kindOf(t objectType) (*cluster.Kind, error) {
	kind := kindNamed(t.kind)
	if kind == nil && !kindName.MatchString(t.kind) {
		return nil, fmt.Errorf("%.60q cannot be a kind, which has only ASCII letters, digits and dashes", t.kind)
	}
	if kind == nil || slices.Contains(otherVersions[t.kind], t.apiVersion) {
		return kind, nil
	}
	version, err := schema.ParseGroupVersion(t.apiVersion)
	switch {
	case err == nil && version == kind.GroupVersion():
		return kind, nil
	case err == nil && version.Group != kind.Group && isCustomGroup(version.Group):
		return nil, nil
	}
	return nil, fmt.Errorf("cannot read a %s of version %.60q; fetch it as %s", t.kind, t.apiVersion, kind.GroupVersion())
}

// isCustomGroup relies on the API server's rule that a custom resource's group has a dot.
func isCustomGroup(group string) bool { return strings.Contains(group, ".") }

var (
	nodeKind      = kindNamed("Node")
	podKind       = kindNamed("Pod")
	namespaceKind = kindNamed("Namespace")
	pdbKind       = kindNamed("PodDisruptionBudget")
)

func kindNamed(name string) *cluster.Kind {
	return findKind(func(k *cluster.Kind) bool { return k.Kind == name })
}

// kindSpelled finds a kind as kubectl would: in any case, singular or plural.
// Where kinds share a plural, as pods and their metrics do, the first in the table has it.
func kindSpelled(name string) *cluster.Kind {
	return findKind(func(k *cluster.Kind) bool {
		return strings.EqualFold(name, k.Kind) || strings.EqualFold(name, k.Resource)
	})
}

// properKind mends the spelling of a kind that Ebb reads, or of its list. As an unknown kind it would be dropped.
func properKind(name string) string {
	name = strings.TrimSpace(name)
	if kind := kindSpelled(name); kind != nil {
		return kind.Kind
	}
	item, isList := strings.CutSuffix(strings.ToLower(name), "list")
	if isList && item == "" {
		return listSuffix
	}
	if kind := kindSpelled(item); isList && kind != nil {
		return kind.Kind + listSuffix
	}
	return name
}

func findKind(matches func(*cluster.Kind) bool) *cluster.Kind {
	for i := range cluster.AllKinds {
		if matches(&cluster.AllKinds[i]) {
			return &cluster.AllKinds[i]
		}
	}
	return nil
}
