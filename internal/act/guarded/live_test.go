package guarded_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/ebb-autoscaler/ebb/internal/act/guarded"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestWhichChangesMakeANodeStale(t *testing.T) {
	const serving, starting, ending = 0, 1, 2
	build := func() *ct.Builder {
		b := &ct.Builder{}
		b.Node("n1")
		b.App("web", "1", "n1", "n1", "n1")
		b.Pods[starting].Status.Conditions, b.Pods[ending].DeletionTimestamp = nil, &metav1.Time{Time: ct.Now}
		return b
	}
	for name, test := range map[string]struct {
		change func(*ct.Builder)
		stale  string
	}{
		"an ending pod is gone":    {func(b *ct.Builder) { b.Pods = b.Pods[:ending] }, ""},
		"a pod has become Ready":   {func(b *ct.Builder) { b.Pods[starting].Status = b.Pods[serving].Status }, ""},
		"a pod has come":           {func(b *ct.Builder) { b.Pod("new", "1", "n1") }, "n1"},
		"a serving pod is gone":    {func(b *ct.Builder) { b.Pods = b.Pods[starting:] }, "n1"},
		"a pod is no longer Ready": {func(b *ct.Builder) { b.Pods[serving].Status = corev1.PodStatus{} }, "n1"},
		"a pod has been resized":   {func(b *ct.Builder) { b.Pods[serving].Generation++ }, "n1"},
	} {
		t.Run(name, func(t *testing.T) {
			live := build()
			test.change(live)
			client := fake.NewSimpleClientset(live.Nodes[0])
			for _, pod := range live.Pods {
				require.NoError(t, client.Tracker().Add(pod))
			}

			stale, err := (&guarded.Client{Kubernetes: client}).StaleNode(t.Context(), build().Cluster(), nil, "n1")

			require.NoError(t, err)
			assert.Equal(t, test.stale, stale)
		})
	}
}
