package constraints

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/operators"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

const (
	allowOneUnavailable = `{"spec":{"minAvailable":null,"maxUnavailable":1}}`
	// keepAvailable is for pods without a replica count, which maxUnavailable needs.
	keepAvailable = `{"spec":{"maxUnavailable":null,"minAvailable":%d}}`
)

// covered is what a budget selects.
type covered struct {
	pods []*corev1.Pod
	// replicas is how many pods their controllers want. It leaves out bare pods.
	replicas int
	bare     int
}

func budgetFindings(in survey) []ebbv1.Finding {
	selected := map[*policyv1.PodDisruptionBudget][]*corev1.Pod{}
	for _, pod := range in.Cluster.Pods {
		if cluster.IsActive(pod) {
			for _, budget := range in.Cluster.PDBsFor(pod) {
				selected[budget] = append(selected[budget], pod)
			}
		}
	}
	var findings []ebbv1.Finding
	for _, budget := range in.Cluster.PDBs {
		if pods := selected[budget]; slices.ContainsFunc(pods, cluster.MustMove) {
			findings = append(findings, budgetNeverAllows(in, budget, cover(in.Cluster, pods))...)
		}
	}
	return findings
}

func cover(c *cluster.Cluster, pods []*corev1.Pod) covered {
	result, seen := covered{pods: pods}, sets.New[cluster.Ref]()
	for _, pod := range pods {
		ref, owned := c.TopOwnerOf(marks.AsOwned(pod))
		switch owner := c.Workload(ref); {
		case !owned:
			result.bare++
		case owner == nil:
			result.replicas++
		case !seen.Has(ref):
			seen.Insert(ref)
			result.replicas += owner.Replicas
		}
	}
	return result
}

func budgetNeverAllows(in survey, budget *policyv1.PodDisruptionBudget, c covered) []ebbv1.Finding {
	cause := whyNeverAllows(&budget.Spec, c)
	if cause == "" {
		return nil
	}
	finding := ebbv1.Finding{
		Code:     ebbv1.BudgetNeverAllows,
		Severity: ebbv1.SeverityBlocking,
		Object:   ebbv1.ObjectOf("PodDisruptionBudget", budget),
		Message:  cause + ", so it allows no eviction even when all its pods are healthy.",
		Fix:      budgetFix(in.Cluster, budget, c),
	}
	if wanted := budget.Spec.MinAvailable; wanted != nil && c.replicas+c.bare == 1 && scaled(wanted, 1) == 1 && in.holds.Surge(c.pods[0]).Possible {
		finding.Severity = ebbv1.SeverityWarning
		finding.Message += " Ebb gets past it by starting the replacement first, but the autoscaler and upgrades cannot."
	}
	return []ebbv1.Finding{finding}
}

func budgetFix(c *cluster.Cluster, budget *policyv1.PodDisruptionBudget, selected covered) ebbv1.Fix {
	isService := func(pod *corev1.Pod) bool { return operators.Task(pod) == "" }
	if !slices.ContainsFunc(selected.pods, isService) {
		return ebbv1.Fix{Advice: "It protects " + operators.Task(selected.pods[0]) + ", so wait for that to finish."}
	}
	if operator, ok := operators.Of(c, budget); ok {
		return ebbv1.Fix{Advice: operator.Budget}
	}
	// Not every operator marks its budgets.
	if operator := operatorOf(c, selected.pods...); operator != nil {
		return ebbv1.Fix{Advice: operator.Budget}
	}
	patch := allowOneUnavailable
	if selected.replicas == 0 {
		patch = fmt.Sprintf(keepAvailable, len(selected.pods)-1)
	}
	return ebbv1.Fix{Advice: "Allow one disruption", Command: text.Kubectl("patch", "pdb/"+budget.Name, "-n", budget.Namespace, "--type=merge", "-p", patch)}
}

// whyNeverAllows follows the disruption controller's sums for a workload at
// full health. It returns "" if they allow an eviction.
func whyNeverAllows(spec *policyv1.PodDisruptionBudgetSpec, c covered) string {
	needsReplicas := spec.MaxUnavailable != nil || spec.MinAvailable != nil && spec.MinAvailable.Type == intstr.String
	switch total := c.replicas + c.bare; {
	case spec.MinAvailable == nil && spec.MaxUnavailable == nil:
		return "It sets neither minAvailable nor maxUnavailable"
	case total == 0:
		return "" // Its workloads are on their way out.
	case needsReplicas && c.replicas == 0:
		return "It needs a replica count, and its pods have no controller"
	case spec.MaxUnavailable != nil && scaled(spec.MaxUnavailable, c.replicas) == 0 && c.bare == 0:
		return "Its maxUnavailable is " + spec.MaxUnavailable.String()
	case spec.MaxUnavailable == nil && scaled(spec.MinAvailable, c.replicas) >= total:
		return fmt.Sprintf("Its minAvailable is %s with %s", spec.MinAvailable, text.Count(total, "replica"))
	}
	return ""
}

// scaled rounds a percentage up, as budgets do. A malformed value counts as zero.
func scaled(value *intstr.IntOrString, total int) int {
	count, err := intstr.GetScaledValueFromIntOrPercent(value, total, true)
	if err != nil {
		return 0
	}
	return count
}

func overlappingBudgets(in survey, w *workload) []ebbv1.Finding {
	for _, pod := range w.pods {
		budgets := in.Cluster.PDBsFor(pod)
		if len(budgets) < 2 {
			continue
		}
		names := make([]string, len(budgets))
		for i, budget := range budgets {
			names[i] = budget.Name
		}
		return w.finding(ebbv1.OverlappingBudgets, ebbv1.SeverityBlocking,
			"Budgets "+text.List(names)+" select the same pods, and the Eviction API refuses a pod that has more than one.",
			overlapFix(in.Cluster, w, budgets))
	}
	return nil
}

// overlapFix offers for editing only a budget that is known to be the user's own.
func overlapFix(c *cluster.Cluster, w *workload, budgets []*policyv1.PodDisruptionBudget) ebbv1.Fix {
	var own []string
	var managed *policyv1.PodDisruptionBudget
	var owner string
	for _, budget := range budgets {
		if operator, ok := operators.Of(c, budget); ok {
			managed, owner = budget, operator.Owner
		} else {
			own = append(own, budget.Name)
		}
	}
	if len(own) == 0 {
		return ebbv1.Fix{Advice: "Operators write all of these budgets, so the overlap has to end in their settings. Start with " + owner + "."}
	}
	edit := text.Kubectl("edit", "pdb/"+own[len(own)-1], "-n", w.Namespace)
	switch {
	case managed != nil:
		return ebbv1.Fix{Advice: text.Inert(fmt.Sprintf("Keep %s, which belongs to %s, and take these pods out of %s", managed.Name, owner, text.List(own))), Command: edit}
	case w.operator != nil:
		return ebbv1.Fix{Advice: "One of these budgets may belong to " + w.operator.Owner + ". Keep that one, and take these pods out of those that you wrote."}
	}
	return ebbv1.Fix{Advice: "Narrow the budgets until one is left, or delete the others", Command: edit}
}
