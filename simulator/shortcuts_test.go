package simulator

import (
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// intricate adds to a random cluster what the shortcuts could get wrong:
// other resources, tolerations, missing labels and every option of a spread.
func intricate(seed uint64) (*ct.Builder, *rand.Rand) {
	b, random := ct.Random(seed), rand.New(rand.NewPCG(seed, 1))
	sometimes := func() bool { return random.IntN(4) == 0 }
	policy := func() *corev1.NodeInclusionPolicy {
		return []*corev1.NodeInclusionPolicy{nil, new(corev1.NodeInclusionPolicyHonor), new(corev1.NodeInclusionPolicyIgnore)}[random.IntN(3)]
	}
	others := []corev1.ResourceName{ct.GPU, corev1.ResourceEphemeralStorage}
	for _, node := range b.Nodes {
		node.Status.Allocatable[others[random.IntN(2)]] = *resource.NewQuantity(random.Int64N(5), resource.DecimalSI)
		if sometimes() {
			node.Spec.Taints = []corev1.Taint{{Key: "team", Effect: corev1.TaintEffectNoSchedule}}
		}
		if random.IntN(16) == 0 {
			delete(node.Labels, corev1.LabelTopologyZone)
		}
	}
	if seed%3 > 0 {
		entangle(b, random)
	}
	for _, pod := range b.Pods {
		if sometimes() {
			pod.Spec.Containers[0].Resources.Requests[others[random.IntN(2)]] = *resource.NewQuantity(random.Int64N(4), resource.DecimalSI)
		}
		if sometimes() {
			pod.Spec.Tolerations = []corev1.Toleration{{Key: "team", Operator: corev1.TolerationOpExists}}
		}
		if sometimes() {
			ct.Selects("ebb.dev/pool", "general")(&pod.Spec)
		}
		for _, key := range []string{corev1.LabelTopologyZone, corev1.LabelHostname} {
			if sometimes() {
				ct.Spread(b.Deployments[random.IntN(len(b.Deployments))].Spec.Selector, key)(&pod.Spec)
			}
		}
		for i := range pod.Spec.TopologySpreadConstraints {
			c := &pod.Spec.TopologySpreadConstraints[i]
			c.NodeAffinityPolicy, c.NodeTaintsPolicy, c.MinDomains = policy(), policy(), new(1+random.Int32N(5))
		}
	}
	return b, random
}

// retouched returns a copy of a node with another zone, taints and size.
func retouched(node *corev1.Node, random *rand.Rand) *corev1.Node {
	node = node.DeepCopy()
	node.Labels[corev1.LabelTopologyZone] = string("abcd"[random.IntN(4)])
	node.Spec.Taints = []corev1.Taint{{Key: "team", Effect: corev1.TaintEffectNoSchedule}}[:random.IntN(2)]
	node.Status.Allocatable[corev1.ResourceCPU] = *resource.NewQuantity(1+random.Int64N(8), resource.DecimalSI)
	return node
}

func requireShortcutsAgree(t *testing.T, s *Simulator, pods []*corev1.Pod, seen map[Cause]int) {
	t.Helper()
	for _, pod := range pods {
		pod = Replacement(pod, nil)
		whole, narrowed, screen := s.preFilter(pod), s.Try(pod), s.Screen(pod)
		passed := slices.Collect(screen.Nodes())
		for _, node := range s.Nodes() {
			require.Equal(t, whole.Refusal(node), narrowed.Refusal(node), "%s on %s", pod.Name, node.Name())
			require.Equal(t, screen.Admits(node) && screen.Shortfall(node) == 0, slices.Contains(passed, node), "the index")

			status := whole.filter(node)
			require.Equal(t, status.IsSuccess(), narrowed.Fits(node))
			if status.IsSuccess() {
				require.Contains(t, passed, node, "the screen hides %s from %s", node.Name(), pod.Name)
				continue
			}
			refusal := newRefusal(status)
			seen[refusal.Cause]++
			switch refusal.Cause {
			case Tainted, NodeAffinity:
				require.False(t, screen.Admits(node))
			case LacksResources:
				require.True(t, screen.Admits(node))
				// A resource that no node offers is no dimension, and is left to the filters.
				known := slices.DeleteFunc(refusal.Lacks, func(name corev1.ResourceName) bool { return !slices.Contains(s.Dimensions(), name) })
				require.ElementsMatch(t, known, s.Lacking(screen.Shortfall(node)))
			default:
			}
		}
	}
}

func TestTheShortcutsAgreeWithTheFilters(t *testing.T) {
	t.Parallel()
	seen := map[Cause]int{}
	for seed := range uint64(120) {
		t.Logf("seed %d", seed)
		b, random := intricate(seed)
		s := simulate(t, b)
		// From a counter for every spread to one for few.
		s.snapshot.crowd = int(seed % 8)
		requireShortcutsAgree(t, s, b.Pods, seen)

		s.Fork()
		shuffle(t, s, b.Pods)
		s.Update(s.Nodes()[0], retouched(b.Nodes[0], random))
		requireShortcutsAgree(t, s, b.Pods, seen)
		s.Revert()
		requireShortcutsAgree(t, s, b.Pods, seen)
	}
	for _, cause := range []Cause{LacksResources, Tainted, NodeAffinity, TopologySpread, PodAntiAffinity} {
		assert.Greater(t, seen[cause], 100, "the clusters should exercise %s", cause)
	}
}

func TestTheScreenFindsRoomInALargeCluster(t *testing.T) {
	b := ct.Large(ct.Mixed, 150, 1)
	requireShortcutsAgree(t, simulate(t, b), b.Pods[len(b.Pods)-20:], map[Cause]int{})
}

func TestTheScreenLeavesDevicesToTheFilters(t *testing.T) {
	b := &ct.Builder{}
	b.Node("devices")
	b.Device("devices")
	b.Node("plugin").Status.Allocatable[ct.GPU] = resource.MustParse("1")
	b.DeviceClasses[0].Spec.ExtendedResourceName = new(string(ct.GPU))
	pod := b.Pod("train", "1", "")
	pod.Spec.Containers[0].Resources.Requests[ct.GPU] = resource.MustParse("1")
	s := simulate(t, b)

	require.True(t, s.Try(pod).Fits(s.Node("devices")))
	assert.Equal(t, s.Nodes(), slices.Collect(s.Screen(pod).Nodes()))
}

func TestAWorkspaceAnswersLikeANewSimulator(t *testing.T) {
	t.Parallel()
	var workspace Workspace
	reused := 0
	for seed := range uint64(25) {
		b, random := intricate(seed)
		var away *corev1.Node
		for round := range 5 {
			before := workspace.last
			s, err := workspace.New(Objects{
				Nodes: b.Nodes, Pods: b.Pods, Namespaces: b.Namespaces,
				PersistentVolumes: b.PersistentVolumes, PersistentVolumeClaims: b.PersistentVolumeClaims,
			})
			require.NoError(t, err)
			s.snapshot.crowd = 2
			if before != nil && before.snapshot == s.snapshot {
				reused++
			}
			fresh := simulate(t, b)
			require.Equal(t, answers(fresh, b.Pods, fresh.preFilter), answers(s, b.Pods, s.Try), "seed %d, round %d", seed, round)
			requireShortcutsAgree(t, s, b.Pods, map[Cause]int{})

			// The caller leaves changes behind, some in an open fork.
			placed := slices.DeleteFunc(slices.Clone(b.Pods), func(pod *corev1.Pod) bool { return s.Node(pod.Spec.NodeName) == nil })
			shuffle(t, s, placed[:len(placed)/4])
			s.Fork()
			shuffle(t, s, placed[len(placed)/4:])
			b.Nodes, b.Pods = slices.Clone(b.Nodes), slices.Clone(b.Pods[1:])
			i, moved, ended := random.IntN(len(b.Nodes)), random.IntN(len(b.Pods)), random.IntN(len(b.Pods))
			b.Nodes[i], b.Pods[moved], b.Pods[ended] = retouched(b.Nodes[i], random), b.Pods[moved].DeepCopy(), b.Pods[ended].DeepCopy()
			b.Pods[moved].Spec.NodeName, b.Pods[ended].Status.Phase = b.Nodes[i].Name, corev1.PodSucceeded
			b.Pod("new-"+string("abcde"[round]), "500m", b.Nodes[0].Name)
			// A node goes before its pods do, and later comes back to them.
			switch round {
			case 1:
				away = b.Nodes[i]
				b.Nodes = slices.Delete(b.Nodes, i, i+1)
			case 3:
				b.Nodes = slices.Insert(b.Nodes, i, away)
			}
		}
	}
	assert.GreaterOrEqual(t, reused, 90)
}

func TestAHostPortStaysTakenWhileOneOfItsUsersRemains(t *testing.T) {
	b := &ct.Builder{}
	b.Node("n1")
	web := b.App("web", "1", "n1", "n1").With(ct.HostPort(80))
	s := simulate(t, b)

	assert.False(t, evict(s, web.Pods[0]).Fits(s.Node("n1")))
	assert.True(t, evict(s, web.Pods[1]).Fits(s.Node("n1")))
}

func TestCountersGiveTheSamePreferencesAsRecounting(t *testing.T) {
	t.Parallel()
	worsened := 0
	for seed := range uint64(150) {
		b, random := intricate(seed)
		recounting, incremental := simulate(t, b), simulate(t, b)
		incremental.snapshot.crowd = 0
		changed := retouched(b.Nodes[1], random)
		// Each node is drained in turn, with its pods sent to the others round by round.
		drain := func(s *Simulator) (causes []Cause) {
			for _, from := range s.Nodes() {
				var departed []Placement
				pods := slices.SortedFunc(from.Pods(), func(a, b *corev1.Pod) int { return strings.Compare(a.Name, b.Name) })
				for i, pod := range pods {
					preferences := s.Preferences(pod, from, departed)
					s.Remove(pod, from)
					for _, to := range s.Nodes() {
						causes = append(causes, preferences.Worsened(to))
					}
					to := s.Nodes()[(from.Index()+1+i%(len(s.Nodes())-1))%len(s.Nodes())]
					s.Add(pod, to)
					departed = append(departed, Placement{pod, to})
				}
				s.Update(s.Nodes()[1], changed)
			}
			return causes
		}
		causes := drain(recounting)
		require.Equal(t, causes, drain(incremental), "seed %d", seed)
		worsened += len(slices.DeleteFunc(causes, func(cause Cause) bool { return cause != SoftSpread }))
	}
	assert.Greater(t, worsened, 100)
}

func TestAWorkspaceFollowsTheLabelsOfNamespaces(t *testing.T) {
	b := &ct.Builder{}
	b.Node("n1")
	b.App("web", "100m", "n1")
	ct.WithNamespaceSelectors(b)
	newcomer := b.Pod("new", "100m", "")
	newcomer.Namespace, newcomer.Labels = "other", map[string]string{"app": "web"}
	var workspace Workspace
	for _, team := range []string{"bank", "shop", "bank"} {
		other := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "other", Labels: map[string]string{"team": team}}}
		s, err := workspace.New(Objects{Nodes: b.Nodes, Pods: b.Pods, Namespaces: append(slices.Clip(b.Namespaces), other)})
		require.NoError(t, err)
		assert.Equal(t, team == "bank", s.Try(newcomer).Fits(s.Node("n1")), team)
	}
}

