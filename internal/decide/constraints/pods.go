package constraints

import (
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

const safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"

var workloadChecks = []func(survey, *workload) []ebbv1.Finding{
	overlappingBudgets,
	hardHostnameSpread,
	requiredAntiAffinity,
	preferredAntiAffinity,
	singleReplica,
	noReadinessProbe,
	noRequests,
}

func workloadFindings(in survey, workloads []*workload) []ebbv1.Finding {
	var findings []ebbv1.Finding
	for _, w := range workloads {
		for _, check := range workloadChecks {
			findings = append(findings, check(in, w)...)
		}
	}
	return findings
}

func hardHostnameSpread(_ survey, w *workload) []ebbv1.Finding {
	for _, spread := range w.newest.Spec.TopologySpreadConstraints {
		if spread.TopologyKey != corev1.LabelHostname || spread.WhenUnsatisfiable != corev1.DoNotSchedule {
			continue
		}
		rule := fmt.Sprintf("Its pods must spread over nodes with a skew of at most %d", spread.MaxSkew)
		if policy := spread.NodeTaintsPolicy; policy != nil && *policy == corev1.NodeInclusionPolicyHonor {
			return w.finding(ebbv1.HardHostnameSpread, ebbv1.SeverityInfo, rule+", which limits where they can move.",
				w.edit("Set whenUnsatisfiable: ScheduleAnyway on the hostname constraint"))
		}
		return w.finding(ebbv1.HardHostnameSpread, ebbv1.SeverityWarning,
			rule+". A drained node still counts as one with none of them, so the others may refuse its pods.",
			w.edit("Set whenUnsatisfiable: ScheduleAnyway or nodeTaintsPolicy: Honor on the hostname constraint"))
	}
	return nil
}

func requiredAntiAffinity(_ survey, w *workload) []ebbv1.Finding {
	terms := antiAffinityOf(w.newest).RequiredDuringSchedulingIgnoredDuringExecution
	if len(terms) == 0 {
		return nil
	}
	fix := w.edit("Make the anti-affinity preferred, or spread the pods over zones instead")
	if w.operator != nil || w.isStateful() {
		fix = w.edit("The rule may keep copies of data apart. If it does not, make it preferred")
	}
	for _, term := range terms {
		if term.TopologyKey == corev1.LabelHostname && len(w.pods) > 1 && selectsItself(term, w.newest) {
			return w.finding(ebbv1.RequiredAntiAffinity, ebbv1.SeverityWarning,
				fmt.Sprintf("No two of its pods may share a node, so it keeps %s however idle they are.", text.Count(len(w.pods), "node")), fix)
		}
	}
	return w.finding(ebbv1.RequiredAntiAffinity, ebbv1.SeverityInfo,
		fmt.Sprintf("Its pods may not share a %s with certain pods, which limits where they can move.", terms[0].TopologyKey), fix)
}

func preferredAntiAffinity(in survey, w *workload) []ebbv1.Finding {
	if len(antiAffinityOf(w.newest).PreferredDuringSchedulingIgnoredDuringExecution) == 0 {
		return nil
	}
	const setting = "nodeOptimization.respectPreferredAntiAffinity"
	if in.Settings.NodeOptimization.RespectPreferredAntiAffinity {
		return w.finding(ebbv1.PreferredAntiAffinity, ebbv1.SeverityInfo,
			"Its preferred anti-affinity counts as required, because "+setting+" is on, and may keep nodes.",
			w.edit("If its pods may share a node, remove the preference"))
	}
	return w.finding(ebbv1.PreferredAntiAffinity, ebbv1.SeverityInfo,
		"Its anti-affinity is only preferred, so with fewer nodes the pods that it keeps apart may end up together.",
		w.edit("If they must stay apart, turn on "+setting+", or make the rule required"))
}

func antiAffinityOf(pod *corev1.Pod) corev1.PodAntiAffinity {
	if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
		return corev1.PodAntiAffinity{}
	}
	return *pod.Spec.Affinity.PodAntiAffinity
}

