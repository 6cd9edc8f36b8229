package storm

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

// workPatience is how long a kill or a fault waits for work to disturb.
const workPatience = 6 * time.Second

func isDraining(node *corev1.Node) bool { return rig.StepOf(node) == rig.Draining }

func isClaimed(node *corev1.Node) bool {
	return rig.StepOf(node) != rig.Unclaimed || rig.HasTaint(node, rig.ClaimTaint)
}

func isInService(node *corev1.Node) bool { return !isClaimed(node) && !node.Spec.Unschedulable }

// isHeldByEbb is false once the autoscaler has taken the node, or someone has asked to keep it.
func isHeldByEbb(node *corev1.Node) bool {
	return rig.HasTaint(node, rig.ClaimTaint) && !rig.HasTaint(node, rig.ToBeDeletedTaint)
}

func isEmptied(node *corev1.Node) bool {
	return isHeldByEbb(node) && slices.Contains([]rig.Step{rig.Waiting, rig.HandingOver, rig.HandedOver}, rig.StepOf(node))
}

// killLeader lets the survivor work for a while, has the victim take over, and
// kills it during a drain if one comes.
func (s *storm) killLeader(ctx context.Context, dice *rand.Rand) error {
	term, delay := between(dice, s.leaseDuration, 3*s.leaseDuration), between(dice, 0, time.Second)
	// The kills are spread over the drains, so that a long run has them to its end.
	if pause(ctx, term); ctx.Err() != nil || s.kills.Load() >= int64(s.Kills) || s.kills.Load()*int64(s.Drains) > s.drains.Load()*int64(s.Kills) {
		return nil //nolint:nilerr // The storm is over.
	}
	if err := s.promoteVictim(ctx); err != nil {
		return err
	}
	if _, err := s.awaitNodes(ctx, isDraining); err != nil {
		return err
	}
	pause(ctx, delay)
	if err := s.victim.kill(); err != nil {
		return err
	}
	ctx = context.WithoutCancel(ctx)
	return errors.Join(s.countKill(ctx), s.victim.revive(ctx))
}

// promoteVictim hangs the survivor's calls about the Lease until it has lost it.
func (s *storm) promoteVictim(ctx context.Context) error {
	hang := s.survivor.proxy.Hang(rig.From(rig.AgentLease))
	defer hang.Lift()
	// This is far above a healthy change of leader.
	_, err := await(ctx, 10*s.leaseDuration, func(ctx context.Context) (bool, error) {
		holder, err := s.leader(ctx)
		return err == nil && s.isLatestVictim(holder), err
	})
	return err
}

func (s *storm) isLatestVictim(holder string) bool {
	return holder != s.survivorIdentity && holder != s.lastKilled
}

// countKill looks at what the victim left, which stays so until its Lease expires.
func (s *storm) countKill(ctx context.Context) error {
	s.kills.Add(1)
	holder, err := s.leader(ctx)
	if err != nil || !s.isLatestVictim(holder) {
		return err
	}
	s.lastKilled = holder
	s.report.LeaderKills++
	draining, drainingErr := s.nodesWhere(ctx, isDraining)
	claimed, claimedErr := s.nodesWhere(ctx, isClaimed)
	switch {
	case len(draining) > 0:
		s.report.KillsInDrain++
	case len(claimed) > 0:
		s.report.KillsInLaterStep++
	}
	return errors.Join(drainingErr, claimedErr)
}

// sampleLeader measures the survivor's share of the work, without which its footprint says little.
func (s *storm) sampleLeader(ctx context.Context, _ *rand.Rand) error {
	holder, err := s.leader(ctx)
	if err != nil {
		return err
	}
	s.report.leaderSamples++
	if holder == s.survivorIdentity {
		s.report.survivorSamples++
	}
	pause(ctx, time.Second)
	return nil
}
