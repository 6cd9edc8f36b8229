//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/e2e/clone"
	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/dump"
)

const mixedDump = "testdata/mixed.yaml"

func TestTheRigPlaysKubeletsAcrossARestart(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Pool{Name: "general", Size: 2})
	slow := rig.App{Name: "slow", Annotations: map[string]string{rig.StartDelay: "1h", rig.StopDelay: "1h"}}
	c.deploy(slow, spare)
	c.deploy(stuckWeb, spare)
	require.NoError(t, c.APIServer.Stop())
	require.NoError(t, c.APIServer.Start())
	require.NoError(t, c.WaitForAPIServer(t.Context()))

	c.evict(corev1.NamespaceDefault, "slow-0")
	c.evict(corev1.NamespaceDefault, "web-0")

	c.waitForPodStates("slow Pending", "slow Running Ready ending", "web Running")
	c.unstick()
	c.waitForPodStates("slow Pending", "slow Running Ready ending", "web Running Ready")
	assert.Len(t, c.audit().By(rig.UserTest).Evictions(), 2)
}

func TestControllersAdoptAClonedDump(t *testing.T) {
	t.Parallel()
	objects, err := dump.Read([]string{mixedDump}, nil)
	require.NoError(t, err)
	c := adoptRig(t, rig.StartAPIServer)
	require.NoError(t, clone.Into(t.Context(), c.Rig, objects))
	c.watch()

	var want []string
	for _, pod := range objects.Pods {
		if cluster.IsActive(pod) {
			want = append(want, pod.Name+" on "+pod.Spec.NodeName)
		}
	}
	var got, states []string
	for _, pod := range c.allPods() {
		got, states = append(got, pod.Name+" on "+pod.Spec.NodeName), append(states, stateOf(pod))
	}
	assert.ElementsMatch(t, want, got)

	for _, name := range []string{"web-5d9c-a", "db-0", "import-x", "orphan-7f6b-a"} {
		c.evict("shop", name)
	}
	c.waitForPodStates(states...)
	assert.Empty(t, c.history.Subjects(rig.PodUnschedulable))
}

func (c *testCluster) evict(namespace, name string) {
	c.t.Helper()
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	require.NoError(c.t, c.Client.CoreV1().Pods(namespace).EvictV1(c.t.Context(), eviction))
}

func (c *testCluster) allPods() []*corev1.Pod {
	c.t.Helper()
	list, err := c.Client.CoreV1().Pods(metav1.NamespaceAll).List(c.t.Context(), metav1.ListOptions{})
	require.NoError(c.t, err)
	pods := make([]*corev1.Pod, len(list.Items))
	for i := range list.Items {
		pods[i] = &list.Items[i]
	}
	return pods
}

// waitForPodStates waits until the cluster's pods are exactly these, by [stateOf].
func (c *testCluster) waitForPodStates(want ...string) {
	c.t.Helper()
	slices.Sort(want)
	c.waitFor(fmt.Sprintf("pods %q", want), func(context.Context) error {
		var got []string
		for _, pod := range c.allPods() {
			got = append(got, stateOf(pod))
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			return fmt.Errorf("%q", got)
		}
		return nil
	})
}

func stateOf(pod *corev1.Pod) string {
	state := pod.Labels["app"] + " " + string(pod.Status.Phase)
	if cluster.IsPodReady(pod) {
		state += " Ready"
	}
	if pod.DeletionTimestamp != nil {
		state += " ending"
	}
	return state
}
