package planner

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/internal/verdict"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// awaitsOfAutoscaler lists the autoscaler's own conditions that a handed-over
// node does not meet yet. Its status names no node, so they are worked out
// from autoscalerProfile.
func (v *View) awaitsOfAutoscaler(n *node) []await {
	awaits := slices.Concat(v.autoscalerTrouble(), v.outdatedMinimum(n.pool), v.daemonsOverThreshold(n))
	profile := v.Settings.AutoscalerProfile
	for _, timer := range []struct {
		name, flag string
		start      time.Time
		length     time.Duration
	}{
		{"unneeded time", "scale-down-unneeded-time", unneededSince(n), profile.ScaleDownUnneededTime},
		{"cooldown after a scale-up", "scale-down-delay-after-add", v.lastScaleUp(), profile.ScaleDownDelayAfterAdd},
		{"cooldown after a failed deletion", "scale-down-delay-after-failure", v.State.LastFailedDeletion, profile.ScaleDownDelayAfterFailure},
	} {
		if end := timer.start.Add(timer.length); v.Now.Before(end) {
			awaits = append(awaits, await{
				fmt.Sprintf("the autoscaler's %s (%s) ends at about %s", timer.name, text.Duration(timer.length), verdict.Time(end)),
				"Wait, or lower the autoscaler's --" + timer.flag + ".", end,
			})
		}
	}
	if len(awaits) == 0 {
		awaits = append(awaits, await{
			message: "by autoscalerProfile, the autoscaler should be removing the node now",
			fix:     "If it does not, check that the profile matches its flags, and read its log at -v=4.",
		})
	}
	return awaits
}

func unneededSince(n *node) time.Time {
	if since, ok := marks.TaintedAt(n.Node, marks.DeletionCandidate); ok && since.After(n.claim.Since) {
		return since
	}
	return n.claim.Since
}

// lastScaleUp falls back on the newest node, for an autoscaler that does not call Ebb.
func (v *View) lastScaleUp() time.Time {
	last := v.State.LastScaleUp
	if !last.IsZero() {
		return last
	}
	for _, p := range v.pools {
		if p.newest.After(last) {
			last = p.newest
		}
	}
	return last
}

// AutoscalerTrouble says why the autoscaler would remove no node just now, or returns "".
func (v *View) AutoscalerTrouble() string {
	if trouble := v.autoscalerTrouble(); len(trouble) > 0 {
		return trouble[0].message
	}
	return ""
}

// IsFixed reports whether a pool's machines are Ebb's to delete, and not the autoscaler's.
func (v *View) IsFixed(name string) bool {
	return slices.ContainsFunc(v.pools, func(p *pool) bool { return p.Name == name && p.fixed })
}

func (v *View) autoscalerTrouble() []await {
	status := v.Cluster.AutoscalerStatus()
	if status == nil {
		return nil
	}
	var awaits []await
	if status.ClusterWide.IsUnhealthy() {
		awaits = append(awaits, await{
			message: "the autoscaler finds the cluster unhealthy, and removes nothing until fewer nodes are unready",
			fix:     "Mend or delete the unready nodes: " + text.Kubectl("get", "nodes"),
		})
	}
	silence := max(5*time.Minute, 3*v.Settings.AutoscalerProfile.ScanInterval)
	if updated, ok := status.Updated(); ok && v.Now.Sub(updated) > silence {
		awaits = append(awaits, await{
			message: "the autoscaler has not finished a loop since " + verdict.Time(updated),
			fix:     "Check that it is running, and read its log.",
		})
	}
	return awaits
}

// outdatedMinimum finds the autoscaler that has not read the lowered minimum from the cloud yet.
func (v *View) outdatedMinimum(p *pool) []await {
	status := v.Cluster.AutoscalerStatus()
	if status == nil || p == nil || !p.Direct {
		return nil
	}
	for _, group := range status.NodeGroups {
		if group.Name == cmp.Or(p.Alias, p.Name) && group.Health.MinSize > p.MinSize {
			return []await{{
				message: fmt.Sprintf("the autoscaler still goes by a minimum of %d, and the cloud has %d", group.Health.MinSize, p.MinSize),
				fix:     "If this lasts, check that the autoscaler takes the minimum from the cloud, and not from a --nodes flag.",
			}}
		}
	}
	return nil
}

// daemonsOverThreshold finds the node that is empty and still looks busy to the autoscaler.
func (v *View) daemonsOverThreshold(n *node) []await {
	profile := v.Settings.AutoscalerProfile
	var used simulator.Resources
	flag := "--ignore-mirror-pods-utilization"
	for _, pod := range v.Cluster.PodsOn(n.Name) {
		daemon := cluster.IsDaemon(pod) && !profile.IgnoreDaemonSetsUtilization
		if cluster.IsActive(pod) && (daemon || cluster.IsMirror(pod)) {
			used = used.Plus(simulator.Requests(pod))
			if daemon {
				flag = "--ignore-daemonsets-utilization"
			}
		}
	}
	all := n.Status.Allocatable
	utilization := max(share(used.MilliCPU, all.Cpu().MilliValue()), share(used.Memory, all.Memory().Value()))
	if utilization == 0 || utilization < profile.ScaleDownUtilizationThreshold {
		return nil
	}
	return []await{{
		message: fmt.Sprintf("DaemonSet and static pods request %.0f%% of the node, and the autoscaler removes only nodes under %.0f%%",
			100*utilization, 100*profile.ScaleDownUtilizationThreshold),
		fix: "Run the autoscaler with " + flag + ".",
	}}
}
