package holds

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/utils/ptr"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/advice"
	"github.com/ebb-autoscaler/ebb/internal/decide/operators"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// budgets holds a pod that the Eviction API would refuse to evict.
func (c *Checker) budgets(s subject) []Hold {
	budgets := c.cluster.PDBsFor(s.Pod)
	switch {
	case len(budgets) == 0 || s.Status.Phase == corev1.PodPending:
		return nil
	case len(budgets) > 1:
		return c.multipleBudgets(s, budgets)
	case allowsEviction(budgets[0], s.Pod):
		return nil
	case extraReplicaSatisfies(budgets[0]) && c.surge(s).Possible:
		return nil
	}
	return []Hold{c.exhaustedBudget(s, budgets[0])}
}

// BudgetAllows reports whether the pod's budget, if it has one, lets it be evicted as things stand.
func (c *Checker) BudgetAllows(pod *corev1.Pod) bool {
	budgets := c.cluster.PDBsFor(pod)
	return len(budgets) == 0 || pod.Status.Phase == corev1.PodPending || len(budgets) == 1 && allowsEviction(budgets[0], pod)
}

func allowsEviction(budget *policyv1.PodDisruptionBudget, pod *corev1.Pod) bool {
	status := budget.Status
	if !cluster.IsPodReady(pod) {
		policy := ptr.Deref(budget.Spec.UnhealthyPodEvictionPolicy, policyv1.IfHealthyBudget)
		if policy == policyv1.AlwaysAllow || status.CurrentHealthy >= status.DesiredHealthy && status.DesiredHealthy > 0 {
			return true
		}
	}
	return status.DisruptionsAllowed > 0 && status.ObservedGeneration >= budget.Generation
}

// extraReplicaSatisfies is never true of maxUnavailable, which says that no pod
// may be taken however many others run.
func extraReplicaSatisfies(budget *policyv1.PodDisruptionBudget) bool {
	status := budget.Status
	return budget.Spec.MinAvailable != nil && status.ExpectedPods > 0 && status.CurrentHealthy >= status.DesiredHealthy
}

// operatorOf also takes the pod's word, since not every operator signs its budgets.
func (c *Checker) operatorOf(s subject, budget *policyv1.PodDisruptionBudget) (operators.Operator, bool) {
	if operator, managed := operators.Of(c.cluster, budget); managed {
		return operator, true
	}
	return operators.Of(c.cluster, s.Pod)
}

func (c *Checker) multipleBudgets(s subject, budgets []*policyv1.PodDisruptionBudget) []Hold {
	var names, editable []string
	var fix ebbv1.Fix
	for _, budget := range budgets {
		names = append(names, budget.Name)
		if operator, managed := operators.Of(c.cluster, budget); managed {
			fix = ebbv1.Fix{Advice: operator.Budget}
		} else {
			editable = append(editable, budget.Name)
		}
	}
	if len(editable) > 0 {
		fix = ebbv1.Fix{
			Advice:  "Narrow the selectors so that only one budget is left for the pod",
			Command: text.Kubectl(append([]string{"-n", s.Namespace, "edit", "pdb"}, editable...)...),
		}
	}
	return newHold(ebbv1.MultipleBudgets, narrowBudgets,
		fmt.Sprintf("Pod %s is selected by the budgets %s, and the Eviction API refuses a pod that has more than one.", s.name(), text.List(names)), fix)
}

func (c *Checker) exhaustedBudget(s subject, budget *policyv1.PodDisruptionBudget) Hold {
	status := budget.Status
	h := Hold{
		Code:   ebbv1.DisruptionBudget,
		Object: ebbv1.ObjectOf("PodDisruptionBudget", budget),
		Message: fmt.Sprintf("Budget %s/%s allows no disruption (%d healthy, %d required), so pod %s cannot be evicted.",
			budget.Namespace, budget.Name, status.CurrentHealthy, status.DesiredHealthy, s.name()),
	}
	switch operator, managed := c.operatorOf(s, budget); {
	case managed:
		h.Remedy, h.Fix = askOperator, ebbv1.Fix{Advice: operator.Budget}
	case s.endsByItself():
		adviseWaiting(&h)
	case !cluster.IsPodReady(s.Pod):
		h.Remedy, h.Fix = letUnreadyGo, advice.Patch("Mend the pod, or let unready pods go", advice.LetUnreadyGo(budget))
	case status.CurrentHealthy < status.ExpectedPods || status.ObservedGeneration < budget.Generation:
		h.Remedy = awaitBudget
		h.Fix = ebbv1.Fix{Advice: "Wait for the budget's other pods to be Ready, or find out why they are not", Command: text.Kubectl("-n", s.Namespace, "describe", "pdb", budget.Name)}
	case status.ExpectedPods <= 1:
		h.Remedy, h.Fix = exposeOnlyPod, advice.Patch("If anyone's drain may take the workload down, let its pod go", advice.OneAtATime(budget))
	default:
		h.Remedy, h.Fix = loosenBudget, advice.Patch("If the workload can do without one pod, let one go at a time", advice.OneAtATime(budget))
	}
	return h
}
