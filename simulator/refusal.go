package simulator

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/interpodaffinity"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/names"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/nodevolumelimits"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumebinding"
	"k8s.io/kubernetes/pkg/scheduler/framework/plugins/volumezone"
)

// Cause is the kind of thing that keeps a pod off a node. For one that has no constant, see [Refusal.Detail].
type Cause string

// Causes that more room would remove.
const (
	LacksResources   Cause = "LacksResources"
	LacksAttachments Cause = "LacksAttachments"
	LacksDevices     Cause = "LacksDevices"
)

// Causes that no amount of room would remove.
const (
	Cordoned        Cause = "Cordoned"
	Tainted         Cause = "Tainted"
	NodeName        Cause = "NodeName"
	NodeAffinity    Cause = "NodeAffinity"
	HostPort        Cause = "HostPort"
	TopologySpread  Cause = "TopologySpread"
	PodAffinity     Cause = "PodAffinity"
	PodAntiAffinity Cause = "PodAntiAffinity"
	// OthersAntiAffinity is the anti-affinity of a pod that is already running.
	OthersAntiAffinity Cause = "OthersAntiAffinity"
	VolumeTopology     Cause = "VolumeTopology"
	// otherCause covers the rest, such as a volume that does not exist.
	otherCause Cause = "Other"
)

// IsLackOfRoom reports whether the node would take the pod if it had more to give.
func (c Cause) IsLackOfRoom() bool {
	return c == LacksResources || c == LacksAttachments || c == LacksDevices
}

// Refusal is the scheduler's reason for keeping a pod off a node.
type Refusal struct {
	Cause Cause
	// Lacks names the resources that are short, sorted. "pods" stands for pod slots.
	Lacks []corev1.ResourceName
	// Detail is in the scheduler's own words.
	Detail string
}

func newRefusal(status *fwk.Status) *Refusal {
	refusal := &Refusal{Cause: causeOf(status)}
	reasons := slices.Sorted(slices.Values(status.Reasons()))
	refusal.Detail = strings.Join(reasons, ", ")
	if refusal.Cause == LacksResources {
		for _, reason := range reasons {
			// The filter's only other complaint is "Too many pods".
			resource, named := strings.CutPrefix(reason, "Insufficient ")
			if !named {
				resource = string(corev1.ResourcePods)
			}
			refusal.Lacks = append(refusal.Lacks, corev1.ResourceName(resource))
		}
		slices.Sort(refusal.Lacks)
	}
	return refusal
}

// causeByReason serves the filters that refuse for more than one kind of cause.
var causeByReason = map[string]Cause{
	interpodaffinity.ErrReasonAffinityRulesNotMatch:             PodAffinity,
	interpodaffinity.ErrReasonAntiAffinityRulesNotMatch:         PodAntiAffinity,
	interpodaffinity.ErrReasonExistingAntiAffinityRulesNotMatch: OthersAntiAffinity,
	nodevolumelimits.ErrReasonMaxVolumeCountExceeded:            LacksAttachments,
	string(volumebinding.ErrReasonNodeConflict):                 VolumeTopology,
	volumezone.ErrReasonConflict:                                VolumeTopology,
	"cannot allocate all claims":                                LacksDevices,
}

var causeByPlugin = map[string]Cause{
	names.NodeResourcesFit:  LacksResources,
	names.NodeUnschedulable: Cordoned,
	names.TaintToleration:   Tainted,
	names.NodeName:          NodeName,
	names.NodeAffinity:      NodeAffinity,
	names.NodePorts:         HostPort,
	names.PodTopologySpread: TopologySpread,
}

func causeOf(status *fwk.Status) Cause {
	// A filter that fails, on a volume missing from a dump for example, has not said yes.
	if !status.IsRejected() {
		return otherCause
	}
	if cause, ok := causeByPlugin[status.Plugin()]; ok {
		return cause
	}
	for _, reason := range status.Reasons() {
		if cause, ok := causeByReason[reason]; ok {
			return cause
		}
	}
	return otherCause
}
