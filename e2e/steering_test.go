//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

func TestSteeringSendsReplacementsToTheirPlannedNodes(t *testing.T) {
	t.Parallel()
	c := newSteeringCluster(t)
	c.without, c.mayBeDenied = []string{"advice", "sizing"}, isForAdvice
	solo, pair := rig.App{Name: "solo", MilliCPU: 700}, rig.App{Name: "pair", MilliCPU: 500}
	c.deploy(solo, spare)
	c.deploy(pair, spare, emptier)
	c.startSteering(noDrains)
	require.NoError(t, c.ebb.WaitForSteering(t.Context()))
	plan, err := c.ebb.PlanTable(t.Context(), "-o", "json")
	require.NoError(t, err)
	assert.Contains(t, plan, `"steering": "proven"`)

	c.reconfigure()
	c.waitUntilSteeringIsOver(solo, pair)

	assert.Equal(t, []string{fuller}, c.nodesOf(solo))
	assert.Equal(t, []string{fuller, emptier}, c.nodesOf(pair))
}

func TestSteeringIsNotPromisedWithoutTheRightToNominate(t *testing.T) {
	t.Parallel()
	c := newSteeringCluster(t)
	c.without = []string{"steering"}
	solo := rig.App{Name: "solo", MilliCPU: 700}
	c.deploy(solo, spare)
	c.startSteering()

	c.waitForEvents("Every replacement is Ready", 1)

	steering, err := c.ebb.Steering(t.Context())
	require.NoError(t, err)
	assert.Equal(t, rig.Steering{Obstacle: "the right to patch pods/status is missing"}, steering)
	plan, err := c.ebb.PlanTable(t.Context(), "-o", "json")
	require.NoError(t, err)
	assert.Contains(t, plan, `"steering": "off"`)
	assert.Equal(t, []string{emptier}, c.nodesOf(solo))
	assert.NotContains(t, c.podsOf(solo)[0].Annotations, "ebb.dev/steered")
}

