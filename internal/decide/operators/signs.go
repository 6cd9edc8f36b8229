package operators

import (
	"cmp"
	"slices"
	"strings"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// The signs by which an operator's objects are known where owner references do not tell.

const (
	longhorn          = "Longhorn"
	longhornGroup     = "longhorn.io"
	longhornComponent = "longhorn.io/component"
)

// longhornDrivers are Deployments. Longhorn gives some a budget of the same name, with no label or owner.
var longhornDrivers = []string{"csi-attacher", "csi-provisioner", "csi-resizer", "csi-snapshotter"}

// beside names a custom resource in an object's namespace, or returns "" without a kind or a name.
func beside(object metav1.Object, kind, name string) string {
	if kind == "" || name == "" {
		return ""
	}
	return cluster.Ref{Kind: kind, Namespace: object.GetNamespace(), Name: name}.String()
}

func when(matches bool, owner string) string {
	if matches {
		return owner
	}
	return ""
}

// rookSign goes by a budget's name, since those of the monitors and managers have no owner.
func rookSign(_ *cluster.Cluster, object metav1.Object) string {
	_, isBudget := object.(*policyv1.PodDisruptionBudget)
	return when(object.GetLabels()[managedBy] == "rook-ceph-operator" || isBudget && strings.HasPrefix(object.GetName(), "rook-ceph-"), "Rook's CephCluster")
}

func isLonghorns(object metav1.Object) bool {
	return object.GetLabels()["longhorn.io/managed-by"] == "longhorn-manager"
}

// longhornDriverSign needs more than a name, which other storage drivers use too.
func longhornDriverSign(c *cluster.Cluster, object metav1.Object) string {
	if !slices.Contains(longhornDrivers, object.GetName()) {
		return ""
	}
	driver := c.Workload(cluster.RefTo(cluster.DeploymentKind, object))
	return when(object.GetNamespace() == "longhorn-system" || driver != nil && isLonghorns(driver.Object), longhorn)
}

func longhornSign(_ *cluster.Cluster, object metav1.Object) string {
	for owner := range ownersOf(object) {
		if owner.Group == longhornGroup {
			return longhorn
		}
	}
	labels := object.GetLabels()
	// An instance manager's budget has nothing but its selector to show.
	if budget, ok := object.(*policyv1.PodDisruptionBudget); ok && budget.Spec.Selector != nil {
		labels = budget.Spec.Selector.MatchLabels
	}
	return when(isLonghorns(object) || labels[longhornComponent] == "instance-manager", longhorn)
}

// zalandoSign knows the default labels. Owner references are off by default.
func zalandoSign(_ *cluster.Cluster, object metav1.Object) string {
	labels := object.GetLabels()
	if application := labels["application"]; application != "spilo" && application != "db-connection-pooler" {
		return ""
	}
	// Spilo also runs without the operator. Where the name's label is configured otherwise, the team's tells the two apart.
	_, hasTeam := labels["team"]
	return cmp.Or(beside(object, "postgresql", labels["cluster-name"]), when(hasTeam, "its postgresql resource"))
}

func kafkaSign(c *cluster.Cluster, object metav1.Object) string {
	owner := strimziSign(c, object)
	return when(strings.HasPrefix(owner, "Kafka "), owner)
}

// strimziSign prefers the labels, which name the Kafka where a reference names one of its parts.
func strimziSign(_ *cluster.Cluster, object metav1.Object) string {
	labels := object.GetLabels()
	labelled := beside(object, labels["strimzi.io/kind"], labels["strimzi.io/cluster"])
	for owner := range ownersOf(object) {
		switch {
		case owner.Group == "core.strimzi.io", owner.Group == "kafka.strimzi.io" && owner.Kind == "KafkaNodePool":
			return labelled
		case owner.Group == "kafka.strimzi.io":
			return cmp.Or(labelled, owner.String())
		}
	}
	return when(labels[managedBy] == "strimzi-cluster-operator", labelled)
}

func elasticsearchSign(_ *cluster.Cluster, object metav1.Object) string {
	labels := object.GetLabels()
	return when(labels["common.k8s.elastic.co/type"] == "elasticsearch", beside(object, "Elasticsearch", labels["elasticsearch.k8s.elastic.co/cluster-name"]))
}

func eksSign(_ *cluster.Cluster, object metav1.Object) string {
	labels := object.GetLabels()
	if component := labels["eks.amazonaws.com/component"]; component != "" && object.GetNamespace() == metav1.NamespaceSystem {
		return "the add-on " + component
	}
	return when(labels[managedBy] == "EKS", "the add-on "+cmp.Or(labels["app.kubernetes.io/name"], object.GetName()))
}

// addonManagerSign leaves out the mode EnsureExists, whose objects a user may edit.
func addonManagerSign(_ *cluster.Cluster, object metav1.Object) string {
	return when(object.GetLabels()["addonmanager.kubernetes.io/mode"] == "Reconcile", "the cloud's add-on manager")
}
