//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

func TestWorkFinishesWithAKillAfterEveryWrite(t *testing.T) {
	t.Parallel()
	const cordoned, idle = "general-2", "general-3"
	c := newCluster(t, rig.Pool{Name: "general", Size: 4, Min: 4})
	c.fillSpareForKills()
	c.setCordon(cordoned, true)
	want := c.nodeLooks()
	delete(want, spare)
	delete(want, idle)
	k := c.startEbbUnderKiller()
	c.startAutoscaler(rig.AutoscalerOptions{})
	readiness := c.watchReadiness(homeSolo)

	c.reconfigure(killSettings)
	c.waitForRemovals(2)

	c.waitForNodeLooks(want)
	c.waitUntilPodsAreOwned()
	assert.Equal(t, 1, readiness.Lowest())
	assert.Equal(t, 2, c.groups(rig.Namespace)[0].MinSize)
	assert.Empty(t, c.history.Subjects(rig.NodeGivenBack))
	assert.Empty(t, c.history.Subjects(rig.PodUnschedulable))
	var evicted []string
	for _, eviction := range c.audit().Evictions() {
		evicted = append(evicted, eviction.Name)
	}
	assert.ElementsMatch(t, []string{"solo-0", "pair-0", "pair-1"}, evicted)
	assert.Subset(t, k.kills(), append([]ebbWrite{markedNext, handedOverNode, deletedNode}, writesBeforeHandOver...))
}

func TestWorkIsUndoneAfterAKillAtEveryWrite(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Pool{Name: "general", Size: 3, Min: 3})
	c.fillSpareForKills()
	k := c.startEbbUnderKiller()

	// Only a plan of two steps has a next node.
	c.subtest(string(markedNext), func(_ *testing.T, c *testCluster) { c.interruptAfter(k, markedNext, nil) })
	c.setCordon("general-2", true)
	for _, write := range append(slices.Clone(writesBeforeHandOver), handedOverNode) {
		c.subtest(string(write), func(_ *testing.T, c *testCluster) { c.interruptAfter(k, write, nil) })
	}
	c.subtest("beside an operator's marks of the kinds that Ebb uses", func(t *testing.T, c *testCluster) {
		require.NoError(t, c.EditNode(t.Context(), spare, func(node *corev1.Node) { node.Labels[corev1.LabelNodeExcludeBalancers] = "true" }))
		c.interruptAfter(k, handedOverNode, map[string]string{rig.ScaleDownDisabled: "true"})
	})

	assert.Subset(t, k.kills(), []ebbWrite{storedOtherState, returnedNode, restoredPod, unmarkedNext})
}

// ebbWrite names a write of Ebb's by what it does.
type ebbWrite string

const (
	claimedNode      ebbWrite = "claiming a node"
	markedNext       ebbWrite = "tainting the next node"
	recordedSurge    ebbWrite = "recording a surge"
	releasedPod      ebbWrite = "releasing a pod"
	evictedReleased  ebbWrite = "evicting a released pod"
	recordedMove     ebbWrite = "recording a move"
	evictedPod       ebbWrite = "evicting a pod"
	notedEviction    ebbWrite = "noting that a replacement is awaited"
	finishedMove     ebbWrite = "finishing a move"
	emptiedNode      ebbWrite = "taking a node out of load balancers"
	beganHandOver    ebbWrite = "beginning a hand-over"
	recordedLowering ebbWrite = "recording that a minimum is to be lowered"
	setMinimum       ebbWrite = "setting the back end's minimum"
	confirmedMinimum ebbWrite = "recording that a minimum is lowered"
	handedOverNode   ebbWrite = "handing a node over"
	deletedNode      ebbWrite = "deleting a node"
	storedOtherState ebbWrite = "storing other state"
	returnedNode     ebbWrite = "putting a node back in service"
	restoredPod      ebbWrite = "restoring a pod"
	unmarkedNext     ebbWrite = "untainting the next node"
	otherWrite       ebbWrite = "another write"
)

