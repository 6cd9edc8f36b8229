package constraints

import (
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

const (
	// pileSize is well above what CronJobs keep of their history.
	pileSize = 50
	// pileAge leaves out the pods of batch work that is still going on.
	pileAge = time.Hour
)

// terminatedFindings counts by namespace, since a pile often has an owner for every pod.
func terminatedFindings(in survey) []ebbv1.Finding {
	piles := map[string]int{}
	for _, pod := range in.Cluster.Pods {
		if cluster.IsFinished(pod) && in.Now.Sub(pod.CreationTimestamp.Time) >= pileAge {
			piles[pod.Namespace]++
		}
	}
	var findings []ebbv1.Finding
	for namespace, count := range piles {
		if count < pileSize {
			continue
		}
		findings = append(findings, ebbv1.Finding{
			Code:     ebbv1.TerminatedPods,
			Severity: ebbv1.SeverityInfo,
			Object:   ebbv1.Object{Kind: "Namespace", Name: namespace},
			Message: fmt.Sprintf("It holds %d terminated pods over an hour old. They keep no node, but slow down everything that lists pods, "+
				"and their logs go with their node.", count),
			Fix: pileFix(in.Cluster, namespace),
		})
	}
	return findings
}

// pileFix looks at the young pods too, since its command would delete them with the old.
func pileFix(c *cluster.Cluster, namespace string) ebbv1.Fix {
	finished := slices.DeleteFunc(slices.Clone(cluster.InNamespace(c.Pods, namespace)), func(pod *corev1.Pod) bool { return !cluster.IsFinished(pod) })
	if operator := operatorOf(c, finished...); operator != nil {
		return ebbv1.Fix{Advice: "Have their owners clean up after themselves. Some belong to " + operator.Owner +
			", so look for a retention setting in its operator, and give your own Jobs a ttlSecondsAfterFinished."}
	}
	return ebbv1.Fix{Advice: "Give Jobs a ttlSecondsAfterFinished, and delete the pile", Command: text.Kubectl("delete", "pods", "-n", namespace,
		"--field-selector=status.phase!=Pending,status.phase!=Running,status.phase!=Unknown")}
}
