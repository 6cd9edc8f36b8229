package drain_test

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	"github.com/ebb-autoscaler/ebb/internal/act/drain"
	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
	"github.com/ebb-autoscaler/ebb/pools"
)

// scene drives a Drainer by a clock of its own, with stand-ins for the API
// server and the cloud. It is for what takes minutes, or needs a cloud that is
// slow or a cache that lags. The end-to-end tests drain on the real thing.
type scene struct {
	*ct.Builder
	t        *testing.T
	now      time.Time
	settings *settings.Settings
	sizes    planner.Sizes
	steered  bool
	client   *fake.Clientset
	drainer  *drain.Drainer

	pool pools.Pool
	// setMinimum is how the cloud answers. By default it applies the change at once.
	setMinimum  func(size int) error
	deleteNodes func() error
	refresh     func() error
	// backendDown leaves the pools out of views.
	backendDown bool
	// nodePatchErr fails the patches of node n2.
	nodePatchErr error
	evictions    []*policyv1.Eviction
	entries      []journal.Entry
}

// newScene has the nodes n1 and n2, in a pool with no minimum.
func newScene(t *testing.T) *scene {
	s := &scene{Builder: &ct.Builder{}, t: t, now: ct.Now, settings: settings.Default()}
	s.Node("n1")
	s.HeldNode("n2")
	s.pool = pools.Pool{ID: "general", TargetSize: 2, MinimumLowerable: true}
	s.refresh = func() error { return nil }
	s.setMinimum = func(size int) error {
		s.pool.MinSize = size
		return nil
	}
	return s
}

// claim stores the scene's objects and claims n1.
func (s *scene) claim() {
	s.t.Helper()
	s.client = fake.NewSimpleClientset()
	for _, node := range s.Nodes {
		require.NoError(s.t, s.client.Tracker().Add(node))
	}
	s.client.PrependReactor("list", "pods", s.listPods)
	s.client.PrependReactor("patch", "nodes", func(action clienttesting.Action) (bool, runtime.Object, error) {
		return s.nodePatchErr != nil && action.(clienttesting.PatchAction).GetName() == "n2", nil, s.nodePatchErr
	})
	s.drainer = drain.New(drain.Config{
		Client: s.client, Evict: s.evict, Cache: s, Backend: s, Journal: s, Store: state.Store{Client: s.client, Namespace: "ebb"},
	})
	require.NoError(s.t, s.drainer.Start(s.t.Context(), s.view(), planner.Step{Node: "n1", Pool: "general", By: marks.NodeOptimization}))
}

func (s *scene) listPods(action clienttesting.Action) (bool, runtime.Object, error) {
	list := &corev1.PodList{}
	for _, pod := range s.Pods {
		if action.(clienttesting.ListAction).GetListRestrictions().Fields.Matches(fields.Set{"spec.nodeName": pod.Spec.NodeName, "metadata.name": pod.Name}) {
			list.Items = append(list.Items, *pod)
		}
	}
	return true, list, nil
}

// evict ends the pod at once. No controller replaces it.
func (s *scene) evict(_ context.Context, eviction *policyv1.Eviction) error {
	s.evictions = append(s.evictions, eviction)
	s.Pods = slices.DeleteFunc(s.Pods, func(pod *corev1.Pod) bool { return pod.Name == eviction.Name })
	return nil
}

func (s *scene) node(name string) *corev1.Node {
	s.t.Helper()
	node, err := s.client.CoreV1().Nodes().Get(s.t.Context(), name, metav1.GetOptions{})
	require.NoError(s.t, err)
	return node
}

func (s *scene) view() *planner.View {
	s.t.Helper()
	objects := s.Objects
	objects.Nodes = nil
	for _, node := range s.Nodes {
		objects.Nodes = append(objects.Nodes, s.node(node.Name))
	}
	stored, err := s.client.CoreV1().ConfigMaps("ebb").List(s.t.Context(), metav1.ListOptions{})
	require.NoError(s.t, err)
	current := &state.State{}
	for i := range stored.Items {
		current, err = state.Read(&stored.Items[i])
		require.NoError(s.t, err)
	}
	facts := []state.PoolFacts{{
		Name: "general", Nodes: []string{"n1", "n2"}, TargetSize: 2, MinSize: s.pool.MinSize, MaxSize: s.pool.MaxSize, MinimumLowerable: s.pool.MinimumLowerable,
		Fixed: s.pool.Fixed, Direct: s.pool.CloudAutoscaled, Advice: state.Advice(s.pool.Advice),
	}}
	if s.backendDown {
		facts = nil
	}
	return planner.Look(planner.Input{
		Cluster: cluster.New(objects), Namespace: "ebb", Settings: s.settings, State: current, Pools: facts, Sizes: s.sizes, Now: s.now,
		Steered: s.steered,
	})
}

// after lets time pass, and then works until nothing changes. It returns n1's step, or "" once it is back in service.
func (s *scene) after(d time.Duration) marks.Step {
	s.t.Helper()
	s.now = s.now.Add(d)
	for range 20 {
		changed, err := s.drainer.Advance(s.t.Context(), s.view())
		if err != nil {
			s.entries = append(s.entries, journal.Entry{Kind: journal.Failed, Message: err.Error()})
		}
		if changed {
			continue
		}
		claim, err := marks.ClaimOf(s.node("n1"))
		require.NoError(s.t, err)
		if claim == nil {
			return ""
		}
		return claim.Step
	}
	require.FailNow(s.t, "the work never settles", "%v", s.entries)
	return ""
}

func (s *scene) messages(kind journal.Kind) []string {
	var messages []string
	for _, entry := range s.entries {
		if entry.Kind == kind {
			messages = append(messages, entry.Message)
		}
	}
	return messages
}

func (s *scene) Record(entry journal.Entry, _ ...cluster.Object) {
	s.entries = append(s.entries, entry)
}
func (s *scene) AwaitWrite(context.Context, cluster.Object) error { return nil }
func (s *scene) AwaitEviction(context.Context, *corev1.Pod) error { return nil }
func (s *scene) Pool(pools.ID) (pools.Pool, error)                { return s.pool, nil }

func (s *scene) Refresh(context.Context) error { return s.refresh() }

func (s *scene) SetMinimum(_ context.Context, _ pools.ID, size int) error { return s.setMinimum(size) }

func (s *scene) DeleteNodes(context.Context, pools.ID, []pools.Node) error {
	require.NotNil(s.t, s.deleteNodes, "only the autoscaler may delete this pool's machines")
	return s.deleteNodes()
}
