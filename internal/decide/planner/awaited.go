package planner

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/internal/verdict"
)

// await is one thing that a claimed node is waiting for.
type await struct {
	message, fix string
	until        time.Time
}

// awaited says, for a claimed node, what is awaited and until when.
func (v *View) awaited(n *node) []verdict.Reason {
	if n.claimErr != nil {
		return []verdict.Reason{n.reason(verdict.InProgress,
			fmt.Sprintf("Node %s has a claim that this Ebb cannot take over, so it is left alone and no other drain starts: %v.", n.Name, n.claimErr),
			"Ask the Ebb that wrote it, with its --namespace, or undo the claim by hand as docs/drains.md describes.")}
	}
	var reasons []verdict.Reason
	for _, a := range v.awaitsOf(n) {
		reason := n.reason(verdict.InProgress, fmt.Sprintf("%s: %s.", n.claim.Step, a.message), a.fix)
		reason.Until = a.until.UTC()
		reasons = append(reasons, reason)
	}
	return reasons
}

func (v *View) awaitsOf(n *node) []await {
	giveUp := n.claim.Since.Add(v.Settings.NodeOptimization.DrainTimeout.Duration)
	keepIt := "Nothing to do. To keep the node: " + text.Kubectl("uncordon", n.Name)
	switch {
	case marks.IsBeingDeleted(n.Node):
		return []await{{message: "the node is being deleted", fix: "Nothing to do."}}
	case n.claim.Step == marks.Draining:
		awaited := text.Count(len(v.moversOn(n))+len(v.expendableOn(n)), "pod") + " left to evict"
		if shortages := v.Shortages(n.claim.Disrupted); len(shortages) > 0 {
			awaited += ", and " + shortages[0].String()
		}
		giveUp = v.DrainDeadline(n.claim)
		return []await{{fmt.Sprintf("%s; Ebb gives up at %s unless a pod moves", awaited, verdict.Time(giveUp)), keepIt, giveUp}}
	case n.claim.Step == marks.Waiting:
		return v.awaitsBeforeHandOver(n, keepIt)
	case n.claim.Step == marks.HandingOver:
		return []await{{"the pool's minimum is being lowered; Ebb gives up at " + verdict.Time(giveUp), "If this lasts, read the back end's answer in: ebb events", giveUp}}
	case n.pool != nil && n.pool.fixed:
		return []await{{message: "Ebb is deleting the machine", fix: "If this lasts, read the back end's answer in: ebb events"}}
	}
	expiry := n.claim.Since.Add(v.Settings.NodeOptimization.HandOverTimeout.Duration)
	return append(v.awaitsOfAutoscaler(n), await{"if the node is still here at " + verdict.Time(expiry) + ", Ebb puts it back in service", keepIt, expiry})
}

func (v *View) awaitsBeforeHandOver(n *node, keepIt string) []await {
	var awaits []await
	rest := v.Remains(n.Name)
	if len(rest.Pods) > 0 {
		awaits = append(awaits, await{
			fmt.Sprintf("%s may take until %s to end", text.Some(rest.Pods, 3), verdict.Time(rest.PodsDue)),
			"Wait. Ebb never shortens a grace period.", rest.PodsDue,
		})
	}
	if len(rest.Volumes) > 0 {
		awaits = append(awaits, await{
			message: fmt.Sprintf("%s %s still attached", text.Some(rest.Volumes, 3), text.Plural(len(rest.Volumes), "is", "are")),
			fix:     "If this lasts, look at the storage driver: " + text.Kubectl("get", "volumeattachments"),
		})
	}
	until := n.claim.Since.Add(v.Settings.NodeOptimization.WaitBeforeRemoving.Duration)
	return append(awaits, await{
		"Ebb's wait before removing an empty node ends at " + verdict.Time(until),
		"The wait is nodeOptimization.waitBeforeRemoving. " + keepIt, until,
	})
}

// Remains is what is left on a drained node.
type Remains struct {
	// Pods are still ending, and PodsDue is when the last of their grace periods is over.
	Pods    []string
	PodsDue time.Time
	// Volumes are attached, and not for a pod that goes with the node.
	Volumes []string
}

// Remains returns what a drained node must be rid of before it is handed over.
func (v *View) Remains(name string) Remains {
	var rest Remains
	staying := sets.New[string]()
	for _, pod := range v.Cluster.PodsOn(name) {
		switch {
		case cluster.GoesWithNode(pod):
			for _, claim := range cluster.ClaimNames(pod) {
				if volume := v.Cluster.VolumeOf(pod.Namespace, claim); volume != nil {
					staying.Insert(volume.Name)
				}
			}
		case cluster.IsTerminating(pod):
			rest.Pods = append(rest.Pods, "pod "+cluster.NameOf(pod).String())
			if due := pod.DeletionTimestamp.UTC(); due.After(rest.PodsDue) {
				rest.PodsDue = due
			}
		}
	}
	for _, attachment := range v.Cluster.VolumeAttachments {
		if volume := attachment.Spec.Source.PersistentVolumeName; attachment.Spec.NodeName == name && volume != nil && !staying.Has(*volume) {
			rest.Volumes = append(rest.Volumes, "volume "+*volume)
		}
	}
	return rest
}
