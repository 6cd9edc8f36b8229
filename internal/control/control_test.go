package control

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
	"github.com/ebb-autoscaler/ebb/internal/testing/poolstest"
	"github.com/ebb-autoscaler/ebb/pools"
)

// standIn stands in for the watcher and the journal. The end-to-end tests run the real ones.
type standIn struct {
	ct.Builder
	unsynced   bool
	generation uint64
	recorded   []ebbv1.EventKind
}

func (s *standIn) Generation() uint64    { s.generation++; return s.generation }
func (s *standIn) Nodes() []*corev1.Node { return s.Builder.Nodes }

func (s *standIn) PodsOn(node string) ([]*corev1.Pod, error) { return s.Cluster().PodsOn(node), nil }

func (s *standIn) Namespace(name string) *corev1.Namespace { return s.Cluster().Namespace(name) }

func (s *standIn) ConfigMap(name string) (*corev1.ConfigMap, bool) {
	return s.Cluster().ConfigMap("ebb", name), !s.unsynced
}

func (s *standIn) Record(entry ebbv1.Event, _ ...cluster.Object) {
	s.recorded = append(s.recorded, entry.Kind)
}

func (s *standIn) store(name, key, value string) {
	s.ConfigMaps = []*corev1.ConfigMap{{ObjectMeta: ct.Meta("ebb", name), Data: map[string]string{key: value}}}
}

func (s *standIn) settings(file string) *settingsSource {
	return newSettingsSource(Config{Namespace: "ebb", SettingsFile: file}, s, s)
}

func (s *standIn) claim(name, namespace string, claim marks.Claim) {
	node := s.Node(name)
	claim.Namespace = namespace
	claim.Save(node)
}

func settingsFile(t *testing.T, content string) (path string, rewrite func(string)) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "settings.yaml")
	rewrite = func(content string) { require.NoError(t, os.WriteFile(path, []byte(content), 0o600)) }
	rewrite(content)
	return path, rewrite
}

func TestABadEditKeepsTheLastGoodSettings(t *testing.T) {
	s := &standIn{}
	path, rewrite := settingsFile(t, "lowerMinimums: false")
	source := s.settings(path)

	rewrite("lowerMinimums: perhaps")
	for range 3 {
		source.poll()
	}
	assert.False(t, source.get().LowerMinimums)
	assert.False(t, source.get().DryRun)
	require.ErrorContains(t, source.get().problem, "settings.yaml:1")

	rewrite("lowerMinimums: true")
	source.poll()
	source.poll()
	assert.True(t, source.get().LowerMinimums)
	require.NoError(t, source.get().problem)
	assert.Equal(t, []ebbv1.EventKind{ebbv1.EventSettingsLoaded, ebbv1.EventSettingsRejected, ebbv1.EventSettingsLoaded}, s.recorded)
}

func TestAFileCaughtHalfWrittenDoesNotEndADryRun(t *testing.T) {
	path, rewrite := settingsFile(t, "dryRun: true")
	source := (&standIn{}).settings(path)

	for _, content := range []string{"", "dryRun: true", "steering: false\n", "steering: false\ndryRun: true"} {
		rewrite(content)
		source.poll()
		assert.True(t, source.get().DryRun, "after %q", content)
	}
}

func TestBadSettingsAtTheStartDrainNothingAndKeepThePublishedMinimums(t *testing.T) {
	s := &standIn{}
	path, _ := settingsFile(t, "pools: 7")
	source := s.settings(path)
	assert.True(t, source.get().DryRun)

	s.store(cluster.StatusConfigMap, "status.json", `{"version": 1, "settings": {"pools": [{"name": "general", "minSize": 4}]}}`)
	source.poll()

	assert.True(t, source.get().DryRun)
	assert.Equal(t, 4, source.get().Pool("general").MinSize)
	assert.False(t, source.get().lastGood.DryRun, "what is published again is what the operator wrote")
}

func TestNothingIsPublishedBeforeTheLastStatusHasBeenRead(t *testing.T) {
	s := &standIn{unsynced: true}
	path, _ := settingsFile(t, "pools: 7")
	// With nothing else set, a loop that went any further would panic.
	l := &loop{Controller: &Controller{settings: s.settings(path)}}

	_, err := l.look(t.Context())
	require.ErrorIs(t, err, errNotReadYet)
	require.NoError(t, l.publish(t.Context(), nil, err))

	s.unsynced = false
	l.settings.poll()
	assert.False(t, l.settings.get().provisional)
}

