package clusterapi

import (
	"cmp"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

const (
	// placeholderPrefix starts the ID of a Machine that has no providerID yet.
	placeholderPrefix = "clusterapi-pending://"

	outOfResourcesReason = "InsufficientResources"
)

func (g *group) instances() []pools.Instance {
	var instances []pools.Instance
	leaving, unrepresented := g.leaving(), g.withoutMachines()
	for _, m := range g.machines {
		// A MachinePool may list a machine a moment before its Machine has the providerID.
		listedTwice := m.Spec.ProviderID == "" && len(unrepresented) > 0
		instance := pools.Instance{ID: m.instanceID(), State: pools.InstanceRunning}
		switch {
		case instance.ID == "" || listedTwice:
			continue
		case m.isDeleting() || slices.Contains(leaving, m):
			instance.State = pools.InstanceDeleting
		case !m.hasNode():
			instance = kit.Placeholder(instance.ID, m.failure())
		}
		instances = append(instances, instance)
	}
	for _, providerID := range unrepresented {
		instances = append(instances, pools.Instance{ID: providerID, State: pools.InstanceRunning})
	}
	return instances
}

// withoutMachines returns the providerIDs that a MachinePool lists and no Machine has.
func (g *group) withoutMachines() []string {
	providerIDs := sets.New(g.Spec.ProviderIDList...)
	for _, m := range g.machines {
		providerIDs.Delete(m.Spec.ProviderID)
	}
	return sets.List(providerIDs)
}

// instanceID is empty for a Machine with a node but no providerID. Under an
// invented ID it would match no node, and the autoscaler would delete it.
func (m *machine) instanceID() string {
	if m.Spec.ProviderID != "" || m.hasNode() {
		return m.Spec.ProviderID
	}
	return placeholderPrefix + m.Namespace + "/" + m.Name
}

func (m *machine) hasNode() bool    { return m.Status.NodeRef != nil }
func (m *machine) isDeleting() bool { return m.DeletionTimestamp != nil }

func (m *machine) controller() types.UID {
	if owner := metav1.GetControllerOfNoCopy(m); owner != nil {
		return owner.UID
	}
	return ""
}

func (m *machine) failure() *pools.InstanceError {
	reason := cmp.Or(m.Status.FailureReason, m.Status.Deprecated.V1Beta1.FailureReason)
	message := cmp.Or(m.Status.FailureMessage, m.Status.Deprecated.V1Beta1.FailureMessage)
	if reason == "" && message == "" {
		return nil
	}
	return kit.LaunchError(reason, message, reason == outOfResourcesReason)
}
