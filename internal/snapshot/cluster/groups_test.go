package cluster_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

func TestANodeIsTiedToItsGroupByItsCloudsNaming(t *testing.T) {
	const (
		uuid      = "-6ec5d1a2-93b4-4c1e-8f07-2b1c9d3e4f50"
		mig       = "https://www.googleapis.com/compute/v1/projects/shop/zones/"
		scaleSets = "azure:///subscriptions/s/resourceGroups/mc_shop/providers/Microsoft.Compute/virtualMachineScaleSets/"
		aws       = "aws:///eu-west-1a/i-0abc"
	)
	for name, tc := range map[string]struct {
		label, pool, providerID string
		// The first of the groups is the node's, unless none is.
		groups []string
		none   bool
	}{
		"the same name": {cluster.PoolLabel, "web", "", []string{"web", "eks-web" + uuid}, false},
		"EKS":           {"eks.amazonaws.com/nodegroup", "web", aws, []string{"eks-web" + uuid, "eks-web-spot" + uuid}, false},
		"eksctl": {"alpha.eksctl.io/nodegroup-name", "web", aws,
			[]string{"eksctl-shop-nodegroup-web-NodeGroup-1AB2", "eksctl-shop-nodegroup-web-2-NodeGroup-3CD4"}, false},
		"kOps": {"kops.k8s.io/instancegroup", "web", aws, []string{"web.shop.example.com", "web-spot.shop.example.com"}, false},
		"AKS": {"kubernetes.azure.com/agentpool", "web", scaleSets + "aks-web-123-vmss/virtualMachines/4",
			[]string{"aks-web-123-vmss", "aks-web-12-vmss"}, false},
		"GKE": {"cloud.google.com/gke-nodepool", "web", "gce://shop/europe-west1-b/gke-shop-web-1a2b3c4d-x7k2",
			[]string{mig + "europe-west1-b/instanceGroups/gke-shop-web-1a2b3c4d-grp", mig + "europe-west1-c/instanceGroups/gke-shop-web-1a2b3c4d-grp"}, false},
		"Cluster API":       {"cluster.x-k8s.io/deployment-name", "web", aws, []string{"MachineDeployment/shop/web", "MachineDeployment/shop/web-2"}, false},
		"two that fit":      {"cluster.x-k8s.io/deployment-name", "web", aws, []string{"MachineDeployment/shop/web", "MachineDeployment/blog/web"}, true},
		"a similar name":    {"eks.amazonaws.com/nodegroup", "web", aws, []string{"eks-web-spot" + uuid, "webby"}, true},
		"an odd providerID": {"cloud.google.com/gke-nodepool", "web", "gce://", []string{mig + "b/instanceGroups/-grp"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: map[string]string{tc.label: tc.pool}}, Spec: corev1.NodeSpec{ProviderID: tc.providerID}}
			status := &cluster.AutoscalerStatus{}
			for _, group := range tc.groups {
				status.NodeGroups = append([]cluster.AutoscalerGroup{{Name: group}}, status.NodeGroups...)
			}

			group, found := status.GroupOf(node, cluster.LabelledPool(node))

			if assert.Equal(t, !tc.none, found) && found {
				assert.Equal(t, tc.groups[0], group.Name)
			}
		})
	}
}