func TestSettingsFromTheConfigMap(t *testing.T) {
	s := &standIn{unsynced: true}
	source := s.settings("")
	source.poll()
	require.ErrorIs(t, source.get().problem, errNotReadYet)

	s.unsynced = false
	source.poll()
	assert.False(t, source.get().DryRun, "no ConfigMap means the defaults")

	s.store(cluster.SettingsConfigMap, "settings.yaml", "dryRun: true")
	source.poll()
	assert.True(t, source.get().DryRun)

	s.store(cluster.SettingsConfigMap, "settings.yml", "dryRun: true")
	source.poll()
	require.ErrorContains(t, source.get().problem, "has no key settings.yaml")

	s.ConfigMaps = nil
	source.poll()
	assert.True(t, source.get().DryRun, "deleting the settings must not start drains")
	require.ErrorContains(t, source.get().problem, "has been deleted")
}

func TestARestartWithTheSettingsDeletedDrainsNothing(t *testing.T) {
	defaults, err := json.Marshal(settings.Default())
	require.NoError(t, err)
	for published, deleted := range map[string]bool{`{"lowerMinimums": false}`: true, string(defaults): false} {
		s := &standIn{}
		s.store(cluster.StatusConfigMap, "status.json", `{"version": 1, "settings": `+published+`}`)
		source := s.settings("")

		source.poll()

		assert.Equal(t, deleted, source.get().DryRun)
		assert.Equal(t, deleted, source.get().problem != nil)
	}
}

func TestEachNodeGetsItsOwnMinimum(t *testing.T) {
	s := &standIn{}
	s.claim("handed-over", "ebb", marks.Claim{Step: ebbv1.HandedOver, By: ebbv1.NodeOptimization})
	s.claim("evictors", "ebb", marks.Claim{Step: ebbv1.HandedOver, By: ebbv1.Evictor})
	s.claim("anothers", "trial", marks.Claim{Step: ebbv1.HandedOver, By: ebbv1.NodeOptimization})
	s.claim("waiting", "ebb", marks.Claim{Step: ebbv1.Waiting, By: ebbv1.NodeOptimization})
	s.claim("draining", "ebb", marks.Claim{Step: ebbv1.Draining, By: ebbv1.NodeOptimization, Destinations: []string{"destination"}})
	stored, err := json.Marshal(state.State{Version: 1, Pools: map[string]state.Pool{
		"general": {Lowering: &state.Lowering{BackendOriginal: 7, Reported: 7, Floor: 6, Requested: 6, Applied: 6}},
	}, Replacement: &state.Replacement{Phase: ebbv1.Launching, Remove: []state.ReplacedNode{{Name: "dear"}}, Launches: []state.Launch{{Node: "launched"}}, Planned: map[string]string{"default/web-0": "planned"}}})
	require.NoError(t, err)
	s.store(cluster.StateConfigMap, "state.json", string(stored))
	path, _ := settingsFile(t, "pools: [{name: batch, minSize: 3, fixed: true}]")
	p := &policy{cluster: s, namespace: "ebb", settings: s.settings(path)}
	general, batch := pools.Pool{ID: "general", MinSize: 6, TargetSize: 7, MaxSize: 20}, pools.Pool{ID: "batch", MinSize: 1, TargetSize: 3}

	assert.Equal(t, 7, p.PoolMinimum(general))
	for node, want := range map[string]int{"handed-over": 6, "evictors": 7, "anothers": 7, "waiting": 7, "draining": 7, "destination": 20, "launched": 20, "planned": 20, "plain": 7} {
		assert.Equal(t, want, p.NodeMinimum(general, node), node)
	}
	assert.Equal(t, 3, p.PoolMinimum(batch))
	assert.True(t, p.Hidden(batch))
	assert.False(t, p.Hidden(general))
	assert.True(t, p.Hidden(pools.Pool{ID: "managed", Scaling: pools.CloudAutoscaled}))

	general.Deletion = pools.RefusedDeletion(pools.Obstacle{Cause: "The pool is paused."})
	assert.Equal(t, 20, p.NodeMinimum(general, "plain"), "the autoscaler should not drain a node that cannot be deleted")
}

func TestEbbsMarkerKeepsTheAutoscalerOffToo(t *testing.T) {
	s := &standIn{}
	marker := map[string]string{"ebb.dev/removal-disabled": "true"}
	s.Node("marked").Annotations = marker
	s.Namespaces = []*corev1.Namespace{{ObjectMeta: metav1.ObjectMeta{Name: "vault", Labels: marker}}}
	s.Pod("marked", "1", "with-a-marked-pod").Labels = marker
	s.Pod("vault", "1", "with-a-marked-namespace").Namespace = "vault"
	s.DaemonPod("1", "with-its-daemon").Namespace = "vault"
	finished := s.Pod("finished", "1", "with-a-finished-pod")
	finished.Labels, finished.Status.Phase = marker, corev1.PodSucceeded
	p := &policy{cluster: s, namespace: "ebb", settings: s.settings("")}

	for node, want := range map[string]int{"marked": 20, "with-a-marked-pod": 20, "with-a-marked-namespace": 20, "with-its-daemon": 1, "with-a-finished-pod": 1} {
		assert.Equal(t, want, p.NodeMinimum(pools.Pool{ID: "general", MinSize: 1, TargetSize: 5, MaxSize: 20}, node), node)
	}
}

