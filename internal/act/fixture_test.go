package act_test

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

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/act"
	"github.com/ebb-autoscaler/ebb/internal/act/guarded"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
	"github.com/ebb-autoscaler/ebb/pools"
)

// fixture drives an Executor by a clock of its own, with stand-ins for the API
// server and the cloud. It is for what takes minutes, or needs a cloud that is
// slow or a cache that lags. The end-to-end tests drain on the real thing.
type fixture struct {
	*ct.Builder
	t        *testing.T
	now      time.Time
	settings *settings.Settings
	sizes    decide.Sizes
	steered  bool
	client   *fake.Clientset
	guarded  *guarded.Client
	executor *act.Executor

	pool    pools.Pool
	members []string
	// awaited is how many machines the cloud has been asked for, and never starts.
	awaited int
	// setMinimum is how the cloud answers. By default it applies the change at once.
	setMinimum  func(size int) error
	deleteNodes func() error
	refresh     func() error
	// backendDown leaves the pools out of views.
	backendDown bool
	// nodePatchErr fails the patches of node n2.
	nodePatchErr error
	// evictErr and confirm are how the API server answers an eviction, and the webhook a probe.
	evictErr func() error
	confirm  func() error
	// lingers keeps an evicted pod, as terminating.
	lingers   bool
	evictions []*policyv1.Eviction
	entries   []ebbv1.Event
}

// newFixture has the nodes n1 and n2, in a pool with no minimum.
func newFixture(t *testing.T) *fixture {
	s := &fixture{Builder: &ct.Builder{}, t: t, now: ct.Now, settings: settings.Default()}
	s.Node("n1")
	s.HeldNode("n2")
	s.ConfigMaps = []*corev1.ConfigMap{{ObjectMeta: ct.Meta("kube-system", cluster.AutoscalerStatusConfigMap), Data: map[string]string{"status": "autoscalerStatus: Running"}}}
	s.members = []string{"n1", "n2"}
	s.pool = pools.Pool{ID: "general", TargetSize: 2, MinimumLowerable: true}
	s.refresh, s.confirm, s.evictErr = succeed, succeed, succeed
	s.setMinimum = func(size int) error {
		s.pool.MinSize = size
		return nil
	}
	return s
}

func succeed() error { return nil }

// claim connects the fixture and claims n1.
func (s *fixture) claim() {
	s.t.Helper()
	s.connect()
	require.NoError(s.t, s.remove("n1"))
}

// connect stores the fixture's objects.
func (s *fixture) connect() {
	s.t.Helper()
	s.client = fake.NewSimpleClientset()
	for _, node := range s.Nodes {
		require.NoError(s.t, s.client.Tracker().Add(node))
	}
	s.client.PrependReactor("list", "pods", s.listPods)
	s.client.PrependReactor("patch", "nodes", func(action clienttesting.Action) (bool, runtime.Object, error) {
		return s.nodePatchErr != nil && action.(clienttesting.PatchAction).GetName() == "n2", nil, s.nodePatchErr
	})
	s.guarded = &guarded.Client{Kubernetes: s.client, Cache: s, Journal: s, Store: state.Store{Client: s.client, Namespace: "ebb"}}
	s.executor = act.New(act.Config{Client: s.guarded, Evict: s.evict, Backend: s, Webhook: s, InDrain: s.inDrain})
}

func (s *fixture) inDrain(ctx context.Context, n *decide.Node) context.Context {
	require.NotNil(s.t, n.Claim, "a drain's spans are named by its claim")
	return ctx
}

func (s *fixture) remove(node string) error {
	return s.executor.Start(s.t.Context(), s.view(), decide.Action{By: ebbv1.NodeOptimization, Remove: []string{node}})
}

