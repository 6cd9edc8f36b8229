package marks_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/diff"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

var steps = []ebbv1.DrainStep{ebbv1.Draining, ebbv1.Waiting, ebbv1.HandingOver, ebbv1.HandedOver}

func claimOf(t *testing.T, node *corev1.Node) *marks.Claim {
	t.Helper()
	claim, err := marks.OwnClaimOf(node, "ebb")
	require.NoError(t, err)
	return claim
}

// advance claims a node and takes it as far as a step, reading the claim back each time.
func advance(t *testing.T, node *corev1.Node, until ebbv1.DrainStep) {
	t.Helper()
	marks.Claim{Namespace: "ebb", By: ebbv1.NodeOptimization, Pool: "general"}.Take(node, ct.Now)
	for _, step := range steps[1:] {
		if claimOf(t, node).Step != until {
			claimOf(t, node).Enter(node, step, ct.Now)
		}
	}
}

func TestUndoLeavesTheNodeAsItWasFound(t *testing.T) {
	for name, arrange := range map[string]func(*corev1.Node){
		"plain":                 func(*corev1.Node) {},
		"no labels at all":      func(n *corev1.Node) { n.Labels, n.Annotations = nil, nil },
		"another's taint":       func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: "team", Effect: "NoSchedule"}} },
		"out of load balancers": func(n *corev1.Node) { n.Labels[corev1.LabelNodeExcludeBalancers] = "" },
		"scale-down allowed":    func(n *corev1.Node) { n.Annotations[marks.ScaleDownDisabled] = "false" },
	} {
		for _, step := range steps {
			t.Run(name+"/"+string(step), func(t *testing.T) {
				found := (&ct.Builder{}).Node("n1")
				arrange(found)
				node := found.DeepCopy()

				advance(t, node, step)
				assert.Equal(t, step == ebbv1.Draining, node.Spec.Unschedulable)
				assert.True(t, marks.HasTaint(node, marks.ClaimTaint))
				assert.Equal(t, step != ebbv1.HandedOver, node.Annotations[marks.ScaleDownDisabled] == "true")
				claimOf(t, node).Undo(node)

				assert.True(t, equality.Semantic.DeepEqual(found, node), diff.Diff(found, node))
			})
		}
	}
}

func TestUndoKeepsWhatOthersAddedMeanwhile(t *testing.T) {
	node := (&ct.Builder{}).Node("n1")
	advance(t, node, ebbv1.Draining)
	node.Annotations["weave.works/kured-reboot-in-progress"] = "now"
	claimOf(t, node).Enter(node, ebbv1.HandedOver, ct.Now)
	node.Annotations[marks.ScaleDownDisabled] = "true"

	claimOf(t, node).Undo(node)

	assert.Equal(t, "true", node.Annotations[marks.ScaleDownDisabled])
	assert.True(t, node.Spec.Unschedulable, "kured relies on the cordon")
	assert.Empty(t, node.Spec.Taints)
	assert.False(t, marks.IsClaimed(node))
}

func TestUndoLeavesANodeToAnEKSUpgradeThatHasTakenIt(t *testing.T) {
	for _, step := range steps {
		for _, upgraded := range []bool{false, true} {
			node := (&ct.Builder{}).Node("n1")
			node.Labels["eks.amazonaws.com/nodegroup"] = "general"
			advance(t, node, step)
			if upgraded {
				node.Spec.Unschedulable, node.Labels[corev1.LabelNodeExcludeBalancers] = true, "true"
			}

			claimOf(t, node).Undo(node)

			assert.Equal(t, upgraded, node.Spec.Unschedulable, step)
			assert.Equal(t, upgraded, node.Labels[corev1.LabelNodeExcludeBalancers] != "", step)
		}
	}
}

// This is format version 1. Every later release has to read it.
const storedClaim = `{"version":1,"namespace":"ebb","step":"Draining","by":"NodeOptimization","pool":"general",` +
	`"claimedAt":"2026-03-02T12:00:00Z","since":"2026-03-02T12:00:00Z","destinations":["n2"],` +
	`"moving":{"namespace":"default","name":"web-0","uid":"u1","owner":{"group":"apps","kind":"ReplicaSet","namespace":"default","name":"web"},"bound":1,"replacementFirst":true},` +
	`"deletingSince":"2026-03-02T12:00:00Z","wasOutOfLoadBalancers":true,"added":{"scaleDownDisabled":true,"scaleDownDisabledWas":"false","loadBalancerExclusion":true}}`

func TestAStoredClaimOpensWhole(t *testing.T) {
	node := (&ct.Builder{}).Node("n1")
	node.Annotations[marks.ClaimAnnotation] = storedClaim

	read, err := json.Marshal(claimOf(t, node))
	require.NoError(t, err)
	claimOf(t, node).Save(node)

	migrated := strings.NewReplacer(`"moving":{`, `"moves":[{`, `"replacementFirst":true}`, `"phase":"Surging"}]`).Replace(storedClaim)
	assert.JSONEq(t, migrated, string(read))
	assert.JSONEq(t, migrated, node.Annotations[marks.ClaimAnnotation])
}

func TestAClaimThatIsNotOursIsAnError(t *testing.T) {
	for value, want := range map[string]string{
		`{"version":2,"step":{"new":"shape"}}`:              "format version 2",
		`{"version":1,"namespace":"old","step":"Draining"}`: "the Ebb in namespace old",
	} {
		node := (&ct.Builder{}).Node("n1")
		node.Annotations[marks.ClaimAnnotation] = value
		claim, err := marks.OwnClaimOf(node, "ebb")
		require.ErrorContains(t, err, want)
		require.NotErrorIs(t, err, marks.ErrClaimLost)
		assert.Nil(t, claim)
	}
}

