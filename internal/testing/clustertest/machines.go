package clustertest

import (
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// Misshapen adds r6i.xlarge nodes of EKS, "n0" and so on. Each has a pod that needs most of its 4 CPUs and an eighth of its 32Gi.
func (b *Builder) Misshapen(nodes int) (apps []App) {
	for i := range nodes {
		node := b.Node(fmt.Sprint("n", i))
		node.Labels[corev1.LabelInstanceTypeStable], node.Labels[corev1.LabelArchStable], node.Labels[corev1.LabelOSStable] = "r6i.xlarge", "amd64", "linux"
		node.Labels[corev1.LabelTopologyRegion], node.Labels[corev1.LabelTopologyZone] = "us-east-1", "us-east-1a"
		node.Status.Capacity = corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("31Gi"), "pods": resource.MustParse("58")}
		node.Status.Allocatable = corev1.ResourceList{"cpu": resource.MustParse("3920m"), "memory": resource.MustParse("30Gi"), "pods": resource.MustParse("58")}
		apps = append(apps, b.App(fmt.Sprint("app", i), "3500m", node.Name).With(func(spec *corev1.PodSpec) {
			spec.Containers[0].Resources.Requests[corev1.ResourceMemory] = resource.MustParse("4Gi")
		}))
	}
	return apps
}

// NodePool hands all nodes to Karpenter, in a NodePool "general" that leaves them to Ebb and allows some types.
func (b *Builder) NodePool(types ...string) *cluster.NodePool {
	pool := &cluster.NodePool{ObjectMeta: Meta("", "general")}
	pool.Spec.Disruption.ConsolidationPolicy = cluster.WhenEmpty
	pool.Spec.Template.Spec.Requirements = NodesWith(corev1.LabelInstanceTypeStable, "").NodeSelectorTerms[0].MatchExpressions
	pool.Spec.Template.Spec.Requirements[0].Values = types
	for _, node := range b.Nodes {
		delete(node.Labels, cluster.PoolLabel)
		node.Labels[cluster.NodePoolLabel], node.Labels[cluster.CapacityTypeLabel] = pool.Name, cluster.OnDemandCapacity
		node.OwnerReferences = []metav1.OwnerReference{{APIVersion: "karpenter.sh/v1", Kind: "NodeClaim", Name: node.Name}}
	}
	b.NodePools = append(b.NodePools, pool)
	return pool
}