func TestWhichNodesAreStarting(t *testing.T) {
	for name, tc := range map[string]struct {
		age     time.Duration
		arrange func(*corev1.Node)
		want    bool
	}{
		"ready":           {time.Minute, func(*corev1.Node) {}, false},
		"not ready":       {time.Minute, func(n *corev1.Node) { n.Status.Conditions = nil }, true},
		"broken for long": {time.Hour, func(n *corev1.Node) { n.Status.Conditions = nil }, false},
		"no GPUs yet":     {time.Minute, func(n *corev1.Node) { n.Labels["k8s.amazonaws.com/accelerator"] = "t4" }, true},
		"a start-up taint": {time.Minute, func(n *corev1.Node) {
			n.Spec.Taints = []corev1.Taint{{Key: "startup-taint.cluster-autoscaler.kubernetes.io/cni"}}
		}, true},
	} {
		s := &standIn{}
		node := s.Node("a")
		node.Spec.ProviderID, node.CreationTimestamp.Time = poolstest.Node("a").ProviderID, time.Now().Add(-tc.age)
		tc.arrange(node)
		p := &policy{cluster: s}
		assert.Equal(t, tc.want, p.HasStartingNode(poolstest.Pool("general", "a", "b")), name)
		assert.False(t, p.HasStartingNode(poolstest.Pool("other", "b")), name)
	}
}

func TestADeletionIsCheckedAgain(t *testing.T) {
	s := &standIn{}
	for _, name := range []string{"empty", "refilled", "marked", "guarded"} {
		s.claim(name, "ebb", marks.Claim{Step: ebbv1.HandedOver})
		s.DaemonPod("100m", name)
	}
	s.Pod("late", "1", "refilled")
	s.Builder.Nodes[2].Labels["ebb.dev/removal-disabled"] = "true"
	s.Pods[3].Annotations["karpenter.sh/do-not-disrupt"] = "true"
	s.Pod("own-business", "1", s.Node("the-autoscalers").Name)
	p := &policy{cluster: s, namespace: "ebb", settings: s.settings("")}
	check := func(node string) error { return p.CheckDelete(pools.Pool{}, []pools.Node{{Name: node}}) }

	require.NoError(t, check("empty"))
	require.NoError(t, check("the-autoscalers"))
	require.EqualError(t, check("refilled"), "node refilled still runs pod default/late")
	require.ErrorContains(t, check("marked"), "ebb.dev/removal-disabled")
	require.ErrorContains(t, check("guarded"), "karpenter.sh/do-not-disrupt")
}

func TestAPanicStopsALoopAndNotTheProcess(t *testing.T) {
	c, err := New(Config{Client: fake.NewClientset(), Namespace: "ebb", Logger: logr.Discard()})
	require.NoError(t, err)
	ctx, stop := context.WithCancel(t.Context())
	starts := 0

	c.keepRunning(ctx, "test", func(context.Context) {
		if starts++; starts == 1 {
			panic("a bug")
		}
		stop()
	})

	assert.Equal(t, 2, starts)
}

func TestPoolFactsLeaveOutMachinesThatAreGoingOrHaveNotCome(t *testing.T) {
	b := &ct.Builder{}
	b.Node("running")
	b.Node("going")
	b.Node("no-id").Spec.ProviderID = ""
	described := []pools.Pool{{ID: "general", TargetSize: 2, MinSize: 1, MaxSize: 5, Instances: []pools.Instance{
		{ID: "test://running", State: pools.InstanceRunning},
		{ID: "test://going", State: pools.InstanceDeleting},
		{ID: "", State: pools.InstanceCreating},
	}}}

	want := state.PoolFacts{Name: "general", Nodes: []string{"running"}, TargetSize: 2, MinSize: 1, MaxSize: 5, Growing: true, Unregistered: map[string]string{"": ""}}
	assert.Equal(t, []state.PoolFacts{want}, poolFacts(described, b.Cluster(), false))
}

func TestOnlyThePoolThatCannotBeReadIsMarkedSo(t *testing.T) {
	backend := poolstest.TwoPools()
	cache := poolstest.ReadCache(t, backend)
	backend.On(poolstest.Pools, func(context.Context) error {
		return &pools.PartialError{Failed: map[pools.ID]error{"batch": assert.AnError}}
	})
	require.Error(t, cache.Refresh(t.Context()))

	facts, err := backendPools{Cache: cache}.facts((&ct.Builder{}).Cluster())

	require.NoError(t, err)
	unreadable := map[string]bool{}
	for _, pool := range facts {
		unreadable[pool.Name] = pool.Unreadable
	}
	assert.Equal(t, map[string]bool{"batch": true, "general": false}, unreadable)
}
