//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

const releaseMark = "ebb.dev/released"

func slowStarter(name string) rig.App {
	return rig.App{Name: name, MilliCPU: 500, Annotations: map[string]string{rig.StartDelay: "2s"}}
}

func TestTheOnlyReplicaServesUntilItsReplacementIsReady(t *testing.T) {
	t.Parallel()
	const frozenNode = "general-2"
	plain, budgeted, frozen := slowStarter("plain"), slowStarter("budgeted"), slowStarter("frozen")
	c := newCluster(t, rig.Pool{Name: "general", Size: 3, Min: 1})
	c.anchor(anchored)
	c.deploy(plain, spare)
	c.deploy(budgeted, spare)
	c.deploy(frozen, frozenNode)
	c.requireAvailable(budgeted, 1)
	require.NoError(t, c.Protect(t.Context(), frozen, 0))
	plainReadiness, budgetedReadiness := c.watchReadiness(plain), c.watchReadiness(budgeted)
	assert.ElementsMatch(t, []printedMove{
		{Pod: "default/plain-0", ReplacementFirst: true},
		{Pod: "default/budgeted-0", ReplacementFirst: true},
	}, c.operator().plannedMoves())

	c.startEbb()
	c.waitForStep(rig.HandedOver, spare)

	c.subtest("with no budget", func(t *testing.T, c *testCluster) {
		assert.NotEqual(t, spare, c.waitForSoleReplica(plain).Spec.NodeName)
		assert.Equal(t, 1, plainReadiness.Lowest())
	})
	c.subtest("under minAvailable 1", func(t *testing.T, c *testCluster) {
		assert.NotEqual(t, spare, c.waitForSoleReplica(budgeted).Spec.NodeName)
		assert.Equal(t, 1, budgetedReadiness.Lowest())
	})
	c.subtest("maxUnavailable 0 holds the node", func(t *testing.T, c *testCluster) {
		assert.Contains(t, c.operator().waitForReason(frozenNode, "DisruptionBudget").Message, "default/frozen")
		assert.Equal(t, []string{spare}, c.history.Subjects(rig.NodeDraining))
	})
	c.subtest("no workload is written", func(t *testing.T, c *testCluster) {
		requests := c.audit().By(rig.UserEbb)
		assert.Len(t, requests.Evictions(), 2)
		assert.Empty(t, requests.WritesTo("deployments", "replicasets", "poddisruptionbudgets"))
	})
}

func TestDowntimeHoldsANodeUntilItIsAllowed(t *testing.T) {
	t.Parallel()
	app := slowStarter("api")
	c := newCluster(t, rig.Pool{Name: "general", Size: 2, Min: 1})
	c.anchor(anchored)
	c.deploy(app, spare)
	const allowed = "nodeOptimization: {allowDowntime: true}"

	c.subtest("with replacementFirst off", func(t *testing.T, c *testCluster) {
		const off = "nodeOptimization: {replacementFirst: false, allowDowntime: true}"
		assert.Equal(t, []printedMove{{Pod: "default/api-0", Downtime: "replacementFirst is off"}}, c.operator().plannedMoves(off))
		assert.Contains(t, c.operator().run("plan", c.operator().configFlag(off)), "downtime for default/api-0")
	})
	c.subtest("under a full quota", func(t *testing.T, c *testCluster) {
		c.limitPods(2)
		assert.Equal(t, []printedMove{{Pod: "default/api-0", Downtime: "quota pods has no room for a second pod"}}, c.operator().plannedMoves(allowed))
		assert.Empty(t, c.operator().plannedMoves())
	})
	c.subtest("and the drain does as the plan says", func(t *testing.T, c *testCluster) {
		readiness := c.watchReadiness(app)
		c.startEbb(allowed)
		c.waitForStep(rig.HandedOver, spare)
		assert.Equal(t, anchored, c.waitForSoleReplica(app).Spec.NodeName)
		assert.Zero(t, readiness.Lowest())
	})
}

