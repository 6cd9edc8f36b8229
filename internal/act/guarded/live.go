package guarded

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// StaleNode returns the first of the nodes that the API server no longer has as
// they were seen, or "". A watch can fall behind without a sign. The pod is the one to be evicted, and may be nil.
// One of its Ready siblings is checked too.
func (c *Client) StaleNode(ctx context.Context, seen *cluster.Cluster, pod *corev1.Pod, nodes ...string) (string, error) {
	// The reads are made at once, as every eviction waits for them.
	var reads errgroup.Group
	read := func(call func() error) {
		reads.Go(func() (err error) {
			// The loop that survives a panic is on another goroutine.
			defer func() {
				if cause := recover(); cause != nil {
					err = fmt.Errorf("panic: %v", cause)
				}
			}()
			return call()
		})
	}
	stale := make([]string, 2*len(nodes)+1)
	for i, name := range nodes {
		if name == "" {
			continue
		}
		for j, isCurrent := range []comparison{c.nodeIsCurrent, c.podsAreCurrent} {
			read(func() error {
				current, err := isCurrent(ctx, seen, name, pod)
				if err != nil {
					return fmt.Errorf("reading node %s again: %w", name, err)
				}
				if !current {
					stale[2*i+j] = name
				}
				return nil
			})
		}
	}
	if pod != nil {
		read(func() (err error) {
			stale[2*len(nodes)], err = c.staleSibling(ctx, seen, pod)
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return "", err
	}
	return cmp.Or(stale...), nil
}

// comparison reports whether the API server has some part of a node as it was seen.
type comparison func(ctx context.Context, seen *cluster.Cluster, node string, pod *corev1.Pod) (current bool, err error)

// staleSibling checks one of the pods that are to serve in the evicted pod's place, and
// returns its node if it no longer does. A workload may have been scaled down to this pod.
func (c *Client) staleSibling(ctx context.Context, seen *cluster.Cluster, pod *corev1.Pod) (string, error) {
	owner, owned := cluster.ControllerOf(marks.AsOwned(pod))
	if !owned {
		return "", nil
	}
	siblings := seen.PodsOf(owner)
	serves := func(p *corev1.Pod) bool { return p.UID != pod.UID && cluster.IsActive(p) && cluster.IsPodReady(p) }
	i := slices.IndexFunc(siblings, serves)
	if i < 0 {
		return "", nil
	}
	switch live, err := (listedPods{c.Kubernetes.CoreV1().Pods(pod.Namespace)}).Get(ctx, siblings[i].Name, metav1.GetOptions{}); {
	case apierrors.IsNotFound(err), err == nil && !serves(live):
		return siblings[i].Spec.NodeName, nil
	case err != nil:
		return "", fmt.Errorf("reading pod %s again: %w", cluster.NameOf(siblings[i]), err)
	}
	return "", nil
}

func (c *Client) nodeIsCurrent(ctx context.Context, seen *cluster.Cluster, name string, pod *corev1.Pod) (bool, error) {
	known := seen.Node(name)
	live, err := c.Kubernetes.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
	switch {
	case known == nil || apierrors.IsNotFound(err):
		return false, nil
	case err != nil:
		return false, err
	case marks.IsClaimed(known) && (pod == nil || pod.Spec.NodeName == name):
		// The move may have been recorded since the view was taken, so the version says nothing.
		claim, _ := marks.ClaimOf(live) // One that cannot be read is not the one that was seen.
		return claim != nil && claim.Interference(live) == "" && !marks.IsBeingDeleted(live), nil
	case live.ResourceVersion == known.ResourceVersion:
		return true, nil
	}
	return nodesAgree(known, live) && !slices.ContainsFunc(changedKeys(known.Labels, live.Labels), func(key string) bool {
		return mayDependOn(seen, pod, key)
	}), nil
}

// podsAreCurrent is false if a pod has come to the node, left it, changed its spec or stopped being Ready. That one which
// was ending has ended, or one has become Ready, is what a drain brings about. The pod to be evicted must be as it was judged.
func (c *Client) podsAreCurrent(ctx context.Context, seen *cluster.Cluster, node string, pod *corev1.Pod) (bool, error) {
	live, err := c.Kubernetes.CoreV1().Pods(metav1.NamespaceAll).List(ctx, metav1.ListOptions{
		FieldSelector: fields.OneTermEqualSelector("spec.nodeName", node).String(),
	})
	if err != nil {
		return false, err
	}
	unmatched := map[types.UID]*corev1.Pod{}
	for i := range live.Items {
		unmatched[live.Items[i].UID] = &live.Items[i]
	}
	for _, cached := range seen.PodsOn(node) {
		actual := unmatched[cached.UID]
		delete(unmatched, cached.UID)
		switch {
		case cached.DeletionTimestamp != nil:
		case actual == nil, actual.Generation != cached.Generation, cluster.IsPodReady(cached) && !cluster.IsPodReady(actual):
			return false, nil
		case pod != nil && cached.UID == pod.UID && cached.ResourceVersion != actual.ResourceVersion && !podsAgree(cached, actual):
			return false, nil
		}
	}
	return len(unmatched) == 0, nil
}