var writesBeforeHandOver = []ebbWrite{
	claimedNode, recordedSurge, releasedPod, evictedReleased, recordedMove, evictedPod, finishedMove,
	emptiedNode, beganHandOver, recordedLowering, setMinimum, confirmedMinimum,
}

// writeSigns recognize a write by its call and its body. The first that fits counts.
var writeSigns = []struct {
	write ebbWrite
	sign  *regexp.Regexp
}{
	{returnedNode, regexp.MustCompile(`^patch nodes/.*"ebb.dev/claim":null`)},
	{claimedNode, regexp.MustCompile(`^patch nodes/.*"unschedulable":true`)},
	{recordedSurge, regexp.MustCompile(`^patch nodes/.*Surging`)},
	{recordedMove, regexp.MustCompile(`^patch nodes/.*Evicting`)},
	{notedEviction, regexp.MustCompile(`^patch nodes/.*Binding`)},
	{finishedMove, regexp.MustCompile(`^patch nodes/.*Draining`)},
	{emptiedNode, regexp.MustCompile(`^patch nodes/.*Waiting`)},
	{beganHandOver, regexp.MustCompile(`^patch nodes/.*HandingOver`)},
	{handedOverNode, regexp.MustCompile(`^patch nodes/.*HandedOver`)},
	{markedNext, regexp.MustCompile(`^patch nodes/.*` + rig.NextTaint)},
	{unmarkedNext, regexp.MustCompile(`^patch nodes/.*"taints"`)},
	{deletedNode, regexp.MustCompile(`^delete nodes/`)},
	{releasedPod, regexp.MustCompile(`^patch pods/.*"pod-template-hash":null`)},
	{restoredPod, regexp.MustCompile(`^patch pods/.*"pod-template-hash":"`)},
	{evictedReleased, regexp.MustCompile(`^create pods/solo-\S+/eviction`)},
	{evictedPod, regexp.MustCompile(`^create pods/\S+/eviction`)},
	{setMinimum, regexp.MustCompile(`^update configmaps/ebb-kwok`)},
	// Both tests lower the minimum from 3 to 2.
	{recordedLowering, regexp.MustCompile(`(?s)^\w+ configmaps/ebb-state.*"applied": 3,.*"requested": 2,`)},
	{confirmedMinimum, regexp.MustCompile(`(?s)^\w+ configmaps/ebb-state.*"applied": 2,.*"requested": 2,`)},
	{storedOtherState, regexp.MustCompile(`^\w+ configmaps/ebb-state`)},
}

func ebbWriteOf(call rig.Call) ebbWrite {
	text := fmt.Appendf(nil, "%s %s", call, call.Body)
	for _, candidate := range writeSigns {
		if candidate.sign.Match(text) {
			return candidate.write
		}
	}
	return otherWrite
}

// changesWork leaves out only what Ebb writes for people to read, and its Lease.
func changesWork(call rig.Call) bool {
	return rig.IsWrite(call) && (call.Resource == "nodes" || call.Resource == "pods" || call.Name == "ebb-state" || call.Name == "ebb-kwok")
}

const (
	// killSettings let one node leave at a time, so that the other is tainted as the next.
	killSettings rig.Settings = "nodeOptimization: {maxAwaitingRemoval: 1, waitBeforeRemoving: 0s, backOff: 1ms}"
	generalIsOff rig.Settings = "pools: [{name: general, enabled: false}]"
)

// killer sends SIGKILL to Ebb once the API server has accepted a write, before
// Ebb hears that it has, and then starts Ebb again.
type killer struct {
	t   *testing.T
	ebb *rig.Ebb

	mu sync.Mutex
	// awaited, if set, is the only write that kills. Ebb then stays dead.
	awaited ebbWrite
	done    []ebbWrite
	retired bool
}

// startEbbUnderKiller starts Ebb with the pool switched off.
func (c *testCluster) startEbbUnderKiller() *killer {
	c.t.Helper()
	proxy := c.proxyForEbb()
	c.ebb = c.startEbbWith(rig.EbbOptions{Settings: c.settings(killSettings, generalIsOff), Flags: []string{proxy.Flag(), "--leader-elect=false"}})
	k := &killer{t: c.t, ebb: c.ebb}
	proxy.After(changesWork, k.strike)
	c.t.Cleanup(func() {
		k.mu.Lock()
		defer k.mu.Unlock()
		k.retired = true
		c.t.Logf("Ebb was killed %d times, last after %q", len(k.done), k.done[max(0, len(k.done)-5):])
	})
	return k
}