func TestAnAbandonedSurgeLeavesNoOrphan(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Pool{Name: "general", Size: 2, Min: 1})
	c.anchor(anchored)
	c.deploy(stuckWeb, spare)
	original := c.waitForSoleReplica(stuckWeb)
	readiness := c.watchReadiness(stuckWeb)
	c.startEbb()

	c.subtest("when the replacement is never Ready", func(t *testing.T, c *testCluster) {
		c.waitUntilSurging(stuckWeb)
		c.reconfigure(expiredDrainTimeout)

		c.waitUntilUnmarked(spare)
		restored := c.waitForSoleReplica(stuckWeb)
		assert.Equal(t, original.UID, restored.UID)
		assert.Equal(t, original.Labels, restored.Labels)
		assert.Equal(t, original.OwnerReferences, restored.OwnerReferences)
		assert.Equal(t, 1, readiness.Lowest())
	})
	c.subtest("when a rollout begins", func(t *testing.T, c *testCluster) {
		c.reconfigureAndWait()
		c.operator().run("resume")
		c.waitUntilSurging(stuckWeb)
		c.rollOut(stuckWeb, map[string]string{rig.StartDelay: "1s"})

		c.waitUntilUnmarked(spare)
		c.waitForPodStates("anchor-"+anchored+" Running Ready", "web Running Ready")
		assert.Contains(t, c.waitForSoleReplica(stuckWeb).Annotations, rig.StartDelay, "the pod should be of the new version")
		assert.Equal(t, 1, readiness.Lowest())
	})
}

// waitUntilSurging waits until a released pod and its replacement run side by side.
func (c *testCluster) waitUntilSurging(app rig.App) {
	c.t.Helper()
	c.waitFor("a replacement beside the released pod", func(ctx context.Context) error {
		pods, err := c.Pods(ctx, app)
		switch {
		case err != nil:
			return err
		case len(pods) != 2:
			return fmt.Errorf("there are %d pods", len(pods))
		case !metav1.HasAnnotation(pods[0].ObjectMeta, releaseMark) && !metav1.HasAnnotation(pods[1].ObjectMeta, releaseMark):
			return errors.New("neither pod is released")
		}
		return nil
	})
}

// waitForSoleReplica waits until the app has one pod, which its ReplicaSet
// owns and Ebb has left no mark on.
func (c *testCluster) waitForSoleReplica(app rig.App) (pod *corev1.Pod) {
	c.t.Helper()
	c.waitFor("one ordinary pod of "+app.Name, func(ctx context.Context) error {
		pods, err := c.Pods(ctx, app)
		if err != nil {
			return err
		}
		if len(pods) != 1 {
			return fmt.Errorf("there are %d pods", len(pods))
		}
		pod = pods[0]
		if metav1.HasAnnotation(pod.ObjectMeta, releaseMark) || metav1.GetControllerOf(pod) == nil ||
			!metav1.HasLabel(pod.ObjectMeta, appsv1.DefaultDeploymentUniqueLabelKey) {
			return fmt.Errorf("its metadata is %+v", pod.ObjectMeta)
		}
		return nil
	})
	return pod
}

// requireAvailable gives the app a budget with a minAvailable, and waits until it has a status.
func (c *testCluster) requireAvailable(app rig.App, pods int32) {
	c.t.Helper()
	budgets := c.Client.PolicyV1().PodDisruptionBudgets(corev1.NamespaceDefault)
	_, err := budgets.Create(c.t.Context(), &policyv1.PodDisruptionBudget{
		ObjectMeta: metav1.ObjectMeta{Name: app.Name},
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: metav1.SetAsLabelSelector(plainPod(app.Name).Labels), MinAvailable: ptr.To(intstr.FromInt32(pods))},
	}, metav1.CreateOptions{})
	require.NoError(c.t, err)
	c.waitFor("the budget to count a healthy pod", func(ctx context.Context) error {
		budget, err := budgets.Get(ctx, app.Name, metav1.GetOptions{})
		if err == nil && budget.Status.CurrentHealthy == 0 {
			return fmt.Errorf("its status is %+v", budget.Status)
		}
		return err
	})
}

// limitPods sets a quota named "pods", and waits until it shows as used up.
func (c *testCluster) limitPods(count int64) {
	c.t.Helper()
	quotas := c.Client.CoreV1().ResourceQuotas(corev1.NamespaceDefault)
	_, err := quotas.Create(c.t.Context(), &corev1.ResourceQuota{
		ObjectMeta: metav1.ObjectMeta{Name: "pods"},
		Spec:       corev1.ResourceQuotaSpec{Hard: corev1.ResourceList{corev1.ResourcePods: *resource.NewQuantity(count, resource.DecimalSI)}},
	}, metav1.CreateOptions{})
	require.NoError(c.t, err)
	c.waitFor("the quota to be full", func(ctx context.Context) error {
		quota, err := quotas.Get(ctx, "pods", metav1.GetOptions{})
		if err == nil && quota.Status.Used.Pods().Value() != count {
			return fmt.Errorf("it counts %s pods", quota.Status.Used.Pods())
		}
		return err
	})
}
