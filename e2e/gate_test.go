//go:build e2e

package e2e

import (
	"context"
	"sync"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/internal/act/steering"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

func TestSteeringHasManyWaysToTakeTheGateOff(t *testing.T) {
	t.Parallel()
	c := newSteeringCluster(t)
	pods := c.Client.CoreV1().Pods(corev1.NamespaceDefault)

	// With its watch held, the leader hears of no pod until it stops.
	watch := c.proxy.Hang(func(call rig.Call) bool { return call.Agent == rig.AgentSteering && call.Verb == "watch" })
	leader := c.startEbbWith(rig.EbbOptions{Settings: c.settings(noDrains), Flags: []string{c.proxy.Flag()}})
	c.waitForCount("watches", 1, func(context.Context) (int, error) { return watch.Hits(), nil })
	c.waitForEvents("is now the one that acts", 1)

	c.subtest("a standby", func(t *testing.T, c *testCluster) {
		standby := c.startEbbWith(rig.EbbOptions{User: rig.UserSecondEbb, Settings: c.settings(noDrains)})
		theirs := corev1.PodSchedulingGate{Name: "example.com/queue"}
		c.leaveGatedPod("queued", theirs)

		c.waitForGatedPods(0)

		pod, err := pods.Get(t.Context(), "queued", metav1.GetOptions{})
		require.NoError(t, err)
		assert.Equal(t, []corev1.PodSchedulingGate{theirs}, pod.Spec.SchedulingGates)
		assert.Empty(t, c.audit().By(rig.UserEbb).WritesTo("pods"))
		require.NoError(t, standby.Kill())
	})
	c.subtest("SIGTERM", func(t *testing.T, c *testCluster) {
		c.leaveGatedPod("unseen")

		require.NoError(t, leader.Stop())

		assert.Empty(t, c.gatedPods())
	})
	c.subtest("the manual's patch", func(t *testing.T, c *testCluster) {
		c.leaveGatedPod("by-hand")
		patch := `{"spec":{"schedulingGates":[{"$patch":"delete","name":"steering.ebb.dev/kube-system"}]}}`

		_, err := pods.Patch(t.Context(), "by-hand", types.StrategicMergePatchType, []byte(patch), metav1.PatchOptions{})

		require.NoError(t, err)
		assert.Empty(t, c.gatedPods())
	})
	c.subtest("ebb disconnect", func(t *testing.T, c *testCluster) {
		c.leaveGatedPod("left")

		output, err := c.RunEbb(t.Context(), "disconnect", "--yes", "--kubeconfig="+c.Kubeconfig(rig.UserTest))

		require.NoError(t, err)
		assert.Contains(t, output, "Pods to take the scheduling gate off: default/left")
		assert.Empty(t, c.gatedPods())
	})
}

// An API server keeps to one connection, and so to one replica. Here each replica is sure to gate a pod.
func TestSteeringGivesATicketToOnePodAmongManyReplicas(t *testing.T) {
	t.Parallel()
	c := adoptRig(t, rig.StartAPIServer)
	template := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: corev1.NamespaceDefault, GenerateName: "web-",
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web", UID: "web", Controller: new(true)}},
		},
		Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "none"}}},
	}
	owner, _ := cluster.ControllerOf(template)
	ticket := state.Ticket{Replaces: "old", Owner: owner, To: fuller, Expires: time.Now().Add(time.Hour)}
	_, err := state.Store{Client: c.Client, Namespace: rig.Namespace}.Update(t.Context(), func(s *state.State) { s.Steering.Offer(ticket) })
	require.NoError(t, err)

	var replicas sync.WaitGroup
	t.Cleanup(replicas.Wait)
	var admitted []*corev1.Pod
	for range 4 {
		replica, pod := steering.New(c.Client, rig.Namespace, logr.Discard()), template.DeepCopy()
		replicas.Go(func() { replica.Run(t.Context()) })
		<-replica.Swept()
		c.waitFor("a replica to gate its pod", func(ctx context.Context) error {
			return replica.Admit(ctx, pod, &state.Steering{Tickets: []state.Ticket{ticket}})
		})
		require.True(t, hasGate(pod))
		admitted = append(admitted, pod)
	}
	pods := c.Client.CoreV1().Pods(corev1.NamespaceDefault)
	for _, pod := range admitted {
		_, err := pods.Create(t.Context(), pod, metav1.CreateOptions{})
		require.NoError(t, err)
	}
	c.waitForGatedPods(0)

	nominated, err := pods.List(t.Context(), metav1.ListOptions{FieldSelector: "status.nominatedNodeName=" + fuller})
	require.NoError(t, err)
	require.Len(t, nominated.Items, 1)
	assert.Equal(t, nominated.Items[0].UID, c.ticket().Holder)
}
