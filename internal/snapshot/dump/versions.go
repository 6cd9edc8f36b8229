package dump

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	autoscalingv2 "k8s.io/api/autoscaling/v2"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

const (
	policyV1beta1 = "policy/v1beta1"
	autoscalingV1 = "autoscaling/v1"
)

// otherVersions lists, by kind, the API versions whose fields Ebb can read as today's.
var otherVersions = map[string][]string{
	"PodDisruptionBudget": {policyV1beta1},
	"PriorityClass":       {"scheduling.k8s.io/v1beta1"},
	"Deployment":          {"apps/v1beta2", "apps/v1beta1", "extensions/v1beta1"},
	"ReplicaSet":          {"apps/v1beta2", "extensions/v1beta1"},
	"StatefulSet":         {"apps/v1beta2", "apps/v1beta1"},
	"DaemonSet":           {"apps/v1beta2", "extensions/v1beta1"},
	"StorageClass":        {"storage.k8s.io/v1beta1"},
	"CSINode":             {"storage.k8s.io/v1beta1"},
	"CSIDriver":           {"storage.k8s.io/v1beta1"},
	"CSIStorageCapacity":  {"storage.k8s.io/v1beta1"},
	"VolumeAttachment":    {"storage.k8s.io/v1beta1"},
	"ResourceClaim":       {"resource.k8s.io/v1beta2"},
	"ResourceSlice":       {"resource.k8s.io/v1beta2"},
	"DeviceClass":         {"resource.k8s.io/v1beta2", "resource.k8s.io/v1beta1"},
	"DeviceTaintRule":     {"resource.k8s.io/v1beta2", "resource.k8s.io/v1alpha3"},

	"HorizontalPodAutoscaler": {"autoscaling/v2beta2", "autoscaling/v2beta1", autoscalingV1},
	"VerticalPodAutoscaler":   {"autoscaling.k8s.io/v1beta2"},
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
	budgetKind    = kindNamed("PodDisruptionBudget")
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

// upgrade gives an object of an older version the meaning that it had there.
func upgrade(object cluster.Object, apiVersion string, raw []byte) {
	if hpa, ok := object.(*autoscalingv2.HorizontalPodAutoscaler); ok && apiVersion == autoscalingV1 {
		upgradeHPA(hpa, raw)
	}
	budget, ok := object.(*policyv1.PodDisruptionBudget)
	if !ok || apiVersion != policyV1beta1 {
		return
	}
	// An empty selector chose no pods in v1beta1. In v1 it chooses all, and nil chooses none.
	if selector := budget.Spec.Selector; selector != nil && len(selector.MatchLabels)+len(selector.MatchExpressions) == 0 {
		budget.Spec.Selector = nil
	}
}
