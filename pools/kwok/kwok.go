// Package kwok is a back end whose machines are only Node objects, for demos
// and tests. kwok plays their kubelets.
//
// A node belongs to the group that its [PoolLabel] names, provided that it has
// a providerID. The groups are defined in the ConfigMap ebb-kwok.
package kwok

import (
	"context"
	"fmt"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

// Backend keeps node groups in a cluster's API server.
type Backend struct {
	client    kubernetes.Interface
	namespace string
	// resizing makes the check of a group's limits and the write one step.
	resizing sync.Mutex
}

var (
	_ pools.Backend       = (*Backend)(nil)
	_ pools.MinimumSetter = (*Backend)(nil)
)

// New returns a back end for the groups that [Install] wrote to a namespace.
func New(client kubernetes.Interface, namespace string) *Backend {
	return &Backend{client: client, namespace: namespace}
}

// Pools reads every group with its nodes.
func (b *Backend) Pools(ctx context.Context) ([]pools.Pool, error) {
	groups, err := Groups(ctx, b.client, b.namespace)
	if err != nil {
		return nil, err
	}
	members, err := b.members(ctx, PoolLabel)
	if err != nil {
		return nil, err
	}
	result := make([]pools.Pool, len(groups))
	for i, group := range groups {
		result[i] = group.pool(members[group.ID])
	}
	return result, nil
}

// IncreaseSize creates delta nodes from the group's template.
func (b *Backend) IncreaseSize(ctx context.Context, id pools.ID, delta int) error {
	b.resizing.Lock()
	defer b.resizing.Unlock()

	group, members, err := b.groupWithMembers(ctx, id)
	if err != nil {
		return err
	}
	if err := group.pool(members).CheckIncrease(delta); err != nil {
		return err
	}
	zones, err := b.nextZones(ctx, group, members, delta)
	if err != nil {
		return err
	}
	return kit.Repeat(ctx, delta, func(ctx context.Context, i int) error { return b.createNode(ctx, group, zones[i]) })
}

// DecreaseTargetSize always refuses: a node exists as soon as it is asked for,
// so there is never a request to withdraw.
func (b *Backend) DecreaseTargetSize(ctx context.Context, id pools.ID, delta int) error {
	group, members, err := b.groupWithMembers(ctx, id)
	if err != nil {
		return err
	}
	return group.pool(members).CheckDecrease(delta)
}

// DeleteNodes deletes the nodes. It deletes none if one of them is not in the
// group, or if the group would fall below its minimum.
func (b *Backend) DeleteNodes(ctx context.Context, id pools.ID, nodes []pools.Node) error {
	b.resizing.Lock()
	defer b.resizing.Unlock()

	group, err := b.group(ctx, id)
	if err != nil {
		return err
	}
	members, err := b.membersToDelete(ctx, group, nodes)
	if err != nil {
		return err
	}
	doomed, err := kit.SelectLive(id, nodes, members, instanceOf)
	if err != nil {
		return err
	}
	if err := kit.CheckShrink(id, group.pool(members).TargetSize, len(doomed), group.MinSize); err != nil {
		return err
	}
	for _, node := range doomed {
		if err := b.deleteNode(ctx, node); err != nil {
			return err
		}
	}
	return nil
}

// Template returns a Ready node like those that IncreaseSize creates.
func (b *Backend) Template(ctx context.Context, id pools.ID) (*corev1.Node, error) {
	group, err := b.group(ctx, id)
	if err != nil {
		return nil, err
	}
	node, err := group.newNode("template")
	if err != nil {
		return nil, err
	}
	node.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	return node, nil
}

// SetMinimum changes the group's minimum. It creates no nodes.
func (b *Backend) SetMinimum(ctx context.Context, id pools.ID, size int) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		configMap, groups, err := readGroups(ctx, b.client, b.namespace)
		if err != nil {
			return err
		}
		group, err := findGroup(groups, id)
		if err != nil {
			return err
		}
		group.MinSize = size
		if err := encodeGroups(configMap, groups); err != nil {
			return err
		}
		if _, err := b.client.CoreV1().ConfigMaps(b.namespace).Update(ctx, configMap, metav1.UpdateOptions{}); err != nil {
			return fmt.Errorf("set the minimum of pool %q: %w", id, kit.MarkDenial(err))
		}
		return nil
	})
}

func (b *Backend) group(ctx context.Context, id pools.ID) (*Group, error) {
	groups, err := Groups(ctx, b.client, b.namespace)
	if err != nil {
		return nil, err
	}
	return findGroup(groups, id)
}

func (b *Backend) createNode(ctx context.Context, group *Group, zone string) error {
	node, err := group.newNode(rand.String(suffixLength))
	if err != nil {
		return err
	}
	if zone != "" {
		node.Labels[corev1.LabelTopologyZone] = zone
	}
	if _, err := b.client.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{}); err != nil {
		return fmt.Errorf("create node %s: %w", node.Name, kit.MarkDenial(err))
	}
	return nil
}

// deleteNode deletes by UID, to spare a node that has since taken the name.
func (b *Backend) deleteNode(ctx context.Context, node *corev1.Node) error {
	err := b.client.CoreV1().Nodes().Delete(ctx, node.Name, *metav1.NewPreconditionDeleteOptions(string(node.UID)))
	if err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("delete node %s: %w", node.Name, kit.MarkDenial(err))
	}
	return nil
}
