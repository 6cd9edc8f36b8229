package constraints

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/operators"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/dump"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

const (
	dnsMessage = "The DNS autoscaler's preventSinglePointFailure runs two DNS replicas while there are two nodes, and the second replica can keep the second node."
	dnsChange  = "If the cluster should shrink to one node, set preventSinglePointFailure to false"
	// smallCluster is the most nodes at which the second one is worth a warning.
	smallCluster = 3
)

// dnsFindings reads the DNS autoscaler's ConfigMap or, without one, the
// argument from which the DNS autoscaler would create it.
func dnsFindings(c *cluster.Cluster, workloads []*workload) []ebbv1.Finding {
	severity := ebbv1.SeverityInfo
	if len(c.Nodes) <= smallCluster {
		severity = ebbv1.SeverityWarning
	}
	for _, name := range cluster.DNSAutoscalerConfigMaps {
		if configMap := c.ConfigMap(metav1.NamespaceSystem, name); configMap != nil {
			return dnsConfigMapFindings(c, configMap, severity)
		}
	}
	for _, w := range workloads {
		if w.Namespace == metav1.NamespaceSystem && preventsSinglePointByDefault(w.newest) {
			return w.finding(ebbv1.DNSKeepsSecondNode, severity, dnsMessage, dnsArgumentFix(w))
		}
	}
	return nil
}

func dnsArgumentFix(w *workload) ebbv1.Fix {
	const change = dnsChange + " in the ConfigMap that its --configmap argument names"
	if w.operator != nil {
		return ebbv1.Fix{Advice: change + ". The arguments themselves belong to " + w.operator.Owner + "."}
	}
	return w.edit(change + ", and in --default-params")
}

func dnsConfigMapFindings(c *cluster.Cluster, configMap *corev1.ConfigMap, severity ebbv1.Severity) []ebbv1.Finding {
	if params, ok := dump.DNSAutoscalerParamsIn(configMap.Data); !ok || !params.Linear.PreventSinglePointFailure {
		return nil
	}
	fix := ebbv1.Fix{Advice: dnsChange, Command: text.Kubectl("edit", "configmap/"+configMap.Name, "-n", configMap.Namespace)}
	if operator, ok := operators.Of(c, configMap); ok {
		fix = ebbv1.Fix{Advice: dnsChange + " in the settings of " + operator.Owner + ", which would undo an edit of the ConfigMap."}
	}
	return []ebbv1.Finding{{
		Code:     ebbv1.DNSKeepsSecondNode,
		Severity: severity,
		Object:   ebbv1.ObjectOf("ConfigMap", configMap),
		Message:  dnsMessage,
		Fix:      fix,
	}}
}

func preventsSinglePointByDefault(pod *corev1.Pod) bool {
	for i := range pod.Spec.Containers {
		if params, ok := dump.DNSAutoscalerDefaults(&pod.Spec.Containers[i]); ok && params.Linear.PreventSinglePointFailure {
			return true
		}
	}
	return false
}
