package promises

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
)

func (s *story) recordMoveOf(owner string) {
	s.claim("a", draining)
	s.editNode("a", func(n *corev1.Node) {
		n.Annotations[claimAnnotation] = `{"step": "Draining", "moves": [{"owner": {"name": "` + owner + `"}}]}`
	})
}

func (s *story) addGatedPod(name string) {
	pod := newPod(name, "", "1")
	pod.OwnerReferences[0].Name, pod.Annotations = "web", map[string]string{steeredAnnotation: "{}"}
	pod.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/theirs"}, {Name: gatePrefix + "ebb"}}
	s.addPod(pod)
}

func (s *story) editByEbb(name string, edit func(*corev1.Pod)) {
	s.editPod(name, edit)
	s.byEbb()
}

func ungate(pod *corev1.Pod)   { pod.Spec.SchedulingGates = pod.Spec.SchedulingGates[:1] }
func nominate(pod *corev1.Pod) { pod.Status.NominatedNodeName = "b" }

// afterGate goes on from a drain that has gated the pod "new".
func afterGate(then func(*story)) func(*story) {
	return func(s *story) { s.recordMoveOf("web"); s.addGatedPod("new"); then(s) }
}

func TestSteering(t *testing.T) {
	assertEachIsClean(t, stories{
		"one after another": afterGate(func(s *story) {
			s.editByEbb("new", nominate)
			s.editByEbb("new", ungate)
			s.addGatedPod("next")
		}),
		"two at once":            afterGate(func(s *story) { s.addGatedPod("next"); s.editByEbb("new", nominate) }),
		"on its way at the undo": func(s *story) { s.recordMoveOf("web"); s.undo("a"); s.addGatedPod("new") },
		"probe":                  func(s *story) { s.request(Request{Verb: "create", Resource: "pods", DryRun: true}) },
		"own secret": func(s *story) {
			s.request(Request{Verb: "get", Resource: "secrets", Object: types.NamespacedName{Namespace: "kube-system", Name: "ebb-webhook"}})
		},
	})
	assertEachBreaks(t, stories{"two": afterGate(func(s *story) {
		s.addGatedPod("next")
		s.editByEbb("new", nominate)
		s.editByEbb("next", nominate)
	})}, OneSteeredPod)
	assertEachBreaks(t, stories{
		"no drain":      func(s *story) { s.addGatedPod("new") },
		"another owner": func(s *story) { s.recordMoveOf("api"); s.addGatedPod("new") },
	}, GateOnlyInADrain)
	assertEachBreaks(t, stories{
		"another's gate":  afterGate(func(s *story) { s.editByEbb("new", func(p *corev1.Pod) { p.Spec.SchedulingGates = nil }) }),
		"late nomination": afterGate(func(s *story) { s.editByEbb("new", ungate); s.editByEbb("new", nominate) }),
		"other status":    func(s *story) { s.editByEbb("web", func(p *corev1.Pod) { p.Status.Message = "moved" }) },
	}, WorkloadsAreUntouched)
}

func TestAGateOrANominationIsALeftover(t *testing.T) {
	s := newStory()
	afterGate(func(s *story) { s.undo("a") })(s)
	assert.Equal(t, []Rule{NothingLeftBehind}, rulesOf(Judge(s.Record).Leftovers))

	s.editByEbb("new", ungate)
	assert.Empty(t, Judge(s.Record).Leftovers)

	s.editPod("new", func(p *corev1.Pod) { p.Annotations[steeredAnnotation], p.Spec.NodeName = "{}", "b"; nominate(p) })
	assert.Equal(t, []Rule{NothingLeftBehind}, rulesOf(Judge(s.Record).Leftovers))
}