func (k *killer) strike(call rig.Call, code int) {
	k.mu.Lock()
	defer k.mu.Unlock()
	write := ebbWriteOf(call)
	if k.retired || code >= http.StatusMultipleChoices || k.awaited != "" && k.awaited != write {
		return
	}
	assert.NoError(k.t, k.ebb.Kill()) //nolint:testifylint // This runs in the proxy's goroutine, where require must not.
	k.done = append(k.done, write)
	if k.awaited == "" {
		assert.NoError(k.t, k.ebb.Start())
	}
	k.awaited = ""
}

func (k *killer) kills() []ebbWrite {
	k.mu.Lock()
	defer k.mu.Unlock()
	return slices.Clone(k.done)
}

// restartAwaiting gives Ebb new settings, and lets it work up to the given write.
func (k *killer) restartAwaiting(write ebbWrite, settings rig.Settings) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.awaited = write
	return errors.Join(k.ebb.Kill(), k.ebb.WriteSettings(settings), k.ebb.Start())
}

func (k *killer) hasStruck(context.Context) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.awaited != "" {
		return fmt.Errorf("it has not got to %s", k.awaited)
	}
	return nil
}

// interruptAfter kills Ebb after the given write. While it is dead, an operator
// switches the pool off and adds the annotations to the spare node. Ebb, killed
// again after each write of the undo, must leave all else as it found it.
func (c *testCluster) interruptAfter(k *killer, write ebbWrite, annotations map[string]string) {
	c.sendPodsHome()
	want, minimum := c.nodeLooks(), c.groups(rig.Namespace)[0].MinSize
	readiness := c.watchReadiness(homeSolo)

	require.NoError(c.t, k.restartAwaiting(write, c.settings(killSettings)))
	c.waitFor("Ebb to be killed", k.hasStruck)
	require.NotEqual(c.t, want, c.nodeLooks(), "there should be something to undo")
	for key, value := range annotations {
		require.NoError(c.t, c.AnnotateNode(c.t.Context(), spare, key, value))
		want[spare].Insert("annotation " + key + "=" + value)
	}
	c.reconfigure(killSettings, generalIsOff)
	require.NoError(c.t, c.ebb.Start())

	c.waitForNodeLooks(want)
	c.waitUntilPodsAreOwned()
	if write == recordedLowering {
		// Ebb cannot know that it never asked the cloud, so it keeps watch for the change.
		c.waitForState(`(?s)"floor": 3,.*"requested": 3,`, true)
	} else {
		c.waitForState(`"lowering":`, false)
	}
	assert.Equal(c.t, minimum, c.groups(rig.Namespace)[0].MinSize)
	assert.Equal(c.t, 1, readiness.Lowest())
}

// These two apps take 60% of the spare node.
var (
	homeSolo = rig.App{Name: "solo", MilliCPU: 800, Annotations: map[string]string{rig.StartDelay: "1s"}}
	homePair = rig.App{Name: "pair", MilliCPU: 800}
)

func (c *testCluster) fillSpareForKills() {
	c.t.Helper()
	c.makeSpare(homePair)
	c.deploy(homeSolo, spare)
}

