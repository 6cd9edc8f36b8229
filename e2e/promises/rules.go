package promises

import "fmt"

// Rule is one checkable part of a promise.
type Rule string

// The rules, in the order of the promises.
const (
	EvictionAPIOnly       Rule = "EvictionAPIOnly"
	EvictionByUID         Rule = "EvictionByUID"
	EvictionFromClaimed   Rule = "EvictionFromClaimed"
	ProtectedPodsStay     Rule = "ProtectedPodsStay"
	RoomForReplacement    Rule = "RoomForReplacement"
	NoPreemption          Rule = "NoPreemption"
	SingleReplicaStaysUp  Rule = "SingleReplicaStaysUp"
	EmptyWhenDeleted      Rule = "EmptyWhenDeleted"
	ConcurrentDrains      Rule = "ConcurrentDrains"
	DrainsEnd             Rule = "DrainsEnd"
	OneSteeredPod         Rule = "OneSteeredPod"
	GateOnlyInADrain      Rule = "GateOnlyInADrain"
	ForeignCordonsStay    Rule = "ForeignCordonsStay"
	PoolsKeepANode        Rule = "PoolsKeepANode"
	GrowthOnRequest       Rule = "GrowthOnRequest"
	LaunchesSave          Rule = "LaunchesSave"
	AutoscalerIsAnswered  Rule = "AutoscalerIsAnswered"
	NothingLeftBehind     Rule = "NothingLeftBehind"
	WorkloadsAreUntouched Rule = "WorkloadsAreUntouched"
	SecretsAreUnread      Rule = "SecretsAreUnread"
	JobsKeepTheirWork     Rule = "JobsKeepTheirWork"
	LastReadyPodStays     Rule = "LastReadyPodStays"
	VolumesStay           Rule = "VolumesStay"
)

// Violation is one breach of a rule.
type Violation struct {
	Rule Rule
	// Revision is that of the change at fault, or 0 if no change is.
	Revision Revision
	Message  string
}

func (v Violation) String() string {
	if v.Revision == 0 {
		return fmt.Sprintf("%s: %s", v.Rule, v.Message)
	}
	return fmt.Sprintf("%s at revision %d: %s", v.Rule, v.Revision, v.Message)
}
