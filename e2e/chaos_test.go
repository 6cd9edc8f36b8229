//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/kubernetes"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/ebb-autoscaler/ebb/e2e/chaos/storm"
	"github.com/ebb-autoscaler/ebb/e2e/promises"
	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

func TestPromisesHoldInAShortChaosRun(t *testing.T) {
	report, err := storm.Run(t.Context(), storm.Options{
		Binaries: binaries, Dir: t.TempDir(), Seed: 7, Drains: 5, Kills: 1, Timeout: 10 * time.Minute, Progress: t.Logf,
	})
	require.NoError(t, err)
	t.Logf("\n%s", report)
	require.NoError(t, report.Err())
	assert.Positive(t, report.Probes)
}

func TestTheWatcherNamesEachPromiseThatARogueBreaks(t *testing.T) {
	c, tap := newTappedCluster(t, rig.Pool{Name: "general", Size: 4})
	c.deploy(rig.App{Name: "only", MilliCPU: 3900}, "general-0")
	c.deploy(rig.App{Name: "pair", MilliCPU: 100}, "general-1", "general-1")
	c.anchor("general-2")
	require.NoError(t, c.EditNode(t.Context(), "general-3", func(node *corev1.Node) { node.Spec.Unschedulable = true }))
	watcher, err := promises.Watch(t.Context(), tap, promises.Terms{})
	require.NoError(t, err)
	defer func() { assert.NoError(t, watcher.Close()) }()
	r := newRogue(c)

	// Each deed breaks rules that none before it has.
	broken := sets.New[promises.Rule]()
	breaks := func(rules ...promises.Rule) {
		t.Helper()
		broken.Insert(rules...)
		c.waitForBrokenRules(watcher, broken)
	}
	breaks()
	r.claim("general-0")
	breaks(promises.NothingLeftBehind)
	r.evict("only-0", &r.pod("only-0").UID)
	breaks(promises.RoomForReplacement, promises.SingleReplicaStaysUp)
	r.claim("general-1")
	breaks(promises.ConcurrentDrains)
	r.patchNode("general-3", `{"spec": {"unschedulable": false}}`)
	breaks(promises.ForeignCordonsStay)

	// The watcher must miss nothing across a restart.
	require.NoError(t, c.APIServer.Stop())
	require.NoError(t, c.APIServer.Start())
	require.NoError(t, c.WaitForAPIServer(t.Context()))
	r.evict("anchor-general-2", nil)
	breaks(promises.EvictionByUID, promises.EvictionFromClaimed, promises.ProtectedPodsStay)
	require.NoError(t, r.pods().Delete(t.Context(), "pair-0", metav1.DeleteOptions{}))
	breaks(promises.EvictionAPIOnly)
	_, err = r.client.CoreV1().Nodes().Create(t.Context(), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "extra"}}, metav1.CreateOptions{})
	require.NoError(t, err)
	breaks(promises.GrowthOnRequest)
	_, err = r.client.AppsV1().Deployments(corev1.NamespaceDefault).Patch(t.Context(), "pair", types.MergePatchType, []byte(`{"spec": {"replicas": 3}}`), metav1.PatchOptions{})
	require.NoError(t, err)
	breaks(promises.WorkloadsAreUntouched)
	_, err = r.client.CoreV1().Secrets(corev1.NamespaceDefault).List(t.Context(), metav1.ListOptions{})
	require.NoError(t, err)
	breaks(promises.SecretsAreUnread)
}

func newTappedCluster(t *testing.T, pools ...rig.Pool) (*testCluster, *promises.Tap) {
	t.Helper()
	tap, err := promises.NewTap(t.TempDir(), binaries.APIServer)
	require.NoError(t, err)
	c := adoptRig(t, func(ctx context.Context, binaries rig.Binaries, dir string) (*rig.Rig, error) {
		binaries.APIServer = tap.APIServer()
		return rig.Start(ctx, binaries, dir)
	})
	require.NoError(t, c.AddPools(t.Context(), rig.Namespace, pools...))
	return c, tap
}

// waitForBrokenRules waits because a request reaches the audit log after its answer.
func (c *testCluster) waitForBrokenRules(watcher *promises.Watcher, want sets.Set[promises.Rule]) {
	c.t.Helper()
	c.waitFor(fmt.Sprint("the watcher to name exactly ", sets.List(want)), func(ctx context.Context) error {
		verdict, err := watcher.Verdict(ctx)
		named := sets.New[promises.Rule]()
		for _, violation := range append(verdict.Violations, verdict.Leftovers...) {
			named.Insert(violation.Rule)
		}
		named.Delete(promises.DrainsEnd) // The rogue's drains never end, so this depends on the machine's speed.
		if err == nil && !named.Equal(want) {
			return fmt.Errorf("it names %v", sets.List(named))
		}
		return err
	})
}

// rogue has Ebb's identity, every right and none of its care.
type rogue struct {
	t      *testing.T
	client kubernetes.Interface
}

func newRogue(c *testCluster) rogue {
	c.t.Helper()
	_, err := c.Client.RbacV1().ClusterRoleBindings().Create(c.t.Context(), &rbacv1.ClusterRoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "rogue"},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "cluster-admin"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: rig.EbbUserName}},
	}, metav1.CreateOptions{})
	require.NoError(c.t, err)
	config, err := clientcmd.BuildConfigFromFlags("", c.Kubeconfig(rig.UserEbb))
	require.NoError(c.t, err)
	client, err := kubernetes.NewForConfig(config)
	require.NoError(c.t, err)
	c.waitFor("the rogue's rights", func(ctx context.Context) error {
		_, err := client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
		return err
	})
	return rogue{t: c.t, client: client}
}

func (r rogue) pods() typedcorev1.PodInterface {
	return r.client.CoreV1().Pods(corev1.NamespaceDefault)
}

func (r rogue) pod(name string) *corev1.Pod {
	r.t.Helper()
	pod, err := r.pods().Get(r.t.Context(), name, metav1.GetOptions{})
	require.NoError(r.t, err)
	return pod
}

func (r rogue) patchNode(name, patch string) {
	r.t.Helper()
	_, err := r.client.CoreV1().Nodes().Patch(r.t.Context(), name, types.MergePatchType, []byte(patch), metav1.PatchOptions{})
	require.NoError(r.t, err)
}

func (r rogue) claim(node string) {
	r.t.Helper()
	r.patchNode(node, fmt.Sprintf(`{"metadata": {"annotations": {%q: %q}}, "spec": {"unschedulable": true}}`, rig.ClaimAnnotation, `{"step": "Draining"}`))
}

func (r rogue) evict(pod string, uid *types.UID) {
	r.t.Helper()
	require.NoError(r.t, r.pods().EvictV1(r.t.Context(), &policyv1.Eviction{
		ObjectMeta:    metav1.ObjectMeta{Name: pod, Namespace: corev1.NamespaceDefault},
		DeleteOptions: &metav1.DeleteOptions{Preconditions: &metav1.Preconditions{UID: uid}},
	}))
}