func selectsItself(term corev1.PodAffinityTerm, pod *corev1.Pod) bool {
	selector, err := metav1.LabelSelectorAsSelector(term.LabelSelector)
	inOwnNamespace := len(term.Namespaces) == 0 || slices.Contains(term.Namespaces, pod.Namespace)
	return err == nil && inOwnNamespace && selector.Matches(labels.Set(pod.Labels))
}

func singleReplica(in survey, w *workload) []ebbv1.Finding {
	if !w.isScalable() || replicasOf(in.Cluster, w) != 1 || isFiller(in, w) {
		return nil
	}
	fix := singleReplicaFix(w)
	surge := in.holds.Surge(w.newest)
	if surge.Possible {
		return w.finding(ebbv1.SingleReplica, ebbv1.SeverityInfo,
			"It has one replica. Ebb starts the replacement before evicting it, but the autoscaler's own drains and upgrades do not.", fix)
	}
	message := "It has one replica, so it is down while its pod moves."
	if surge.Obstacle != "" {
		message = "It has one replica, and would be down while its pod moves: " + surge.Obstacle +
			". Ebb keeps its node, unless the pod is marked safe-to-evict or nodeOptimization.allowDowntime is on."
	}
	return w.finding(ebbv1.SingleReplica, ebbv1.SeverityWarning, message, fix)
}

func singleReplicaFix(w *workload) ebbv1.Fix {
	// A second replica of a database that knows nothing of the first splits its data.
	const unknown = "Only its software's own documentation can say whether it runs as more than one. "
	switch {
	case w.operator != nil:
		return ebbv1.Fix{Advice: w.operator.Replicas}
	case !w.isStateful():
		return ebbv1.Fix{Advice: "Run two replicas, if the application allows", Command: w.kubectl("scale", "--replicas=2")}
	case w.newest.Annotations[safeToEvict] == "true":
		return ebbv1.Fix{Advice: unknown + "It is marked safe-to-evict, so there is nothing to do if a short outage is acceptable."}
	}
	return w.edit(unknown + "If a short outage is acceptable, now and at each move, annotate its pod template with " + safeToEvict + "=true")
}

func replicasOf(c *cluster.Cluster, w *workload) int {
	if owner := c.Workload(w.Ref); owner != nil {
		return owner.Replicas
	}
	return len(w.pods)
}

func noReadinessProbe(in survey, w *workload) []ebbv1.Finding {
	spec := &w.newest.Spec
	hasProbe := func(c corev1.Container) bool { return c.ReadinessProbe != nil }
	if slices.ContainsFunc(spec.Containers, hasProbe) || len(spec.ReadinessGates) > 0 ||
		w.runsToCompletion() || w.GroupKind() == podKind || isFiller(in, w) {
		return nil
	}
	severity := ebbv1.SeverityInfo
	if slices.ContainsFunc(spec.Containers, func(c corev1.Container) bool { return len(c.Ports) > 0 }) {
		severity = ebbv1.SeverityWarning
	}
	return w.finding(ebbv1.NoReadinessProbe, severity,
		"No container has a readiness probe, so a replacement counts as Ready, and the next pod is evicted, before it can serve.",
		w.edit("Add a readinessProbe"))
}

func noRequests(_ survey, w *workload) []ebbv1.Finding {
	spec := &w.newest.Spec
	for _, container := range spec.Containers {
		var missing []string
		for _, name := range []corev1.ResourceName{corev1.ResourceCPU, corev1.ResourceMemory} {
			if !requests(&container.Resources, name) && !requests(spec.Resources, name) {
				missing = append(missing, string(name))
			}
		}
		if len(missing) > 0 {
			return w.finding(ebbv1.NoRequests, ebbv1.SeverityWarning,
				fmt.Sprintf("Container %s has no request for %s, so it seems to fit on any node, and a packed node may run short.", container.Name, text.List(missing)),
				w.edit("Set its requests to what `"+text.Kubectl("top", "pod", "--containers", "-n", w.Namespace)+"` shows"))
		}
	}
	return nil
}

func requests(resources *corev1.ResourceRequirements, name corev1.ResourceName) bool {
	if resources == nil {
		return false
	}
	amount := resources.Requests[name]
	return amount.Sign() > 0
}
