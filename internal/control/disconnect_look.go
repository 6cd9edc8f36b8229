package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/pools"
)

// sighting is one look at the cluster.
type sighting struct {
	*decide.View
	// published is the sidecar's status, or nil.
	published *state.Status
}

// look reads only what can bear a mark of Ebb's. The pods are most of that, so
// a caller that is waiting for something else can pass those it has seen.
func (d Disconnector) look(ctx context.Context, pods []*corev1.Pod) (sighting, error) {
	nodes, err := listAll[*corev1.Node](ctx, d.Client.CoreV1().Nodes().List)
	if err != nil {
		return sighting{}, fmt.Errorf("reading nodes: %w", err)
	}
	if pods == nil {
		if pods, err = listAll[*corev1.Pod](ctx, d.Client.CoreV1().Pods(metav1.NamespaceAll).List); err != nil {
			return sighting{}, fmt.Errorf("reading pods: %w", err)
		}
	}
	// The state is written before what it describes, so it is read after.
	stored, err := d.readState(ctx)
	if err != nil {
		return sighting{}, err
	}
	published, err := d.readStatus(ctx)
	if err != nil {
		return sighting{}, err
	}
	objects := cluster.Objects{Nodes: nodes, Pods: pods}
	if slices.ContainsFunc(pods, marks.MayHaveLostRelease) {
		if objects.ReplicaSets, err = listAll[*appsv1.ReplicaSet](ctx, d.Client.AppsV1().ReplicaSets(metav1.NamespaceAll).List); err != nil {
			return sighting{}, fmt.Errorf("reading ReplicaSets: %w", err)
		}
	}
	c := cluster.New(objects)
	// No setting bears on putting things back, and broken ones must not prevent it.
	input := decide.Input{Cluster: c, Namespace: d.Namespace, Settings: settings.Default(), State: stored, Now: time.Now().UTC()}
	if d.Pools == nil {
		isWhole := published.IsRunning(input.Now) && len(published.Problems) == 0 &&
			!slices.ContainsFunc(published.Pools, func(p state.PoolFacts) bool { return p.Reported != nil })
		input.PoolFacts = asLastSeen(decide.KnownPools(published, c), stored, isWhole)
	} else if input.PoolFacts, err = d.readPools(ctx, c); err != nil {
		return sighting{}, fmt.Errorf("reading the back end: %w", err)
	}
	return sighting{decide.NewView(input), published}, nil
}

func listAll[T cluster.Object, L runtime.Object](ctx context.Context, list func(context.Context, metav1.ListOptions) (L, error)) ([]T, error) {
	var all []T
	pages := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return list(ctx, options)
	})
	err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		object, ok := item.(T)
		if !ok {
			return fmt.Errorf("the list holds a %T", item)
		}
		object.SetManagedFields(nil)
		all = append(all, object)
		return nil
	})
	return all, err
}

func (d Disconnector) readState(ctx context.Context) (*state.State, error) {
	return state.Store{Client: d.Client, Namespace: d.Namespace}.Get(ctx)
}

func (d Disconnector) readStatus(ctx context.Context) (*state.Status, error) {
	configMap, err := d.configMap(ctx, cluster.StatusConfigMap)
	if err != nil {
		return nil, err
	}
	return state.ReadStatus(configMap)
}

// configMap returns nil if there is none.
func (d Disconnector) configMap(ctx context.Context, name string) (*corev1.ConfigMap, error) {
	configMap, err := d.Client.CoreV1().ConfigMaps(d.Namespace).Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading ConfigMap %s/%s: %w", d.Namespace, name, err)
	}
	return configMap, nil
}

func (d Disconnector) readPools(ctx context.Context, c *cluster.Cluster) ([]state.PoolFacts, error) {
	// A pool that cannot be read counts as lost, and holds up no other.
	err := d.Pools.Refresh(ctx)
	if _, partial := errors.AsType[*pools.PartialError](err); err != nil && !partial {
		return nil, err
	}
	return backendPools{Cache: d.Pools}.facts(c)
}

// asLastSeen gives every lowered pool the minimum in its record, which is the
// best there is without a back end. Unless the facts are whole, they may not even name the pool.
func asLastSeen(facts []state.PoolFacts, stored *state.State, isWhole bool) []state.PoolFacts {
	for name, pool := range stored.Pools {
		if pool.Lowering == nil {
			continue
		}
		i := slices.IndexFunc(facts, func(p state.PoolFacts) bool { return p.Name == name })
		switch {
		case i >= 0:
			facts[i].MinSize = pool.Lowering.Applied
		case !isWhole:
			facts = append(facts, state.PoolFacts{Name: name, MinSize: pool.Lowering.Applied, Reported: &state.Report{}})
		}
	}
	return facts
}
