package guarded_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/ebb-autoscaler/ebb/internal/act/guarded"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestOnlyAChangeThatMattersStopsAnEvictionOrAWrite(t *testing.T) {
	for name, test := range map[string]struct {
		change            func(*corev1.Node)
		evicts, isWritten bool
	}{
		"another tool's annotation": {func(n *corev1.Node) { n.Annotations["example.com/tick"] = "2" }, true, true},
		"another tool's label":      {func(n *corev1.Node) { n.Labels["tick"] = "2" }, true, true},
		"a heartbeat":               {func(n *corev1.Node) { n.Status.Conditions[0].LastHeartbeatTime.Time = ct.Now }, true, true},
		"a label that is selected":  {func(n *corev1.Node) { delete(n.Labels, "disk") }, false, true},
		"a label that repels":       {func(n *corev1.Node) { n.Labels["rack"] = "2" }, false, true},
		"a marker":                  {func(n *corev1.Node) { n.Labels["ebb.dev/removal-disabled"] = "true" }, false, false},
		"a reboot":                  {func(n *corev1.Node) { n.Annotations["weave.works/kured-reboot-in-progress"] = "now" }, false, false},
		"a cordon":                  {func(n *corev1.Node) { n.Spec.Unschedulable = true }, false, false},
		"not Ready":                 {func(n *corev1.Node) { n.Status.Conditions = nil }, false, false},
		"less room":                 {func(n *corev1.Node) { delete(n.Status.Allocatable, corev1.ResourceCPU) }, false, false},
		"another of its name":       {func(n *corev1.Node) { n.UID = "new" }, false, false},
	} {
		t.Run(name, func(t *testing.T) {
			b := &ct.Builder{}
			seen, pod := b.Node("n2"), b.Pod("web", "1", "n1")
			seen.ResourceVersion, seen.Labels["disk"], pod.Spec.NodeSelector = "1", "ssd", map[string]string{"disk": "ssd"}
			b.Pod("loner", "1", "n3").Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{
				RequiredDuringSchedulingIgnoredDuringExecution: []corev1.PodAffinityTerm{{TopologyKey: "rack"}},
			}}
			live := seen.DeepCopy()
			live.ResourceVersion = "2"
			test.change(live)
			// The fake client has no versions of its own.
			client := fake.NewSimpleClientset(live)
			client.PrependReactor("patch", "nodes", func(action clienttesting.Action) (bool, runtime.Object, error) {
				isStale := strings.Contains(string(action.(clienttesting.PatchAction).GetPatch()), `"resourceVersion":"1"`)
				return isStale, nil, apierrors.NewConflict(corev1.Resource("nodes"), "n2", assert.AnError)
			})
			guard := &guarded.Client{Kubernetes: client, Cache: guarded.Uncached{}}

			stale, err := guard.StaleNode(t.Context(), b.Cluster(), pod, "n2")
			require.NoError(t, err)
			assert.Equal(t, test.evicts, stale == "")

			_, err = guard.PatchNode(t.Context(), seen, func(n *corev1.Node) { n.Labels["written"] = "true" })
			assert.Equal(t, test.isWritten, err == nil)
			assert.Equal(t, !test.isWritten, apierrors.IsConflict(err))
		})
	}
}