func TestATrialThatIsUsedAgainAnswersLikeANewOne(t *testing.T) {
	t.Parallel()
	kept := 0
	for seed := range uint64(90) {
		b, random := intricate(seed)
		s := simulate(t, b)
		s.snapshot.crowd = int(seed % 2)
		trials := map[string]*Trial{}
		again := func(pod *corev1.Pod) *Trial {
			last := trials[pod.Name]
			if last == nil {
				trials[pod.Name] = s.Try(pod)
			} else if trials[pod.Name] = last.Again(); trials[pod.Name] == last {
				kept++
			}
			return trials[pod.Name]
		}
		for _, change := range []func(){
			s.Fork,
			func() { shuffle(t, s, b.Pods[len(b.Pods)-1:]) },
			func() { shuffle(t, s, b.Pods[len(b.Pods)-3:len(b.Pods)-1]) },
			func() {
				tainted := retouched(b.Nodes[1], random)
				tainted.Labels = b.Nodes[1].Labels
				s.Update(s.Nodes()[1], tainted)
			},
			func() { s.Update(s.Nodes()[0], retouched(b.Nodes[0], random)) },
			s.Revert,
		} {
			change()
			require.Equal(t, answers(s, b.Pods, s.preFilter), answers(s, b.Pods, again), "seed %d", seed)
		}
	}
	assert.Greater(t, kept, 1000)
}
