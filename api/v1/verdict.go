package v1

// Verdict is what happens to a node. A node gets the first that applies.
type Verdict string

// The verdicts, in order.
const (
	// Skipped: the node is not Ebb's to touch, or is already on its way out.
	Skipped Verdict = "skipped"
	// Held: something on the node cannot move safely.
	Held Verdict = "held"
	// Needed: the cluster needs the node.
	Needed Verdict = "needed"
	// Remove: the node can go.
	Remove Verdict = "remove"
	// Gone: the node no longer exists. Only an [Explanation] says so.
	Gone Verdict = "gone"
)

// Leaving is what tables and pages call a skipped node that is on its way out. Only [NodeVerdict.Shown] returns it.
const Leaving Verdict = "leaving"

// Code is a kind of reason. The manual gives the cause and the fix of each.
type Code string

// Codes of [Leaving]. A claimed node that is not going to leave has InProgress too.
const (
	InProgress Code = "InProgress"
	Deleting   Code = "Deleting"
)

// Codes of [Skipped].
const (
	PoolDisabled       Code = "PoolDisabled"
	NotInPool          Code = "NotInPool"
	ManagedByKarpenter Code = "ManagedByKarpenter"
	ControlPlane       Code = "ControlPlane"
	Cordoned           Code = "Cordoned"
	NotReady           Code = "NotReady"
	Upgrading          Code = "Upgrading"
	TooYoung           Code = "TooYoung"
	BackingOff         Code = "BackingOff"
	Cooldown           Code = "Cooldown"
	DemandExpected     Code = "DemandExpected"
	Paused             Code = "Paused"
)

// Codes of [Held].
const (
	DisruptionBudget Code = "DisruptionBudget"
	MultipleBudgets  Code = "MultipleBudgets"
	SystemPod        Code = "SystemPod"
	LocalStorage     Code = "LocalStorage"
	LocalVolume      Code = "LocalVolume"
	NoController     Code = "NoController"
	CustomController Code = "CustomController"
	PodMarker        Code = "PodMarker"
	NodeMarker       Code = "NodeMarker"
	OtherScheduler   Code = "OtherScheduler"
	ToleratesCordon  Code = "ToleratesCordon"
	Rollout          Code = "Rollout"
	RunningJob       Code = "RunningJob"
	Downtime         Code = "Downtime"
	SharedVolume     Code = "SharedVolume"
)

// Codes of [Needed].
const (
	NoRoom             Code = "NoRoom"
	PlacementRule      Code = "PlacementRule"
	Headroom           Code = "Headroom"
	RolloutRoom        Code = "RolloutRoom"
	LastNode           Code = "LastNode"
	PoolMinimum        Code = "PoolMinimum"
	ZoneBalance        Code = "ZoneBalance"
	NoDeletePermission Code = "NoDeletePermission"
)