func (s *fixture) listPods(action clienttesting.Action) (bool, runtime.Object, error) {
	list := &corev1.PodList{}
	for _, pod := range s.Pods {
		if action.(clienttesting.ListAction).GetListRestrictions().Fields.Matches(fields.Set{"spec.nodeName": pod.Spec.NodeName, "metadata.name": pod.Name}) {
			list.Items = append(list.Items, *pod)
		}
	}
	return true, list, nil
}

// evict ends the pod at once, unless it lingers. No controller replaces it.
func (s *fixture) evict(_ context.Context, eviction *policyv1.Eviction) error {
	if err := s.evictErr(); err != nil {
		return err
	}
	s.evictions = append(s.evictions, eviction)
	i := slices.IndexFunc(s.Pods, func(pod *corev1.Pod) bool { return pod.Name == eviction.Name })
	if s.lingers {
		s.Pods[i].DeletionTimestamp = &metav1.Time{Time: s.now}
	} else {
		s.Pods = slices.Delete(s.Pods, i, i+1)
	}
	return nil
}

func (s *fixture) node(name string) *corev1.Node {
	s.t.Helper()
	node, err := s.client.CoreV1().Nodes().Get(s.t.Context(), name, metav1.GetOptions{})
	require.NoError(s.t, err)
	return node
}

func (s *fixture) view() *decide.View {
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
		Name: "general", Nodes: s.members, TargetSize: len(s.members) + s.awaited, MinSize: s.pool.MinSize, MaxSize: s.pool.MaxSize, MinimumLowerable: s.pool.MinimumLowerable,
		Fixed: s.pool.Scaling == pools.Fixed, Direct: s.pool.Scaling == pools.CloudAutoscaled, Advice: state.Advice(s.pool.Advice),
	}}
	if s.backendDown {
		facts = nil
	}
	return decide.NewView(decide.Input{
		Cluster: cluster.New(objects), Namespace: "ebb", Settings: s.settings, State: current, PoolFacts: facts, Sizes: s.sizes, Now: s.now,
		Steered: s.steered,
	})
}

// after lets time pass, and then works until nothing changes. It returns n1's step, or "" once it is back in service.
func (s *fixture) after(d time.Duration) ebbv1.DrainStep {
	s.t.Helper()
	s.now = s.now.Add(d)
	for range 20 {
		changed, err := s.executor.Advance(s.t.Context(), s.view())
		if err != nil {
			s.entries = append(s.entries, ebbv1.Event{Kind: ebbv1.EventFailed, Message: err.Error()})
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

func (s *fixture) messages(kind ebbv1.EventKind) []string {
	var messages []string
	for _, entry := range s.entries {
		if entry.Kind == kind {
			messages = append(messages, entry.Message)
		}
	}
	return messages
}

func (s *fixture) Record(entry ebbv1.Event, _ ...cluster.Object) {
	s.entries = append(s.entries, entry)
}
func (s *fixture) AwaitWrite(context.Context, cluster.Object) error { return nil }
func (s *fixture) AwaitEviction(context.Context, *corev1.Pod) error { return nil }
func (s *fixture) Pool(pools.ID) (pools.Pool, error)                { return s.pool, nil }

func (s *fixture) Confirm(context.Context, *decide.View) error { return s.confirm() }

func (s *fixture) Refresh(context.Context) error { return s.refresh() }

func (s *fixture) SetMinimum(_ context.Context, _ pools.ID, size int) error {
	return s.setMinimum(size)
}

func (s *fixture) DeleteNodes(context.Context, pools.ID, []pools.Node) error {
	require.NotNil(s.t, s.deleteNodes, "only the autoscaler may delete this pool's machines")
	return s.deleteNodes()
}

func (s *fixture) IncreaseSize(_ context.Context, _ pools.ID, delta int) error {
	s.awaited, s.pool.TargetSize = s.awaited+delta, s.pool.TargetSize+delta
	return nil
}

func (s *fixture) DecreaseTargetSize(ctx context.Context, id pools.ID, delta int) error {
	return s.IncreaseSize(ctx, id, delta)
}