func TestALostClaimIsUndoneByItsOtherMarks(t *testing.T) {
	for name, lose := range map[string]func(annotations map[string]string){
		"removed":   func(a map[string]string) { delete(a, marks.ClaimAnnotation) },
		"truncated": func(a map[string]string) { a[marks.ClaimAnnotation] = a[marks.ClaimAnnotation][:40] },
		"emptied":   func(a map[string]string) { a[marks.ClaimAnnotation] = "" },
		"an unknown step": func(a map[string]string) {
			a[marks.ClaimAnnotation] = `{"version":1,"namespace":"ebb","step":"Dancing"}`
		},
		"nobody's": func(a map[string]string) { a[marks.ClaimAnnotation] = `{"version":1,"step":"Waiting"}` },
	} {
		for _, step := range steps {
			t.Run(name+"/"+string(step), func(t *testing.T) {
				found := (&ct.Builder{}).Node("n1")
				found.Labels["karpenter.sh/nodepool"] = "general"
				node := found.DeepCopy()
				advance(t, node, step)
				// What others have added since stays.
				for _, n := range []*corev1.Node{found, node} {
					n.Spec.Unschedulable = n.Spec.Unschedulable || step != ebbv1.Draining
					if step == ebbv1.HandedOver {
						n.Annotations[marks.ScaleDownDisabled] = "true"
					}
				}
				lose(node.Annotations)

				_, err := marks.OwnClaimOf(node, "ebb")
				require.ErrorIs(t, err, marks.ErrClaimLost)
				marks.SalvageClaim(node).Undo(node)

				assert.True(t, equality.Semantic.DeepEqual(found, node), diff.Diff(found, node))
			})
		}
	}
}

func TestAnEarlierReleasesCordonOnAnEmptiedNodeIsEbbs(t *testing.T) {
	for name, undo := range map[string]func(*corev1.Node){
		"by its claim": func(n *corev1.Node) { claimOf(t, n).Undo(n) },
		"by its taint": func(n *corev1.Node) { marks.SalvageClaim(n).Undo(n) },
		"at the next step": func(n *corev1.Node) {
			claimOf(t, n).Enter(n, ebbv1.HandingOver, ct.Now)
			assert.Empty(t, claimOf(t, n).Interference(n))
		},
	} {
		node := (&ct.Builder{}).Node("n1")
		marks.Cordon(node)
		node.Labels[corev1.LabelNodeExcludeBalancers] = "True"
		node.Annotations[marks.ClaimAnnotation] = strings.Replace(storedClaim, "Draining", "Waiting", 1)
		assert.Empty(t, claimOf(t, node).Interference(node), name)

		undo(node)

		assert.False(t, node.Spec.Unschedulable, name)
	}
}

func TestADamagedShieldComesDown(t *testing.T) {
	for record, isEbbs := range map[string]bool{`{"version":1,"names`: true, `{"version":2}`: false} {
		node := (&ct.Builder{}).Node("n1")
		marks.ShieldNode(node, "ebb")
		node.Annotations["ebb.dev/shield"] = record

		assert.Equal(t, isEbbs, marks.IsShieldedBy(node, "ebb"), record)
		marks.Unshield(node)
		assert.Equal(t, isEbbs, len(node.Annotations) == 0, record)
	}
}

func TestAReleasedPodIsRestoredWhole(t *testing.T) {
	web := (&ct.Builder{}).App("web", "1", "n1")
	found := web.Pods[0]
	pod := found.DeepCopy()
	guardian := metav1.OwnerReference{APIVersion: "apps/v1", Kind: "Deployment", Name: "web", UID: "uid-web"}

	require.NoError(t, marks.ReleasePod(pod, web.ReplicaSet, "ebb"))
	assert.Equal(t, map[string]string{"app": "web"}, pod.Labels)
	assert.Equal(t, []metav1.OwnerReference{found.OwnerReferences[0], guardian}, pod.OwnerReferences)
	assert.JSONEq(t, `{"version":1,"namespace":"ebb","templateHash":"v1","guardian":"uid-web",
		"owner":{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"web-v1","uid":"uid-web-v1","controller":true}}`, pod.Annotations[marks.ReleaseAnnotation])
	assert.True(t, marks.IsReleasedBy(pod, "ebb"))
	assert.False(t, marks.IsReleasedBy(pod, "other"))
	assert.Equal(t, found, marks.AsOwned(pod), "before its ReplicaSet lets go")

	pod.OwnerReferences = []metav1.OwnerReference{guardian}
	assert.Equal(t, found, marks.AsOwned(pod), "and after")
	require.ErrorContains(t, marks.ReleasePod(pod, web.ReplicaSet, "ebb"), "does not belong to a Deployment")
}

func TestAReleaseWithNoGuardianIsRestoredToo(t *testing.T) {
	found := (&ct.Builder{}).App("web", "1", "n1").Pods[0]
	pod := found.DeepCopy()
	pod.Labels, pod.OwnerReferences = map[string]string{"app": "web"}, nil
	pod.Annotations[marks.ReleaseAnnotation] = `{"version":1,"namespace":"ebb","templateHash":"v1",
		"owner":{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"web-v1","uid":"uid-web-v1","controller":true}}`

	assert.Equal(t, found, marks.AsOwned(pod))
}
