package storm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/kwok"
)

// fault is something that goes wrong, and then right again.
type fault struct {
	name string
	// cards is how often it comes up in one pass through the deck.
	cards int
	// inject reports false if there was nothing for the fault to hit.
	inject func(*stage, context.Context, draw) (landed bool, err error)
}

// draw is made before a fault, so that the cluster's state cannot shift the choices after it.
type draw struct {
	lasts time.Duration
	pick  int
}

var allFaults = []fault{
	{"API server restarts", 1, (*stage).restartAPIServer},
	{"spells of evictions answered 429", 3, refuseEvictions(http.StatusTooManyRequests)},
	{"spells of evictions answered 500", 3, refuseEvictions(http.StatusInternalServerError)},
	{"hangs of the back end", 2, (*stage).hangBackend},
	{"autoscaler restarts", 2, (*stage).restartAutoscaler},
	{"uncordons of a claimed node", 3, (*stage).uncordon},
	{"keeps of a claimed node", 2, (*stage).keep},
	{"foreign cordons", 2, cordon(isInService)},
	{"foreign cordons of an emptied node", 2, cordon(isEmptied)},
	{"spells of patches to every node", 1, (*stage).patchEveryNode},
	{"claims damaged or removed", 4, (*stage).spoilClaim},
	{"states damaged or deleted", 2, (*stage).spoilState},
	{"other ConfigMaps damaged or deleted", 3, (*stage).spoilOtherRecord},
	{"spells of bad settings", 3, (*stage).breakSettings},
	{"raises of a lowered minimum", 3, (*stage).raiseMinimum},
}

// faults deals from a shuffled deck, so that a run of a few minutes meets them all.
func (s *storm) faults() actor {
	var deck []fault
	return func(ctx context.Context, dice *rand.Rand) error {
		if len(deck) == 0 {
			deck = shuffledDeck(dice)
		}
		next := deck[0]
		deck = deck[1:]
		if pause(ctx, between(dice, time.Second, 3*time.Second)); ctx.Err() != nil {
			return nil //nolint:nilerr // The storm is over.
		}
		landed, err := next.inject(s.stage, ctx, draw{lasts: between(dice, 2*time.Second, 5*time.Second), pick: dice.Int()})
		if landed {
			s.report.Faults[next.name]++
		}
		return err
	}
}

func shuffledDeck(dice *rand.Rand) []fault {
	var deck []fault
	for _, f := range allFaults {
		for range f.cards {
			deck = append(deck, f)
		}
	}
	dice.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	return deck
}

// restartAPIServer stops it gracefully, as a kill could lose the end of the audit log.
func (s *stage) restartAPIServer(ctx context.Context, _ draw) (bool, error) {
	if err := errors.Join(s.rig.APIServer.Stop(), s.rig.APIServer.Start()); err != nil {
		return false, err
	}
	return true, s.rig.WaitForAPIServer(ctx)
}

func (s *stage) restartAutoscaler(context.Context, draw) (bool, error) {
	return true, errors.Join(s.autoscaler.Kill(), s.autoscaler.Start())
}

func refuseEvictions(code int) func(*stage, context.Context, draw) (bool, error) {
	return func(s *stage, ctx context.Context, d draw) (bool, error) {
		return s.disturb(ctx, d.lasts/2, func(proxy *rig.Proxy) *rig.Fault { return proxy.Refuse(rig.IsEviction, code) })
	}
}

// hangBackend outlasts the autoscaler's deadline, so that a call that waited for it would fail.
func (s *stage) hangBackend(ctx context.Context, d draw) (bool, error) {
	return s.disturb(ctx, d.lasts+4*time.Second, func(proxy *rig.Proxy) *rig.Fault { return proxy.Hang(rig.From(rig.AgentBackend)) })
}

// disturb puts a fault on both Ebbs, and keeps it for a time from its first hit.
func (s *stage) disturb(ctx context.Context, lasts time.Duration, inject func(*rig.Proxy) *rig.Fault) (bool, error) {
	first, second := inject(s.survivor.proxy), inject(s.victim.proxy)
	defer first.Lift()
	defer second.Lift()
	hit, err := await(ctx, workPatience, func(context.Context) (bool, error) { return first.Hits()+second.Hits() > 0, nil })
	if hit {
		pause(ctx, lasts)
	}
	return hit, err
}

