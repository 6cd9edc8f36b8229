package kwok_test

// These tests use client-go's fake clientset, which neither validates nor
// defaults objects. The end-to-end tests run this back end on a real API server.

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/kwok"
)

const namespace = "ebb-system"

func template() *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{"disk": "ssd", corev1.LabelHostname: "copied"}},
		Spec:       corev1.NodeSpec{Taints: []corev1.Taint{{Key: "batch", Effect: corev1.TaintEffectNoSchedule}}},
		Status:     corev1.NodeStatus{Capacity: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("4")}},
	}
}

func member(name, pool string) *corev1.Node {
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{Name: name, Labels: map[string]string{kwok.PoolLabel: pool}},
		Spec:       corev1.NodeSpec{ProviderID: kwok.ProviderIDPrefix + name},
	}
}

func named(names ...string) []pools.Node {
	var nodes []pools.Node
	for _, name := range names {
		nodes = append(nodes, pools.Node{Name: name, ProviderID: kwok.ProviderIDPrefix + name})
	}
	return nodes
}

// newCluster has three live nodes in "general", one in "fixed", none in "empty",
// and three that no target counts.
func newCluster(t *testing.T) (*kwok.Backend, kubernetes.Interface) {
	t.Helper()
	leaving, anonymous := member("leaving", "general"), member("anonymous", "general")
	leaving.DeletionTimestamp = new(metav1.Now())
	anonymous.Spec.ProviderID = ""
	client := fake.NewClientset(
		member("a", "general"), member("b", "general"), member("c", "general"), member("x", "fixed"),
		leaving, anonymous, member("stray", "undefined"),
	)
	require.NoError(t, kwok.Install(t.Context(), client, namespace, []kwok.Group{
		{ID: "general", MinSize: 2, MaxSize: 4, Template: template()},
		{ID: "fixed", MaxSize: 2, Fixed: true},
		{ID: "empty", MaxSize: 3, Template: template()},
	}))
	return kwok.New(client, namespace), client
}

func listNodes(t *testing.T, client kubernetes.Interface, selector string) []corev1.Node {
	t.Helper()
	list, err := client.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{LabelSelector: selector})
	require.NoError(t, err)
	return list.Items
}

func TestPools(t *testing.T) {
	backend, _ := newCluster(t)

	all, err := backend.Pools(t.Context())
	require.NoError(t, err)
	require.Len(t, all, 3)
	assert.Equal(t, pools.Pool{
		ID: "general", MinSize: 2, MaxSize: 4, TargetSize: 3, MinimumLowerable: true,
		Debug: "kwok group general (2 to 4)",
		Instances: []pools.Instance{
			{ID: "kwok://a", State: pools.InstanceRunning},
			{ID: "kwok://b", State: pools.InstanceRunning},
			{ID: "kwok://c", State: pools.InstanceRunning},
			{ID: "kwok://leaving", State: pools.InstanceDeleting},
		},
	}, all[0])
	assert.Equal(t, pools.Fixed, all[1].Scaling)
	assert.Zero(t, all[2].TargetSize)
}

func TestScaleFromZero(t *testing.T) {
	backend, client := newCluster(t)
	promised, err := backend.Template(t.Context(), "empty")
	require.NoError(t, err)
	assert.Equal(t, corev1.ConditionTrue, promised.Status.Conditions[0].Status)

	require.NoError(t, backend.IncreaseSize(t.Context(), "empty", 2))
	created := listNodes(t, client, kwok.PoolLabel+"=empty")
	require.Len(t, created, 2)
	for _, node := range append(created, *promised) {
		assert.Equal(t, "kwok://"+node.Name, node.Spec.ProviderID)
		assert.Equal(t, map[string]string{"kwok.x-k8s.io/node": "fake"}, node.Annotations)
		assert.Equal(t, map[string]string{"disk": "ssd", "ebb.dev/pool": "empty", corev1.LabelHostname: node.Name}, node.Labels)
		assert.Equal(t, template().Spec.Taints, node.Spec.Taints)
		assert.Equal(t, "4", node.Status.Capacity.Cpu().String())
		assert.Equal(t, "4", node.Status.Allocatable.Cpu().String())
	}
}

func TestAnyGroupIDGivesAValidNodeName(t *testing.T) {
	client := fake.NewClientset()
	id := pools.ID("Spot_v1.2-" + strings.Repeat("x", 53))
	require.NoError(t, kwok.Install(t.Context(), client, namespace, []kwok.Group{{ID: id, MaxSize: 1, Template: template()}}))

	require.NoError(t, kwok.New(client, namespace).IncreaseSize(t.Context(), id, 1))
	assert.Empty(t, validation.IsDNS1123Label(listNodes(t, client, "")[0].Name))
}

