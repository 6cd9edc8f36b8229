package storm

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/pools/kwok"
)

// wavePatience bounds each part of a wave, which a fault may hold up.
const wavePatience = 45 * time.Second

// tide is a pool's changing load.
type tide struct {
	pool rig.Pool
	// Each pod of large needs a node of its own, and those of small fill the gaps.
	large rig.App
	small []rig.App
	// single starts again at high tide, so that it has to be moved.
	single rig.App
}

// waves has the autoscaler add nodes, spreads pods over them, and then leaves
// them so lightly used that Ebb drains them.
func (s *storm) waves(t tide) actor {
	// These are about as many as a pool needs between waves.
	lowTideNodes := 2 + 3*s.Scale
	return func(ctx context.Context, dice *rand.Rand) error {
		nodes := 9 + dice.IntN(4)
		rise := []rig.Condition{s.scale(t.large, nodes*s.Scale), s.smallChange(dice)}
		spread := []rig.Condition{s.roll(t.single, dice.Uint32()), s.runJob(t.pool), s.storeData(t.pool, dice.Int())}
		for _, app := range t.small {
			rise, spread = slices.Insert(rise, 0, s.scale(app, 2+dice.IntN(2))), append(spread, s.scale(app, nodes+dice.IntN(3)))
		}
		fall := []rig.Condition{s.scale(t.large, dice.IntN(2)), s.smallChange(dice)}

		if err := s.applyAndAwait(ctx, s.isPlaced(t.large), rise...); err != nil {
			return err
		}
		if err := s.applyAndAwait(ctx, s.isPlaced(t.small[len(t.small)-1]), spread...); err != nil {
			return err
		}
		if err := s.applyAndAwait(ctx, s.hasShrunk(t.pool, lowTideNodes), fall...); err != nil {
			return err
		}
		return s.rig.WaitFor(ctx, "a volume to go", s.dropData(t.pool))
	}
}

// isPlaced takes an error for "not yet", as the API server may be away.
func (s *storm) isPlaced(app rig.App) event {
	return func(ctx context.Context) (bool, error) {
		deployment, err := s.rig.Client.AppsV1().Deployments(corev1.NamespaceDefault).Get(ctx, app.Name, metav1.GetOptions{})
		return err == nil && deployment.Status.ReadyReplicas >= *deployment.Spec.Replicas, nil
	}
}

func (s *storm) hasShrunk(pool rig.Pool, to int) event {
	return func(ctx context.Context) (bool, error) {
		inService, err := s.nodesWhere(ctx, func(node *corev1.Node) bool {
			return node.Labels[kwok.PoolLabel] == pool.Name && (!isClaimed(node) || isDraining(node))
		})
		return len(inService) <= to, err
	}
}

// applyAndAwait repeats each change until it is made, and gives the effect time to show.
func (s *storm) applyAndAwait(ctx context.Context, effect event, changes ...rig.Condition) error {
	for _, change := range changes {
		if err := s.rig.WaitFor(ctx, "a change to a workload", change); err != nil {
			return err
		}
	}
	_, err := await(ctx, wavePatience, effect)
	return err
}

func (s *storm) smallChange(dice *rand.Rand) rig.Condition {
	rolling := []rig.App{web, queue, single, budgetedSingle}
	visits := dice.IntN(3) / 2 // A pod that holds its node is there a third of the time.
	changes := []rig.Condition{
		s.roll(rolling[dice.IntN(len(rolling))], dice.Uint32()),
		s.scaleStatefulSet(1 + dice.IntN(3)),
		s.scale(marked, visits),
		s.scale(scratch, visits),
		s.setBarePod(visits > 0),
	}
	return changes[dice.IntN(len(changes))]
}

func (s *storm) scale(app rig.App, replicas int) rig.Condition {
	return s.patchDeployment(app, replicasPatch(replicas))
}

func (s *storm) roll(app rig.App, version uint32) rig.Condition {
	return s.patchDeployment(app, fmt.Appendf(nil, `{"spec": {"template": {"metadata": {"annotations": {"version": "%d"}}}}}`, version))
}

func replicasPatch(replicas int) []byte {
	return fmt.Appendf(nil, `{"spec": {"replicas": %d}}`, replicas)
}

func (s *storm) patchDeployment(app rig.App, patch []byte) rig.Condition {
	return func(ctx context.Context) error {
		_, err := s.rig.Client.AppsV1().Deployments(corev1.NamespaceDefault).Patch(ctx, app.Name, types.MergePatchType, patch, metav1.PatchOptions{})
		return err
	}
}

func (s *storm) scaleStatefulSet(replicas int) rig.Condition {
	return func(ctx context.Context) error {
		_, err := s.rig.Client.AppsV1().StatefulSets(corev1.NamespaceDefault).Patch(ctx, statefulSetName, types.MergePatchType, replicasPatch(replicas), metav1.PatchOptions{})
		return err
	}
}

func (s *storm) setBarePod(present bool) rig.Condition {
	return func(ctx context.Context) error {
		pods := s.rig.Client.CoreV1().Pods(corev1.NamespaceDefault)
		if !present {
			return ignore(pods.Delete(ctx, barePodName, metav1.DeleteOptions{}), apierrors.IsNotFound)
		}
		_, err := pods.Create(ctx, &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: barePodName}, Spec: podSpec(batch, "200m")}, metav1.CreateOptions{})
		return ignore(err, apierrors.IsAlreadyExists)
	}
}
