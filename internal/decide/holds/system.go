package holds

import (
	"cmp"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/advice"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// IsEbb reports whether a pod runs Ebb. It goes by what a dump shows too: a
// container named "ebb", or that name in the standard label.
func IsEbb(pod *corev1.Pod) bool {
	const name = "ebb"
	named := func(c corev1.Container) bool { return c.Name == name }
	return pod.Labels["app.kubernetes.io/name"] == name ||
		slices.ContainsFunc(pod.Spec.Containers, named) || slices.ContainsFunc(pod.Spec.InitContainers, named)
}

func (c *Checker) systemPod(s subject) []Hold {
	switch {
	case s.isMarkedSafe():
		return nil
	case IsEbb(s.Pod):
		return c.onlyEbb(s)
	case s.Namespace != metav1.NamespaceSystem || !c.settings.AutoscalerProfile.SkipNodesWithSystemPods:
		return nil
	case len(c.cluster.PDBsFor(s.Pod)) > 0:
		return nil
	}
	message, selector := fmt.Sprintf("Pod %s is a system pod with no disruption budget.", s.name()), c.selectorOf(s)
	if len(selector) == 0 || c.overlapsABudget(s.Namespace, selector) {
		return c.liftedByMark(s, ebbv1.SystemPod, addBudget, message, "If it may move, mark it")
	}
	name := c.freeBudgetName(s.workload)
	return []Hold{{
		Code: ebbv1.SystemPod, Remedy: addBudget, Message: message,
		Fix: ebbv1.Fix{
			Advice:   "Say how many may be down at once",
			Command:  text.Kubectl("-n", s.Namespace, "create", "poddisruptionbudget", text.Operand(name), "--selector="+selector.String(), "--max-unavailable=1"),
			Manifest: advice.NewBudget(s.Namespace, name, selector),
		},
	}}
}

// overlapsABudget reports whether a new budget would give some pod a second one, so that nobody could evict it.
func (c *Checker) overlapsABudget(namespace string, wanted labels.Set) bool {
	selector := labels.SelectorFromValidatedSet(wanted)
	return slices.ContainsFunc(cluster.InNamespace(c.cluster.Pods, namespace), func(pod *corev1.Pod) bool {
		return selector.Matches(labels.Set(pod.Labels)) && len(c.cluster.PDBsFor(pod)) > 0
	})
}

// freeBudgetName keeps a new budget from overwriting one that protects other pods.
func (c *Checker) freeBudgetName(workload cluster.Ref) string {
	name, taken := workload.Name, cluster.InNamespace(c.cluster.PDBs, workload.Namespace)
	for slices.ContainsFunc(taken, func(budget *policyv1.PodDisruptionBudget) bool { return budget.Name == name }) {
		name += "-pods"
	}
	return name
}

// onlyEbb holds Ebb's own pod, unless another can answer the autoscaler while it moves.
func (c *Checker) onlyEbb(s subject) []Hold {
	owner, _ := cluster.ControllerOf(s.Pod)
	for _, other := range c.cluster.PodsOf(owner) {
		if other.Spec.NodeName != s.Spec.NodeName && cluster.IsActive(other) && cluster.IsPodReady(other) {
			return nil
		}
	}
	fix := ebbv1.Fix{Advice: "Run Ebb from a Deployment with two replicas."}
	if s.owned {
		fix = ebbv1.Fix{Advice: "Run a second replica on another node, with the chart's value replicas or", Command: text.Kubectl("-n", s.Namespace, "scale", s.workload.KubectlName(), "--replicas=2")}
	}
	return newHold(ebbv1.SystemPod, addStandby, fmt.Sprintf("Pod %s runs Ebb, and no other replica is Ready on another node.", s.name()), fix)
}

// selectorOf returns a selector for all of a workload's pods, now and after a rollout.
func (c *Checker) selectorOf(s subject) labels.Set {
	workload := cmp.Or(c.cluster.Workload(s.workload), c.cluster.OwnerOf(s.Pod))
	if workload == nil {
		return nil
	}
	stable := workload.Template.Labels
	if selector := workload.Selector(); selector != nil && len(selector.MatchLabels) > 0 && len(selector.MatchExpressions) == 0 {
		stable = selector.MatchLabels
	}
	return withoutHash(stable)
}