func TestSteeringToANodeThatNoLongerFitsPreemptsNothing(t *testing.T) {
	t.Parallel()
	c := newSteeringCluster(t)
	_, err := c.Client.SchedulingV1().PriorityClasses().Create(t.Context(),
		&schedulingv1.PriorityClass{ObjectMeta: metav1.ObjectMeta{Name: "high"}, Value: 1000}, metav1.CreateOptions{})
	require.NoError(t, err)
	pair := rig.App{Name: "pair", MilliCPU: 500, Edit: func(pod *corev1.PodTemplateSpec) { pod.Spec.PriorityClassName = "high" }}
	latecomer := rig.App{Name: "latecomer", MilliCPU: 1700}
	c.waitFor("admission to know the class", func(ctx context.Context) error {
		_, err := c.Client.CoreV1().Pods(corev1.NamespaceDefault).Create(ctx, &corev1.Pod{
			ObjectMeta: metav1.ObjectMeta{Name: "trial"},
			Spec:       corev1.PodSpec{PriorityClassName: "high", Containers: []corev1.Container{{Name: "main", Image: "none"}}},
		}, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err
	})
	c.deploy(pair, spare, emptier)
	// By its eviction, Ebb has made its last check.
	fill := sync.OnceFunc(func() { assert.NoError(t, c.RunBarePod(t.Context(), latecomer, fuller)) })
	c.proxy.Before(rig.IsEviction, func(rig.Call) bool {
		fill()
		return true
	})
	c.startSteering()

	c.waitUntilSteeringIsOver(pair)

	assert.Equal(t, []string{emptier, emptier}, c.nodesOf(pair))
	assert.Equal(t, []string{fuller}, c.nodesOf(latecomer))
	assert.Equal(t, []string{fuller}, c.nodesOf(rig.App{Name: "large"}))
	assert.NotEmpty(t, c.audit().By(rig.UserEbb).Where(func(r rig.Request) bool { return r.Subresource == "status" && r.Code == http.StatusOK }))
	c.waitForEvents(fmt.Sprintf("was planned for node %s, and the scheduler chose %s", fuller, emptier), 1)
}

func TestSteeringNominatesOnePodOfABurstAndGatesNoDryRun(t *testing.T) {
	t.Parallel()
	c := newSteeringCluster(t)
	pair := rig.App{Name: "pair", MilliCPU: 500}
	c.deploy(pair, spare, emptier)
	leaders, standbys := c.reserveAddress(), c.reserveAddress()
	service, err := c.StartService(t.Context(), leaders, standbys)
	require.NoError(t, err)
	// While the eviction hangs, the ticket is open.
	eviction := c.proxy.Hang(rig.IsEviction)
	c.ebb = c.startEbbWith(rig.EbbOptions{Settings: c.settings(), Flags: append(rig.WebhookFlags(leaders, service), c.proxy.Flag())})
	c.waitForEvents("is now the one that acts", 1)
	c.startEbbWith(rig.EbbOptions{User: rig.UserSecondEbb, Settings: c.settings(), Flags: rig.WebhookFlags(standbys, service)})
	c.waitForCount("evictions", 1, func(context.Context) (int, error) { return eviction.Hits(), nil })

	sibling := c.admit(pair, "main")
	assert.False(t, hasGate(sibling), "a dry run")
	require.True(t, c.ticket().IsOpen())

	var burst sync.WaitGroup
	for range 20 {
		burst.Go(func() {
			pod := &corev1.Pod{Spec: corev1.PodSpec{Containers: []corev1.Container{{Name: "main", Image: "none"}}}}
			pod.GenerateName, pod.Labels, pod.OwnerReferences = sibling.GenerateName, sibling.Labels, sibling.OwnerReferences
			_, err := c.Client.CoreV1().Pods(corev1.NamespaceDefault).Create(t.Context(), pod, metav1.CreateOptions{})
			assert.NoError(t, err)
		})
	}
	burst.Wait()

	c.waitForGatedPods(0)
	nominated := sets.New[string]()
	for _, write := range slices.Concat(c.audit().By(rig.UserEbb).WritesTo("pods"), c.audit().By(rig.UserSecondEbb).WritesTo("pods")) {
		if write.Subresource == "status" && write.Code == http.StatusOK {
			nominated.Insert(write.Name)
		}
	}
	// The ReplicaSet deletes the pods that it has too many of, and may be the quicker.
	assert.LessOrEqual(t, nominated.Len(), 1)
}

func TestSteeringKeepsATicketForAPodThatIsReallyCreated(t *testing.T) {
	t.Parallel()
	c := newSteeringCluster(t)
	pair := rig.App{Name: "pair", MilliCPU: 500}
	c.deploy(pair, spare, emptier)
	c.refuseIfGated("refused")
	// While the eviction hangs, the ticket is open.
	eviction := c.proxy.Hang(rig.IsEviction)
	c.startSteering()
	c.waitForCount("evictions", 1, func(context.Context) (int, error) { return eviction.Hits(), nil })
	sibling := c.admit(pair, "main")
	sibling.Name, sibling.UID = "", ""

	c.subtest("a forged review", func(t *testing.T, c *testCluster) {
		c.waitFor("the webhook to answer with a gate", func(ctx context.Context) error {
			if patch := c.forgeReview(ctx, sibling); !strings.Contains(patch, rig.SteeringGate) {
				return fmt.Errorf("its patch is %q", patch)
			}
			return nil
		})
		assert.True(t, c.ticket().IsOpen())
	})
	c.subtest("a creation that a later step refuses", func(t *testing.T, c *testCluster) {
		refused := sibling.DeepCopy()
		refused.Name = "refused"
		_, err := c.Client.CoreV1().Pods(corev1.NamespaceDefault).Create(t.Context(), refused, metav1.CreateOptions{})
		require.ErrorContains(t, err, "this pod has a gate")
		assert.True(t, c.ticket().IsOpen())
	})

	eviction.Lift()
	c.waitUntilSteeringIsOver(pair)
	assert.Equal(t, []string{fuller, emptier}, c.nodesOf(pair))
}

func TestSteeringResumesAfterAKillWhileAPodIsGated(t *testing.T) {
	t.Parallel()
	c := newSteeringCluster(t)
	pair := rig.App{Name: "pair", MilliCPU: 500}
	c.deploy(pair, spare, emptier)
	writes := c.proxy.Hang(func(call rig.Call) bool {
		return call.Agent == rig.AgentSteering && call.Resource == "pods" && rig.IsWrite(call)
	})
	c.startSteering()
	c.waitForGatedPods(1)

	require.NoError(t, c.ebb.Kill())
	gated, before := c.gatedPods(), len(c.audit())
	require.Len(t, gated, 1)
	require.True(t, strings.HasPrefix(gated[0], pair.Name))
	writes.Lift()
	require.NoError(t, c.ebb.Start())
	c.waitUntilSteeringIsOver(pair)

	require.NoError(t, c.WaitForPods(t.Context(), pair, 2))
	first := c.audit()[before:].By(rig.UserEbb).WritesTo("nodes", "pods")[0]
	assert.Equal(t, []string{"patch", gated[0], ""}, []string{first.Verb, first.Name, first.Subresource}, "the gate comes off first, with no nomination")
	assert.Len(t, c.audit().Evictions(), 1)
	assert.False(t, slices.Contains(c.nodesOf(pair), spare))
}
