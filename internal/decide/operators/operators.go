// Package operators knows other people's controllers: which objects they write
// again, which pods are work that ends, and which pods a queue admitted. It
// reads only what a snapshot keeps, and calls no API.
package operators

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

const managedBy = "app.kubernetes.io/managed-by"

// Operator is a controller that writes an object again if someone edits it.
// Its advice is in whole sentences that name Owner and hold no command.
type Operator struct {
	// Owner is what to name: "CephCluster rook-ceph/main", or "Longhorn" where no object is known.
	Owner string
	// Budget is its own way to let a pod go that a disruption budget protects.
	Budget string
	// Template is its own way to change its pods' annotations, requests and scheduling rules.
	Template string
	// Replicas is its own way to run more replicas.
	Replicas string
	// Storage is its own way to keep its data on a persistent volume, or to move a local one.
	Storage string
}

// Of returns the operator that manages a pod, a built-in workload, a budget or
// a claim, following built-in owners upwards. A budget is not judged by its pods.
func Of(c *cluster.Cluster, object metav1.Object) (Operator, bool) {
	line := slices.Collect(lineage(c, object))
	for _, known := range profiles {
		if owner := known.ownerIn(c, line); owner != "" {
			return known.ways.of(owner), true
		}
	}
	if owner := unknownOwnerIn(line); owner != "" {
		return generalWays.of(owner), true
	}
	return Operator{}, false
}

// profile is an operator whose own ways are known.
type profile struct {
	// group and kinds are those of its owner references. No kinds means all of the group's.
	group string
	kinds []string
	// sign names the owner of an object that has no such reference, or returns "". It may be nil.
	sign func(*cluster.Cluster, metav1.Object) string
	ways ways
}

// ownerIn prefers a reference to a sign, since only the former is sure to name an object.
func (p profile) ownerIn(c *cluster.Cluster, line []metav1.Object) string {
	for _, object := range line {
		for owner := range ownersOf(object) {
			if p.group != "" && owner.Group == p.group && (p.kinds == nil || slices.Contains(p.kinds, owner.Kind)) {
				return owner.String()
			}
		}
	}
	if p.sign == nil {
		return ""
	}
	for _, object := range line {
		if owner := p.sign(c, object); owner != "" {
			return owner
		}
	}
	return ""
}

func unknownOwnerIn(line []metav1.Object) string {
	for _, object := range line {
		if owner, ok := cluster.ControllerOf(object); ok && isOperatorKind(owner.GroupKind()) {
			return owner.String()
		}
		for owner := range ownersOf(object) {
			if isOperatorKind(owner.GroupKind()) {
				return owner.String()
			}
		}
	}
	for _, object := range line {
		// Most values name a tool that applies the user's own manifests, such as Helm.
		if manager := object.GetLabels()[managedBy]; strings.Contains(strings.ToLower(manager), "operator") {
			return "the operator " + manager
		}
	}
	return ""
}

// ways are an operator's sentences, with {owner} for its name.
type ways struct{ budget, template, replicas, storage string }

func (w ways) of(owner string) Operator {
	say := func(sentences string) string { return text.Inert(strings.ReplaceAll(sentences, "{owner}", owner)) }
	return Operator{Owner: text.Inert(owner), Budget: say(w.budget), Template: say(w.template), Replicas: say(w.replicas), Storage: say(w.storage)}
}
