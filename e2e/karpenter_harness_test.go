//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/ebb-autoscaler/ebb/pools/kwok"
)

const (
	karpenterAPI = "/apis/karpenter.sh/v1/"
	doNotDisrupt = "karpenter.sh/do-not-disrupt"
	soldOutType  = "c6a.xlarge"

	looseDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.karpenter.sh}
spec:
  group: karpenter.sh
  scope: Cluster
  names: {plural: %[1]s, kind: %[2]s}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]`

	generalNodePool = `
apiVersion: karpenter.sh/v1
kind: NodePool
metadata: {name: general}
spec:
  disruption: {consolidationPolicy: WhenEmpty}
  template:
    spec:
      nodeClassRef: {group: karpenter.k8s.aws, kind: EC2NodeClass, name: default}
      requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [r6i.xlarge, m6i.xlarge, c6a.xlarge]}]`

	givenClaim = `
apiVersion: karpenter.sh/v1
kind: NodeClaim
metadata: {name: %s, labels: {karpenter.sh/nodepool: general}, annotations: {karpenter.sh/do-not-disrupt: "false"}}
spec: {requirements: [{key: node.kubernetes.io/instance-type, operator: In, values: [%s]}]}`
)

// karpenterStandIn gives each NodeClaim a node of the same name, and takes that away with it. It moves no pod.
type karpenterStandIn struct{ *testCluster }

type nodeClaim struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Requirements []corev1.NodeSelectorRequirement `json:"requirements"`
	} `json:"spec"`
}

func (c *testCluster) startKarpenter() karpenterStandIn {
	k := karpenterStandIn{c}
	k.post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", fmt.Sprintf(looseDefinition, "nodepools", "NodePool"))
	k.post("/apis/apiextensions.k8s.io/v1/customresourcedefinitions", fmt.Sprintf(looseDefinition, "nodeclaims", "NodeClaim"))
	k.post(karpenterAPI+"nodepools", generalNodePool)
	var running sync.WaitGroup
	running.Go(func() {
		// Whatever fails is tried again.
		wait.UntilWithContext(c.t.Context(), func(ctx context.Context) { _ = k.reconcile(ctx) }, 200*time.Millisecond)
	})
	c.t.Cleanup(running.Wait)
	return k
}

func (k karpenterStandIn) request(verb, path string) *rest.Request {
	return k.Client.Discovery().RESTClient().Verb(verb).AbsPath(path).SetHeader("Accept", "application/json").SetHeader("Content-Type", "application/yaml")
}

// post waits for a new kind to be served.
func (k karpenterStandIn) post(path, object string) {
	k.t.Helper()
	k.waitFor("a write to "+path, func(ctx context.Context) error { return k.request("POST", path).Body([]byte(object)).Do(ctx).Error() })
}

func (k karpenterStandIn) provision(name, machineType string) {
	k.t.Helper()
	k.post(karpenterAPI+"nodeclaims", fmt.Sprintf(givenClaim, name, machineType))
	k.waitForNode(name, "untainted", func(node *corev1.Node) bool { return len(node.Spec.Taints) == 0 })
}

func (k karpenterStandIn) claims(ctx context.Context) ([]nodeClaim, error) {
	var list struct {
		Items []nodeClaim `json:"items"`
	}
	body, err := k.request("GET", karpenterAPI+"nodeclaims").DoRaw(ctx)
	if err == nil {
		err = yaml.Unmarshal(body, &list)
	}
	return list.Items, err
}

func (k karpenterStandIn) claimNames() (names []string) {
	claims, err := k.claims(k.t.Context())
	require.NoError(k.t, err)
	for _, claim := range claims {
		names = append(names, claim.Name)
	}
	return names
}

func (k karpenterStandIn) reconcile(ctx context.Context) error {
	nodes, nodesErr := k.Nodes(ctx)
	claims, claimsErr := k.claims(ctx)
	err := errors.Join(nodesErr, claimsErr)
	if err != nil {
		return err
	}
	for i := range nodes {
		if !slices.ContainsFunc(claims, func(claim nodeClaim) bool { return claim.Name == nodes[i].Name }) {
			err = errors.Join(err, k.Client.CoreV1().Nodes().Delete(ctx, nodes[i].Name, metav1.DeleteOptions{}))
		}
	}
	for _, claim := range claims {
		if !slices.ContainsFunc(nodes, func(node corev1.Node) bool { return node.Name == claim.Name }) {
			err = errors.Join(err, k.launch(ctx, claim))
		}
	}
	return err
}

func (k karpenterStandIn) launch(ctx context.Context, claim nodeClaim) error {
	assert.NotEmpty(k.t, claim.Annotations[doNotDisrupt], "Karpenter would remove the node of %s while it is empty", claim.Name)
	room := corev1.ResourceList{"cpu": resource.MustParse("4"), "memory": resource.MustParse("30Gi"), "pods": resource.MustParse("58")}
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name: claim.Name, Annotations: claim.Annotations,
			OwnerReferences: []metav1.OwnerReference{{APIVersion: "karpenter.sh/v1", Kind: "NodeClaim", Name: claim.Name, UID: claim.UID}},
			Labels: labels.Merge(claim.Labels, labels.Set{
				corev1.LabelHostname: claim.Name, corev1.LabelOSStable: "linux", corev1.LabelArchStable: "amd64", corev1.LabelTopologyRegion: "us-east-1",
				corev1.LabelTopologyZone: "us-east-1a", "karpenter.sh/capacity-type": "on-demand", "karpenter.sh/initialized": "true",
			}),
		},
		Spec:   corev1.NodeSpec{ProviderID: kwok.ProviderIDPrefix + claim.Name},
		Status: corev1.NodeStatus{Capacity: room, Allocatable: room},
	}
	// As in Karpenter's kwok provider, the first requirement for a key counts.
	for _, requirement := range slices.Backward(claim.Spec.Requirements) {
		node.Labels[requirement.Key] = requirement.Values[0]
	}
	if node.Labels[corev1.LabelInstanceTypeStable] == soldOutType {
		return k.request("DELETE", karpenterAPI+"nodeclaims/"+claim.Name).Do(ctx).Error()
	}
	_, err := k.AddNode(ctx, node)
	return err
}
