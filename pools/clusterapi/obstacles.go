package clusterapi

import (
	"cmp"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/pools"
)

var noObstacle pools.Obstacle

// deletionObstacle says why marking the Machines and lowering the count might
// not remove those Machines and no others. With none named, it is about any Machine.
func (g *group) deletionObstacle(doomed ...*machine) pools.Obstacle {
	return cmp.Or(g.resizeObstacle(), g.machinePoolObstacle(), g.rolloutObstacle(), g.foreignMarkObstacle(doomed), g.countObstacle())
}

// resizeObstacle says why the replica count is not Ebb's to change.
func (g *group) resizeObstacle() pools.Obstacle {
	_, boundsErr := g.bounds()
	switch entry := g.topologyEntry(); {
	case g.DeletionTimestamp != nil:
		return pools.Obstacle{Cause: fmt.Sprintf("%s is being deleted.", g), Fix: "Wait for it to go."}
	case g.isScaledElsewhere():
		return pools.Obstacle{
			Cause: fmt.Sprintf("%s has the annotation %s, so another autoscaler sets its size.", g, managedByAnnotation),
			Fix:   "Leave the deletion to that autoscaler, or turn it off and remove the annotation.",
		}
	case boundsErr != nil:
		return pools.Obstacle{
			Cause: fmt.Sprintf("The limits of %s cannot be read: %v.", g, boundsErr),
			Fix:   "Correct both of the autoscaler's size annotations, or remove both.",
		}
	case entry != nil && entry.Replicas != nil:
		return pools.Obstacle{
			Cause: fmt.Sprintf("The topology of Cluster %s sets the replicas of %s, and would put them back.", g.cluster.Name, g),
			Fix:   fmt.Sprintf("Remove replicas from the entry %q under spec.topology.workers.", entry.Name),
		}
	}
	if paused := g.pausedObject(); paused != "" {
		return pools.Obstacle{Cause: fmt.Sprintf("%s is paused, so Cluster API would not act on a change.", paused), Fix: "Resume it."}
	}
	return noObstacle
}

// pausedObject ignores a MachineDeployment's spec.paused, which holds only rollouts.
func (g *group) pausedObject() string {
	if g.cluster.Spec.Paused {
		return "Cluster " + g.Namespace + "/" + g.cluster.Name
	}
	for _, object := range append([]*scalable{g.scalable}, g.sets...) {
		if metav1.HasAnnotation(object.ObjectMeta, pausedAnnotation) {
			return object.String()
		}
	}
	return ""
}

func (g *group) machinePoolObstacle() pools.Obstacle {
	switch infrastructure := g.Spec.Template.Spec.InfrastructureRef.Kind; {
	case len(g.withoutMachines()) > 0:
		return pools.Obstacle{
			Cause: fmt.Sprintf("%s has machines without a Machine object, so its provider would choose which one goes.", g),
			Fix:   "Use a MachineDeployment, or a provider with MachinePool Machines.",
		}
	case !g.heedsMarks:
		return pools.Obstacle{
			Cause: fmt.Sprintf("The provider of %s is not known to remove the Machine that has the annotation %s.", g, deleteMachineAnnotation),
			Fix:   fmt.Sprintf("If it does, add %s to --clusterapi-deletable-machine-pools. Otherwise use a MachineDeployment.", infrastructure),
		}
	}
	return noObstacle
}

func (g *group) rolloutObstacle() pools.Obstacle {
	if !g.isUpgrading() {
		return noObstacle
	}
	return pools.Obstacle{
		Cause: fmt.Sprintf("%s is rolling out, so a lower count might be taken from other machines than the named one.", g),
		Fix:   "Wait for the rollout to end.",
	}
}

func (g *group) foreignMarkObstacle(doomed []*machine) pools.Obstacle {
	for _, m := range g.counted() {
		if m.isMarked() && !m.hasOwnMark() && !slices.Contains(doomed, m) {
			return pools.Obstacle{
				Cause: fmt.Sprintf("Someone else gave Machine %s the annotation %s, so it might go instead of the named one.", m.Name, deleteMachineAnnotation),
				Fix:   "Remove the annotation, or that Machine.",
			}
		}
	}
	return noObstacle
}

// countObstacle catches a controller that has not caught up. With too few
// Machines a lower count removes none, and with too many it removes others too.
func (g *group) countObstacle() pools.Obstacle {
	if machines := len(g.counted()); machines != g.Spec.Replicas || g.setsLag() {
		return pools.Obstacle{
			Cause: fmt.Sprintf("%s is still on its way to %d replicas, and has %d.", g, g.Spec.Replicas, machines),
			Fix:   "Wait for Cluster API. If this lasts, see the conditions of that object.",
		}
	}
	return noObstacle
}

// setsLag reports whether a MachineDeployment's MachineSets have yet to hear
// that its count has risen. Until they do, they may act on the lower one.
func (g *group) setsLag() bool {
	replicas := 0
	for _, set := range g.sets {
		replicas += set.Spec.Replicas
	}
	return g.Kind == kindMachineDeployment && replicas < g.Spec.Replicas
}

// refusal turns an obstacle into an error, and none into nil.
func (g *group) refusal(obstacle pools.Obstacle) error {
	if obstacle == noObstacle {
		return nil
	}
	return fmt.Errorf("cannot resize pool %q: %s %s", g.id, obstacle.Cause, obstacle.Fix)
}