func (s *stage) uncordon(ctx context.Context, d draw) (bool, error) {
	isEbbs := func(node *corev1.Node) bool { return isHeldByEbb(node) && node.Spec.Unschedulable }
	nodes, err := s.awaitNodes(ctx, isEbbs)
	if len(nodes) == 0 {
		return false, err
	}
	return s.setCordon(ctx, nodes[d.pick%len(nodes)], false, isEbbs)
}

// keep takes a refusal for a miss, as the node's deletion may have begun.
func (s *stage) keep(ctx context.Context, d draw) (bool, error) {
	nodes, err := s.awaitNodes(ctx, isHeldByEbb)
	if len(nodes) == 0 {
		return false, err
	}
	err = s.command(ctx, "keep", nodes[d.pick%len(nodes)])
	if _, refused := errors.AsType[*rig.CommandError](err); refused {
		return false, nil
	}
	return err == nil, err
}

func cordon(match func(*corev1.Node) bool) func(*stage, context.Context, draw) (bool, error) {
	return func(s *stage, ctx context.Context, d draw) (bool, error) {
		nodes, err := s.awaitNodes(ctx, match)
		if len(nodes) == 0 {
			return false, err
		}
		name := nodes[d.pick%len(nodes)]
		if cordoned, err := s.setCordon(ctx, name, true, match); !cordoned {
			return false, err
		}
		pause(ctx, d.lasts)
		_, err = s.setCordon(context.WithoutCancel(ctx), name, false, func(node *corev1.Node) bool { return !rig.HasTaint(node, rig.ToBeDeletedTaint) })
		return true, err
	}
}

// setCordon changes a node that still exists and still matches.
func (s *stage) setCordon(ctx context.Context, name string, cordon bool, match func(*corev1.Node) bool) (bool, error) {
	return s.editNode(ctx, name, func(node *corev1.Node) bool {
		if !match(node) || node.Spec.Unschedulable == cordon {
			return false
		}
		node.Spec.Unschedulable = cordon
		return true
	})
}

// editNode reports whether the node still exists, and edit has changed it.
func (s *stage) editNode(ctx context.Context, name string, edit func(*corev1.Node) bool) (changed bool, err error) {
	err = s.rig.WaitFor(ctx, "a write to node "+name, func(ctx context.Context) error {
		err := s.rig.EditNode(ctx, name, func(node *corev1.Node) { changed = edit(node) })
		changed = changed && err == nil
		return ignore(err, apierrors.IsNotFound)
	})
	return changed, err
}

// patchEveryNode is another tool that keeps its heartbeat on the nodes.
func (s *stage) patchEveryNode(ctx context.Context, d draw) (bool, error) {
	nodes, err := s.nodesWhere(ctx, func(*corev1.Node) bool { return true })
	for end := time.Now().Add(d.lasts); err == nil && time.Now().Before(end); pause(ctx, 250*time.Millisecond) {
		patch := fmt.Appendf(nil, `{"metadata": {"annotations": {"example.com/heartbeat": "%d"}}}`, time.Now().UnixNano())
		for _, name := range nodes {
			_, patchErr := s.rig.Client.CoreV1().Nodes().Patch(ctx, name, types.MergePatchType, patch, metav1.PatchOptions{})
			err = cmp.Or(err, ignore(patchErr, apierrors.IsNotFound))
		}
	}
	return len(nodes) > 0, cmp.Or(context.Cause(ctx), err)
}

func (s *stage) breakSettings(ctx context.Context, d draw) (bool, error) {
	bad := []rig.Settings{"dryrun: true", "nodeOptimization: {drainTimeout: -1s}", "pools: [{"}
	err := s.writeSettings(bad[d.pick%len(bad)])
	pause(ctx, d.lasts)
	return true, errors.Join(err, s.writeSettings(s.settings))
}

func (s *stage) writeSettings(settings rig.Settings) error {
	return errors.Join(s.survivor.WriteSettings(settings), s.victim.WriteSettings(settings))
}

// raiseMinimum puts the cloud's minimum back, as Terraform would, so that Ebb has to lower it again.
func (s *stage) raiseMinimum(ctx context.Context, _ draw) (bool, error) {
	cloud := kwok.New(s.rig.Client, rig.Namespace)
	described, err := cloud.Pools(ctx)
	for _, pool := range described {
		if pool.ID == pools.ID(batch.Name) && pool.MinSize < batch.Min && pool.TargetSize >= batch.Min {
			return true, cloud.SetMinimum(ctx, pool.ID, batch.Min)
		}
	}
	return false, err
}

func ignore(err error, harmless func(error) bool) error {
	if harmless(err) {
		return nil
	}
	return err
}
