//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	storagev1 "k8s.io/api/storage/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

const evictionResource = "pods/eviction"

func TestADrainEvictsWithCare(t *testing.T) {
	t.Parallel()
	slowWeb := rig.App{Name: web.Name, MilliCPU: web.MilliCPU, Annotations: map[string]string{rig.StartDelay: "2s"}}
	db := rig.App{Name: "db"}
	c := newCluster(t, rig.Pool{Name: "general", Size: 2, Min: 1})
	c.makeSpare(slowWeb)
	c.setCordon(anchored, true)
	original := c.runStatefulPod(db)
	c.setCordon(anchored, false)
	require.Equal(t, spare, original.Spec.NodeName)
	readiness := c.watchReadiness(slowWeb)

	var (
		evictions sync.Map
		recovered atomic.Bool
	)
	c.interceptEbb(evictionResource, func(request *admissionv1.AdmissionRequest) admissionAnswer {
		evictions.Store(request.Name, request.Object.Raw)
		if !recovered.Swap(true) {
			return breakDown
		}
		return admit
	})
	c.startEbb("nodeOptimization: {allowDowntime: true}")
	c.waitForStep(rig.HandedOver, spare)

	c.subtest("replicas that share a node leave one at a time", func(t *testing.T, c *testCluster) {
		assert.Equal(t, []string{anchored, anchored}, c.nodesOf(slowWeb))
		assert.Equal(t, 1, readiness.Lowest())
	})
	c.subtest("a new pod of the same name counts as the replacement", func(t *testing.T, c *testCluster) {
		assert.Equal(t, []string{anchored}, c.nodesOf(db))
		assert.Equal(t, 1, c.evictionsOf(db))

		body, seen := evictions.Load(original.Name)
		require.True(t, seen)
		var eviction policyv1.Eviction
		require.NoError(t, json.Unmarshal(body.([]byte), &eviction))
		assert.Equal(t, &metav1.DeleteOptions{Preconditions: metav1.NewUIDPreconditions(string(original.UID))}, eviction.DeleteOptions)
	})
	c.subtest("an eviction that a webhook fails is tried again", func(t *testing.T, c *testCluster) {
		assert.Len(t, c.evictionsAnswered(http.StatusInternalServerError), 1)
		assert.Empty(t, c.history.Subjects(rig.NodeGivenBack))
	})
}

func TestADrainThatIsRefusedPastItsDeadlineGivesWayToAnother(t *testing.T) {
	t.Parallel()
	const next, evictAtOnce = "general-2", "nodeOptimization: {replacementFirst: false, allowDowntime: true}"
	c := newCluster(t, rig.Pool{Name: "general", Size: 3, Min: 1})
	c.anchor(anchored)
	// The node with fewer pods goes first.
	stubborn := rig.App{Name: "stubborn", MilliCPU: 100}
	c.deploy(stubborn, spare)
	c.deploy(web, next, next)
	c.interceptEbb(evictionResource, func(request *admissionv1.AdmissionRequest) admissionAnswer {
		if request.Name == "stubborn-0" {
			return refuseForNow
		}
		return admit
	})
	c.startEbb(evictAtOnce)
	c.waitFor("Ebb to ask twice", func(context.Context) error {
		if refused := c.evictionsAnswered(http.StatusTooManyRequests); len(refused) < 2 {
			return fmt.Errorf("it was refused %d times", len(refused))
		}
		return nil
	})
	require.Equal(t, []string{spare}, c.history.Subjects(rig.NodeDraining))

	c.reconfigure(evictAtOnce, expiredDrainTimeout)

	c.operator().waitForEvent("Claimed", next)
	assert.Contains(t, c.operator().waitForReason(spare, "BackingOff").Message, "The eviction of pod default/stubborn-0 was refused")
	assert.Empty(t, rig.MarksOn(c.node(spare)))
	assert.Equal(t, []string{spare, next}, c.history.Subjects(rig.NodeDraining))
	assert.Equal(t, []string{spare}, c.nodesOf(stubborn))
}

func TestAnUncordonEndsTheDrainAndEbbBacksOff(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Pool{Name: "general", Size: 2, Min: 1})
	c.makeSpare(stuckWeb)
	c.startVerboseEbb()
	c.waitUntilMidDrain()

	c.setCordon(spare, false)

	c.waitUntilUnmarked(spare)
	c.unstick()
	backOff := c.operator().waitForReason(spare, "BackingOff")
	assert.Contains(t, backOff.Message, "Someone uncordoned it")

	c.subtest("the back-off survives a restart", func(t *testing.T, c *testCluster) {
		c.bounceEbb()
		c.letEbbPlan()
		assert.Equal(t, []printedReason{backOff}, c.operator().why(spare).Reasons)
		assert.Equal(t, []string{spare}, c.history.Subjects(rig.NodeDraining))
		assert.Equal(t, []string{anchored, spare}, c.nodesOf(stuckWeb))
	})
	c.subtest("ebb resume lifts it", func(t *testing.T, c *testCluster) {
		c.operator().run("resume")
		c.letDrainFinish()
		c.waitForStep(rig.HandedOver, spare)
		assert.Equal(t, []string{anchored, anchored}, c.nodesOf(stuckWeb))
	})
}

