package kwok

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

const pageSize = 500

func (b *Backend) groupWithMembers(ctx context.Context, id pools.ID) (*Group, []*corev1.Node, error) {
	group, err := b.group(ctx, id)
	if err != nil {
		return nil, nil, err
	}
	members, err := b.members(ctx, PoolLabel+"="+string(id))
	return group, members[id], err
}

// members lists the nodes that match a label selector, by group.
func (b *Backend) members(ctx context.Context, selector string) (map[pools.ID][]*corev1.Node, error) {
	nodes, err := kit.ListAll(func(token string) ([]corev1.Node, string, error) {
		page, err := b.client.CoreV1().Nodes().List(ctx, metav1.ListOptions{LabelSelector: selector, Limit: pageSize, Continue: token})
		if err != nil {
			return nil, "", fmt.Errorf("list nodes: %w", kit.MarkDenial(err))
		}
		return page.Items, page.Continue, nil
	})
	members := map[pools.ID][]*corev1.Node{}
	for i := range nodes {
		if node := &nodes[i]; node.Spec.ProviderID != "" {
			id := pools.ID(node.Labels[PoolLabel])
			members[id] = append(members[id], node)
		}
	}
	return members, err
}

// membersToDelete returns the named nodes and enough others to show that the minimum holds, which spares a large group a
// list of all for each deletion. If that leaves any doubt, it returns all.
func (b *Backend) membersToDelete(ctx context.Context, group *Group, nodes []pools.Node) ([]*corev1.Node, error) {
	selector := PoolLabel + "=" + string(group.ID)
	queries := []metav1.ListOptions{{LabelSelector: selector, Limit: int64(group.MinSize + len(nodes))}}
	for _, node := range nodes {
		queries = append(queries, metav1.ListOptions{LabelSelector: selector, FieldSelector: fields.OneTermEqualSelector(metav1.ObjectNameField, node.Name).String()})
	}
	byID := map[string]*corev1.Node{}
	for _, query := range queries {
		page, err := b.client.CoreV1().Nodes().List(ctx, query)
		if err != nil {
			return nil, fmt.Errorf("list nodes: %w", kit.MarkDenial(err))
		}
		for i, node := range page.Items {
			byID[node.Spec.ProviderID] = &page.Items[i]
		}
	}
	delete(byID, "")
	some := slices.Collect(maps.Values(byID))
	if group.pool(some).TargetSize-len(nodes) >= group.MinSize && !slices.ContainsFunc(nodes, func(n pools.Node) bool { return byID[n.ProviderID] == nil }) {
		return some, nil
	}
	members, err := b.members(ctx, selector)
	return members[group.ID], err
}

// nextZones returns a zone for each of some new nodes, or "" to keep the template's. Like a cloud's regional group, one whose
// template names no zone spans those of the cluster, and grows where it has the fewest nodes.
func (b *Backend) nextZones(ctx context.Context, group *Group, members []*corev1.Node, count int) ([]string, error) {
	next := make([]string, count)
	if group.Template == nil || group.Template.Labels[corev1.LabelTopologyZone] != "" {
		return next, nil
	}
	zoned, err := b.members(ctx, corev1.LabelTopologyZone)
	sizes := map[string]int{}
	for _, node := range slices.Concat(slices.Collect(maps.Values(zoned))...) {
		sizes[node.Labels[corev1.LabelTopologyZone]] = 0
	}
	zones := slices.Sorted(maps.Keys(sizes))
	for _, node := range members {
		sizes[node.Labels[corev1.LabelTopologyZone]]++
	}
	for i := 0; i < count && len(zones) > 0; i++ {
		next[i] = slices.MinFunc(zones, func(a, b string) int { return cmp.Compare(sizes[a], sizes[b]) })
		sizes[next[i]]++
	}
	return next, err
}