// sendPodsHome replaces the pods that have left the spare node, until all are Ready on it.
func (c *testCluster) sendPodsHome() {
	c.t.Helper()
	closed := corev1.Taint{Key: "example.com/closed", Effect: corev1.TaintEffectNoSchedule}
	for _, name := range slices.DeleteFunc(c.nodeNames(), func(name string) bool { return name == spare }) {
		require.NoError(c.t, c.EditNode(c.t.Context(), name, func(node *corev1.Node) { node.Spec.Taints = append(node.Spec.Taints, closed) }))
		defer func() {
			require.NoError(c.t, c.EditNode(c.t.Context(), name, func(node *corev1.Node) {
				node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool { return taint.Key == closed.Key })
			}))
		}()
	}
	c.waitFor("the pods to be on "+spare, func(ctx context.Context) error {
		away := metav1.ListOptions{LabelSelector: "app in (solo, pair)", FieldSelector: "spec.nodeName!=,spec.nodeName!=" + spare}
		if err := c.Client.CoreV1().Pods(corev1.NamespaceDefault).DeleteCollection(ctx, metav1.DeleteOptions{}, away); err != nil {
			return err
		}
		if nodes := append(c.nodesOf(homeSolo), c.nodesOf(homePair)...); !slices.Equal(nodes, []string{spare, spare, spare}) {
			return fmt.Errorf("they are on %q", nodes)
		}
		return nil
	})
	c.waitUntilPodsAreOwned()
}

// waitUntilPodsAreOwned waits until each app has just its replicas, Ready and in their ReplicaSet.
func (c *testCluster) waitUntilPodsAreOwned() {
	c.t.Helper()
	c.waitFor("no pod to be an orphan", func(ctx context.Context) error {
		pods, err := c.Client.CoreV1().Pods(corev1.NamespaceDefault).List(ctx, metav1.ListOptions{LabelSelector: "app in (solo, pair)"})
		if err != nil {
			return err
		}
		for _, pod := range pods.Items {
			if len(pod.OwnerReferences) != 1 || pod.Labels["pod-template-hash"] == "" || metav1.HasAnnotation(pod.ObjectMeta, releaseMark) {
				return fmt.Errorf("%s has owners %v, labels %v and annotations %v", pod.Name, pod.OwnerReferences, pod.Labels, pod.Annotations)
			}
		}
		if len(pods.Items) != 3 {
			return fmt.Errorf("there are %d pods", len(pods.Items))
		}
		return nil
	})
	require.NoError(c.t, c.WaitForPods(c.t.Context(), homeSolo, 1))
	require.NoError(c.t, c.WaitForPods(c.t.Context(), homePair, 2))
}

func (c *testCluster) waitForState(pattern string, present bool) {
	c.t.Helper()
	sign := regexp.MustCompile(pattern)
	c.waitFor(fmt.Sprintf("a match of %s in the stored state to be %t", pattern, present), func(context.Context) error {
		if state := c.storedState()["state.json"]; sign.MatchString(state) != present {
			return fmt.Errorf("the state is %s", state)
		}
		return nil
	})
}

// nodeLooks returns, by node, every cordon, taint, label and annotation.
func (c *testCluster) nodeLooks() map[string]sets.Set[string] {
	c.t.Helper()
	nodes, err := c.Nodes(c.t.Context())
	require.NoError(c.t, err)
	looks := map[string]sets.Set[string]{}
	for i := range nodes {
		looks[nodes[i].Name] = lookOf(&nodes[i])
	}
	return looks
}

func lookOf(node *corev1.Node) sets.Set[string] {
	look := sets.New[string]()
	if node.Spec.Unschedulable {
		look.Insert(rig.Cordon)
	}
	for _, taint := range node.Spec.Taints {
		look.Insert("taint " + taint.ToString())
	}
	for key, value := range node.Labels {
		look.Insert("label " + key + "=" + value)
	}
	for key, value := range node.Annotations {
		look.Insert("annotation " + key + "=" + value)
	}
	// Controllers add these two in their own time.
	return look.Delete("taint "+corev1.TaintNodeUnschedulable+":NoSchedule", "annotation node.alpha.kubernetes.io/ttl=0")
}

func (c *testCluster) waitForNodeLooks(want map[string]sets.Set[string]) {
	c.t.Helper()
	c.waitFor("the nodes to look as they did", func(context.Context) error {
		got := c.nodeLooks()
		if maps.EqualFunc(got, want, sets.Set[string].Equal) {
			return nil
		}
		differences := map[string][]string{}
		for name := range sets.KeySet(got).Union(sets.KeySet(want)) {
			differences[name] = sets.List(got[name].SymmetricDifference(want[name]))
		}
		return fmt.Errorf("they differ in %q", differences)
	})
}