func TestAnEmptiedNodeWaitsUntilNothingDependsOnIt(t *testing.T) {
	t.Parallel()
	// Nodes that are alike go in the order of their names.
	const detaching, neverDetaching, plain = "general-1", "general-2", "general-3"
	c := newCluster(t, rig.Pool{Name: "general", Size: 4, Min: 1})
	c.anchor(anchored)
	c.attachVolume(detaching)
	c.attachVolume(neverDetaching)
	c.startVerboseEbb("nodeOptimization: {waitBeforeRemoving: 1h}")

	c.subtest("it is out of load balancers during the wait", func(t *testing.T, c *testCluster) {
		c.waitForStep(rig.Waiting, detaching, neverDetaching, plain)
		c.letEbbPlan()
		assert.Subset(t, rig.MarksOn(c.node(plain)), []string{corev1.LabelNodeExcludeBalancers, rig.ScaleDownDisabled})
		assert.Empty(t, c.history.Subjects(rig.NodeHandedOver))
	})
	c.subtest("an attached volume delays the hand-over", func(t *testing.T, c *testCluster) {
		c.reconfigure()
		c.waitForStep(rig.HandedOver, plain)
		assert.Equal(t, rig.Waiting, rig.StepOf(c.node(detaching)))
		assert.Contains(t, c.operator().run("why", detaching), "volume data-"+detaching+" is still attached")

		require.NoError(t, c.Client.StorageV1().VolumeAttachments().Delete(t.Context(), detaching, metav1.DeleteOptions{}))
		c.waitForStep(rig.HandedOver, detaching)
		assert.Equal(t, rig.Waiting, rig.StepOf(c.node(neverDetaching)))
	})
	c.subtest("the delay has a bound", func(t *testing.T, c *testCluster) {
		c.reconfigure(expiredDrainTimeout)
		c.waitForStep(rig.HandedOver, neverDetaching)
		assert.Empty(t, c.history.Subjects(rig.NodeGivenBack))
	})
	c.subtest("an undo puts it back in load balancers", func(t *testing.T, c *testCluster) {
		require.Contains(t, c.node(plain).Labels, corev1.LabelNodeExcludeBalancers)
		c.operator().run("keep", plain)
		c.waitForStep(rig.Unclaimed, plain)
		assert.NotContains(t, c.node(plain).Labels, corev1.LabelNodeExcludeBalancers)
	})
}

// runStatefulPod starts a StatefulSet of one, and returns its pod once it is Ready.
func (c *testCluster) runStatefulPod(app rig.App) *corev1.Pod {
	c.t.Helper()
	pod := plainPod(app.Name)
	_, err := c.Client.AppsV1().StatefulSets(corev1.NamespaceDefault).Create(c.t.Context(), &appsv1.StatefulSet{
		ObjectMeta: metav1.ObjectMeta{Name: app.Name},
		Spec: appsv1.StatefulSetSpec{
			Selector: metav1.SetAsLabelSelector(pod.Labels),
			Template: corev1.PodTemplateSpec{ObjectMeta: metav1.ObjectMeta{Labels: pod.Labels}, Spec: pod.Spec},
		},
	}, metav1.CreateOptions{})
	require.NoError(c.t, err)
	require.NoError(c.t, c.WaitForPods(c.t.Context(), app, 1))
	pods, err := c.Pods(c.t.Context(), app)
	require.NoError(c.t, err)
	return pods[0]
}

// attachVolume creates a VolumeAttachment with the node's name, which no driver will remove.
func (c *testCluster) attachVolume(node string) {
	c.t.Helper()
	volume := "data-" + node
	_, err := c.Client.StorageV1().VolumeAttachments().Create(c.t.Context(), &storagev1.VolumeAttachment{
		ObjectMeta: metav1.ObjectMeta{Name: node},
		Spec: storagev1.VolumeAttachmentSpec{
			Attacher: "disk.example.com", NodeName: node, Source: storagev1.VolumeAttachmentSource{PersistentVolumeName: &volume},
		},
	}, metav1.CreateOptions{})
	require.NoError(c.t, err)
}

func (c *testCluster) evictionsAnswered(code int) rig.Requests {
	c.t.Helper()
	return c.audit().By(rig.UserEbb).Where(func(request rig.Request) bool { return request.Subresource == "eviction" && request.Code == code })
}
