//go:build e2e

package e2e

import (
	"context"
	"sync"
	"sync/atomic"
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

// An API server keeps to one connection, and so to one replica. Here each replica is sure to be asked.
func TestSteeringGivesATicketToOneOfManyReplicas(t *testing.T) {
	t.Parallel()
	c := adoptRig(t, rig.StartAPIServer)
	template := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace:       corev1.NamespaceDefault,
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "ReplicaSet", Name: "web", Controller: new(true)}},
	}}
	owner, _ := cluster.ControllerOf(template)
	ticket := state.Ticket{Owner: owner, To: fuller, Expires: time.Now().Add(time.Hour)}
	_, err := state.Store{Client: c.Client, Namespace: rig.Namespace}.Update(t.Context(), func(s *state.State) { s.Steering.Offer(ticket) })
	require.NoError(t, err)

	var gated atomic.Int32
	var replicas sync.WaitGroup
	for range 8 {
		replicas.Go(func() {
			pod := template.DeepCopy()
			if err := steering.New(c.Client, rig.Namespace, logr.Discard()).Admit(t.Context(), pod, &state.Steering{Tickets: []state.Ticket{ticket}}); err != nil {
				t.Log(err) // A replica that runs out of time admits its pod with no gate.
			}
			if hasGate(pod) {
				gated.Add(1)
			}
		})
	}
	replicas.Wait()

	assert.EqualValues(t, 1, gated.Load())
	assert.True(t, c.ticket().IsTaken())
}
