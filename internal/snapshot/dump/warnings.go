package dump

import (
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// gap is something that a dump seems to lack.
type gap struct {
	// problem says what is missing and what that does to the plan. Empty means nothing is.
	problem string
	// kinds are those to fetch.
	kinds []string
}

// Warnings says what a dump seems to lack, each time with the command that fetches it.
func Warnings(c *cluster.Cluster) []string {
	var warnings []string
	for _, find := range []func(*cluster.Cluster) gap{
		missingPods, missingPDBs, missingOwners, missingClaims, missingVolumes, missingCSINodes, missingDevices,
		missingNamespaces, missingServices,
	} {
		if g := find(c); g.problem != "" {
			warnings = append(warnings, fmt.Sprintf("%s. Add the output of: %s", text.Safe(g.problem), getCommand(g.kinds...)))
		}
	}
	return warnings
}

// lacking words a gap of named objects.
func lacking(names sets.Set[string], noun, effect string, kinds ...string) gap {
	if len(names) == 0 {
		return gap{}
	}
	return gap{fmt.Sprintf("the dump lacks %s (%s), so %s", text.Count(len(names), noun), example(names), effect), kinds}
}

// example reads like "a" or "a and 2 more".
func example(names sets.Set[string]) string {
	first := sets.List(names)[0]
	if len(names) == 1 {
		return first
	}
	return fmt.Sprintf("%s and %d more", first, len(names)-1)
}

func missingPods(c *cluster.Cluster) gap {
	if len(c.Pods) == 0 {
		return gap{"the dump has no pods, so every node looks empty", []string{"Pod"}}
	}
	namespaces := sets.New[string]()
	for _, replicaSet := range c.ReplicaSets {
		if replicaSet.Status.Replicas > 0 {
			namespaces.Insert(replicaSet.Namespace)
		}
	}
	for _, pod := range c.Pods {
		namespaces.Delete(pod.Namespace)
	}
	if len(namespaces) == 0 {
		return gap{}
	}
	return gap{"the dump lacks the pods of namespace " + example(namespaces) + ", so nodes look emptier than they are", []string{"Pod"}}
}

func missingPDBs(c *cluster.Cluster) gap {
	if len(c.PDBs) > 0 {
		return gap{}
	}
	return gap{"the dump has no PodDisruptionBudgets, so the plan assumes that the cluster has none", []string{"PodDisruptionBudget"}}
}

func missingNamespaces(c *cluster.Cluster) gap {
	if len(c.Namespaces) > 0 {
		return gap{}
	}
	return gap{"the dump has no Namespaces, so their markers and labels go unseen", []string{"Namespace"}}
}

// missingServices goes by Services alone. Every cluster has one, and many have no NetworkPolicy.
func missingServices(c *cluster.Cluster) gap {
	isSingle := func(d *appsv1.Deployment) bool { return ptr.Deref(d.Spec.Replicas, 1) == 1 }
	if len(c.Services) > 0 || !slices.ContainsFunc(c.Deployments, isSingle) {
		return gap{}
	}
	return gap{"the dump has no Services, so the plan assumes that none selects by " + appsv1.DefaultDeploymentUniqueLabelKey, []string{"Service", "NetworkPolicy"}}
}

func missingOwners(c *cluster.Cluster) gap {
	owners, kinds := sets.New[string](), sets.New[string]()
	for _, pod := range movablePods(c) {
		if ref, _ := c.TopOwnerOf(pod); isWorkloadKind(ref) && c.Workload(ref) == nil {
			owners.Insert(ref.String())
			kinds.Insert(ref.Kind)
		}
	}
	if kinds.Has(cluster.ReplicaSetKind.Kind) {
		kinds.Insert(cluster.DeploymentKind.Kind)
	}
	return lacking(owners, "pod owner", "rollouts and changed templates go unseen, and a lone pod holds its node", sets.List(kinds)...)
}

func isWorkloadKind(ref cluster.Ref) bool {
	switch ref.GroupKind() {
	case cluster.DeploymentKind, cluster.ReplicaSetKind, cluster.StatefulSetKind, cluster.JobKind, cluster.ReplicationControllerKind:
		return true
	}
	return false
}

const cannotMove = "the pods concerned are not moved"

func missingClaims(c *cluster.Cluster) gap {
	claims := sets.New[string]()
	for _, pod := range movablePods(c) {
		for _, name := range cluster.ClaimNames(pod) {
			if c.Claim(pod.Namespace, name) == nil {
				claims.Insert(pod.Namespace + "/" + name)
			}
		}
	}
	return lacking(claims, "PersistentVolumeClaim", cannotMove, "PersistentVolumeClaim", "PersistentVolume", "StorageClass", "CSINode")
}

func missingVolumes(c *cluster.Cluster) gap {
	volumes := sets.New[string]()
	for _, claim := range c.PersistentVolumeClaims {
		if name := claim.Spec.VolumeName; name != "" && c.Volume(name) == nil {
			volumes.Insert(name)
		}
	}
	return lacking(volumes, "PersistentVolume", cannotMove, "PersistentVolume", "StorageClass", "CSINode")
}

func missingCSINodes(c *cluster.Cluster) gap {
	isCSI := func(volume *corev1.PersistentVolume) bool { return volume.Spec.CSI != nil }
	if len(c.CSINodes) > 0 || !slices.ContainsFunc(c.PersistentVolumes, isCSI) {
		return gap{}
	}
	return gap{"the dump has CSI volumes and no CSINodes, so the limits on attached volumes go unchecked", []string{"CSINode", "CSIDriver"}}
}

func missingDevices(c *cluster.Cluster) gap {
	known := sets.New[types.NamespacedName]()
	for _, claim := range c.ResourceClaims {
		known.Insert(cluster.NameOf(claim))
	}
	claims := sets.New[string]()
	for _, pod := range movablePods(c) {
		for _, name := range deviceClaimNames(pod) {
			if id := (types.NamespacedName{Namespace: pod.Namespace, Name: name}); !known.Has(id) {
				claims.Insert(id.String())
			}
		}
	}
	isAllocated := func(claim *resourcev1.ResourceClaim) bool { return claim.Status.Allocation != nil }
	if len(claims) == 0 && len(c.ResourceSlices) == 0 && slices.ContainsFunc(c.ResourceClaims, isAllocated) {
		return gap{"the dump has device claims and no ResourceSlices, so " + cannotMove, []string{"ResourceSlice", "DeviceClass"}}
	}
	return lacking(claims, "ResourceClaim", cannotMove, "ResourceClaim", "ResourceSlice", "DeviceClass")
}

func deviceClaimNames(pod *corev1.Pod) []string {
	var names []string
	for _, claim := range pod.Spec.ResourceClaims {
		names = append(names, ptr.Deref(claim.ResourceClaimName, ""))
	}
	for _, made := range pod.Status.ResourceClaimStatuses {
		names = append(names, ptr.Deref(made.ResourceClaimName, ""))
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

func movablePods(c *cluster.Cluster) []*corev1.Pod {
	return slices.DeleteFunc(slices.Clone(c.Pods), func(pod *corev1.Pod) bool {
		return pod.Spec.NodeName == "" || !cluster.MustMove(pod)
	})
}