func TestRefusedWritesChangeNothing(t *testing.T) {
	backend, client := newCluster(t)
	ctx := t.Context()
	before := listNodes(t, client, "")

	require.ErrorIs(t, backend.IncreaseSize(ctx, "undefined", 1), pools.ErrUnknownPool)
	require.ErrorIs(t, backend.IncreaseSize(ctx, "general", 2), pools.ErrOutOfBounds)
	require.ErrorIs(t, backend.IncreaseSize(ctx, "general", -1), pools.ErrInvalid)
	require.ErrorIs(t, backend.IncreaseSize(ctx, "fixed", 1), pools.ErrUnsupported)
	require.ErrorIs(t, backend.DecreaseTargetSize(ctx, "general", -1), pools.ErrOutOfBounds)
	require.ErrorIs(t, backend.DeleteNodes(ctx, "general", named("a", "x")), pools.ErrInvalid)
	require.ErrorIs(t, backend.DeleteNodes(ctx, "general", []pools.Node{{Name: "anonymous"}}), pools.ErrInvalid)
	require.ErrorIs(t, backend.DeleteNodes(ctx, "undefined", named("stray")), pools.ErrUnknownPool)
	require.ErrorIs(t, backend.DeleteNodes(ctx, "general", named("a", "b")), pools.ErrOutOfBounds)
	require.ErrorIs(t, backend.SetMinimum(ctx, "general", 5), pools.ErrInvalid)
	assert.Equal(t, before, listNodes(t, client, ""))
}

func TestTheMinimumHoldsUntilItIsLowered(t *testing.T) {
	backend, client := newCluster(t)
	require.NoError(t, backend.DeleteNodes(t.Context(), "general", named("a", "a", "leaving")))
	require.ErrorContains(t, backend.DeleteNodes(t.Context(), "general", named("b")), "below its minimum of 2")

	require.NoError(t, backend.SetMinimum(t.Context(), "general", 1))
	require.NoError(t, backend.DeleteNodes(t.Context(), "general", []pools.Node{{Name: "kwok://b", ProviderID: "kwok://b"}}))

	all, err := kwok.New(client, namespace).Pools(t.Context())
	require.NoError(t, err)
	assert.Equal(t, 1, all[0].MinSize)
	assert.Equal(t, 1, all[0].TargetSize)
	assert.Equal(t, "kwok://c", all[0].Instances[0].ID)
}

func TestInstallReplacesTheGroups(t *testing.T) {
	_, client := newCluster(t)
	want := []kwok.Group{{ID: "other", MinSize: 1, MaxSize: 2}}
	require.NoError(t, kwok.Install(t.Context(), client, namespace, want))

	got, err := kwok.Groups(t.Context(), client, namespace)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func TestBadGroupsAreRefused(t *testing.T) {
	for want, groups := range map[string][]kwok.Group{
		"the id is empty":          {{}},
		"not a label value":        {{ID: "a/b"}},
		"defined twice":            {{ID: "a"}, {ID: "a"}},
		"minSize 2 is not between": {{ID: "a", MinSize: 2, MaxSize: 1}},
	} {
		require.ErrorContains(t, kwok.Install(t.Context(), fake.NewClientset(), namespace, groups), want)
	}
}

func TestABadConfigMapIsAnErrorAndNotAnEmptyList(t *testing.T) {
	_, err := kwok.New(fake.NewClientset(), namespace).Pools(t.Context())
	require.ErrorContains(t, err, "read ConfigMap ebb-system/ebb-kwok")

	for want, data := range map[string]map[string]string{
		"no key groups.yaml":    nil,
		`unknown field "limit"`: {"groups.yaml": "[{id: a, limit: 3}]"},
	} {
		configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: kwok.ConfigMapName, Namespace: namespace}, Data: data}
		_, err := kwok.New(fake.NewClientset(configMap), namespace).Pools(t.Context())
		require.ErrorContains(t, err, want)
	}
}

func TestAGroupWithNoZoneGrowsWhereItHasTheFewest(t *testing.T) {
	inA, inB := member("a", "general"), member("b", "other")
	inA.Labels[corev1.LabelTopologyZone], inB.Labels[corev1.LabelTopologyZone] = "a", "b"
	client := fake.NewClientset(inA, inB)
	require.NoError(t, kwok.Install(t.Context(), client, namespace, []kwok.Group{{ID: "general", MaxSize: 4, Template: template()}}))

	require.NoError(t, kwok.New(client, namespace).IncreaseSize(t.Context(), "general", 3))

	for _, zone := range []string{"a", "b"} {
		assert.Len(t, listNodes(t, client, kwok.PoolLabel+"=general,"+corev1.LabelTopologyZone+"="+zone), 2)
	}
}
