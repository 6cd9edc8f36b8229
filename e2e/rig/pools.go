package rig

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/retry"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/kwok"
)

// Pool describes a kwok node group whose nodes have 4 CPUs and 16 GiB. They
// are named after it: "general-0", "general-1" and so on.
type Pool struct {
	Name string
	Size int
	Min  int
	// Max defaults to ten more than Size.
	Max   int
	Fixed bool
	// Taints go on every node, later ones too.
	Taints []corev1.Taint
	// Allocatable replaces a node's 4 CPUs, 16Gi or 110 pods.
	Allocatable corev1.ResourceList
	// Zones go to the first nodes in turn.
	Zones []string
}

// Nodes returns the names of the nodes that the pool starts with.
func (p Pool) Nodes() []string {
	names := make([]string, p.Size)
	for i := range names {
		names[i] = fmt.Sprintf("%s-%d", p.Name, i)
	}
	return names
}

func (p Pool) group() kwok.Group {
	return kwok.Group{ID: pools.ID(p.Name), MinSize: p.Min, MaxSize: cmp.Or(p.Max, p.Size+10), Fixed: p.Fixed, Template: p.node(p.Name)}
}

func (p Pool) node(name string) *corev1.Node {
	room := corev1.ResourceList{
		corev1.ResourceCPU:    resource.MustParse("4"),
		corev1.ResourceMemory: resource.MustParse("16Gi"),
		corev1.ResourcePods:   resource.MustParse("110"),
	}
	maps.Copy(room, p.Allocatable)
	return &corev1.Node{
		ObjectMeta: metav1.ObjectMeta{
			Name:   name,
			Labels: map[string]string{kwok.PoolLabel: p.Name, corev1.LabelHostname: name, corev1.LabelOSStable: "linux"},
		},
		Spec: corev1.NodeSpec{ProviderID: kwok.ProviderIDPrefix + name, Taints: p.Taints},
		Status: corev1.NodeStatus{
			Capacity:    room,
			Allocatable: room,
			Conditions:  []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue, LastTransitionTime: metav1.Now()}},
		},
	}
}

// AddPools creates the pools' nodes and makes the pools the only ones that a
// kwok back end in the given namespace knows.
func (r *Rig) AddPools(ctx context.Context, namespace string, wanted ...Pool) error {
	var groups []kwok.Group
	for _, pool := range wanted {
		groups = append(groups, pool.group())
		for i, name := range pool.Nodes() {
			node := pool.node(name)
			if len(pool.Zones) > 0 {
				node.Labels[corev1.LabelTopologyZone] = pool.Zones[i%len(pool.Zones)]
			}
			if _, err := r.AddNode(ctx, node); err != nil {
				return err
			}
		}
	}
	return kwok.Install(ctx, r.Client, namespace, groups)
}

// AddNode creates a node that takes pods at once, unless it is [NeverReady].
func (r *Rig) AddNode(ctx context.Context, node *corev1.Node) (*corev1.Node, error) {
	created, err := r.Client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("creating node %s: %w", node.Name, err)
	}
	if metav1.HasAnnotation(node.ObjectMeta, NeverReady) {
		return created, nil
	}
	// Admission taints every new node, and a pod could be refused before a
	// controller lifts the taint.
	return created, r.EditNode(ctx, node.Name, func(node *corev1.Node) {
		node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, func(taint corev1.Taint) bool {
			return taint.Key == corev1.TaintNodeNotReady
		})
	})
}

// EditNode changes a node, and tries again if someone else changed it first.
func (r *Rig) EditNode(ctx context.Context, name string, edit func(*corev1.Node)) error {
	nodes := r.Client.CoreV1().Nodes()
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		node, err := nodes.Get(ctx, name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		edit(node)
		_, err = nodes.Update(ctx, node, metav1.UpdateOptions{})
		return err
	})
}

// AnnotateNode sets one annotation.
func (r *Rig) AnnotateNode(ctx context.Context, name, key, value string) error {
	return r.EditNode(ctx, name, func(node *corev1.Node) { metav1.SetMetaDataAnnotation(&node.ObjectMeta, key, value) })
}

// Nodes lists the nodes by name.
func (r *Rig) Nodes(ctx context.Context) ([]corev1.Node, error) {
	list, err := r.Client.CoreV1().Nodes().List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, fmt.Errorf("listing nodes: %w", err)
	}
	return list.Items, nil
}
