package kwok

import (
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/pools"
)

const (
	// PoolLabel names a node's group.
	PoolLabel = "ebb.dev/pool"
	// ProviderIDPrefix comes before the name in a new node's providerID.
	ProviderIDPrefix = "kwok://"

	// kwok plays the kubelet of every node with this annotation.
	kwokAnnotation = "kwok.x-k8s.io/node"

	// maxNamePrefix leaves room for a suffix in the 63 characters of a hostname label.
	maxNamePrefix = 50
	suffixLength  = 8
)

// newNode builds one of the group's nodes from its template.
func (g Group) newNode(suffix string) (*corev1.Node, error) {
	if g.Template == nil {
		return nil, fmt.Errorf("%w: pool %q has no template", pools.ErrUnsupported, g.ID)
	}
	template := g.Template.DeepCopy()
	name := namePrefix(g.ID) + "-" + suffix
	node := &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name:        name,
			Labels:      template.Labels,
			Annotations: map[string]string{kwokAnnotation: "fake"},
		},
		Spec:   corev1.NodeSpec{ProviderID: ProviderIDPrefix + name, Taints: template.Spec.Taints},
		Status: corev1.NodeStatus{Capacity: template.Status.Capacity, Allocatable: template.Status.Allocatable},
	}
	metav1.SetMetaDataLabel(&node.ObjectMeta, PoolLabel, string(g.ID))
	metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelHostname, name)
	if len(node.Status.Allocatable) == 0 {
		node.Status.Allocatable = maps.Clone(node.Status.Capacity)
	}
	return node, nil
}

// namePrefix turns an id, which is a label value, into the start of a node name.
func namePrefix(id pools.ID) string {
	prefix := strings.NewReplacer("_", "-", ".", "-").Replace(strings.ToLower(string(id)))
	return prefix[:min(len(prefix), maxNamePrefix)]
}

// pool describes the group, given its nodes.
func (g Group) pool(nodes []*corev1.Node) pools.Pool {
	pool := pools.Pool{
		ID:               g.ID,
		MinSize:          g.MinSize,
		MaxSize:          g.MaxSize,
		MinimumLowerable: true,
		Debug:            fmt.Sprintf("kwok group %s (%d to %d)", g.ID, g.MinSize, g.MaxSize),
	}
	if g.Fixed {
		pool.Scaling = pools.Fixed
	}
	for _, node := range nodes {
		if node.DeletionTimestamp == nil {
			pool.TargetSize++
		}
		pool.Instances = append(pool.Instances, instanceOf(node))
	}
	return pool
}

func instanceOf(node *corev1.Node) pools.Instance {
	if node.DeletionTimestamp != nil {
		return pools.Instance{ID: node.Spec.ProviderID, State: pools.InstanceDeleting}
	}
	return pools.Instance{ID: node.Spec.ProviderID, State: pools.InstanceRunning}
}
