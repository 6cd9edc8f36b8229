package state

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/store/record"
)

const statusKey = "status.json"

var statusFormat = record.Format[Status]{Version: 1}

// Heartbeat is how often the status is written when nothing in it changes.
const Heartbeat = time.Minute

// Status is what the acting sidecar knows and a command could not find out by
// itself. With it, `ebb plan` gives the sidecar's own answer.
type Status struct {
	Version int       `json:"version"`
	Updated time.Time `json:"updated"`
	// Leader names the process that acts.
	Leader string `json:"leader"`
	// DryRun is true when it only logs, be that for its file, for an invalid override or for want of good settings.
	DryRun bool `json:"dryRun,omitempty"`
	// Settings are the last good ones, as a settings file.
	Settings json.RawMessage `json:"settings,omitempty"`
	Pools    []PoolFacts     `json:"pools,omitempty"`
	// Problems keep the sidecar from some of its work.
	Problems []string `json:"problems,omitempty"`
	// Sizing is empty while sizing is off.
	Sizing   PublishedSizing      `json:"sizing,omitzero"`
	Steering ebbv1.SteeringStatus `json:"steering,omitzero"`
	// State is a copy of [State.Lasting], in case the state is lost while no Ebb runs.
	State *State `json:"state,omitempty"`
}

// PoolFacts describe a pool as its back end has it, before any setting applies.
type PoolFacts struct {
	Name string `json:"name"`
	// Alias is its name in the autoscaler, if that is another.
	Alias string `json:"alias,omitempty"`
	// Nodes leaves out the machines that have not registered or are being deleted.
	Nodes      []string `json:"nodes"`
	TargetSize int      `json:"targetSize"`
	MinSize    int      `json:"minSize"`
	// MaxSize is zero when it is not known.
	MaxSize          int  `json:"maxSize,omitempty"`
	MinimumLowerable bool `json:"minimumLowerable,omitempty"`
	Fixed            bool `json:"fixed,omitempty"`
	AllOrNothing     bool `json:"allOrNothing,omitempty"`
	Upgrading        bool `json:"upgrading,omitempty"`
	// BalancedZones counts the machines in each zone, if the cloud keeps the zones even. It leaves out those being deleted.
	BalancedZones map[string]int `json:"balancedZones,omitempty"`
	// ZoneMinimum is above zero if the cloud only keeps so many machines in each of those.
	ZoneMinimum int `json:"zoneMinimum,omitempty"`
	// Growing is true while machines are on their way.
	Growing bool `json:"growing,omitempty"`
	// Unreadable is true while the back end fails to read this pool alone. The other facts are then the last that it gave.
	Unreadable bool `json:"unreadable,omitempty"`
	// LowestMinimum is the smallest minimum that the cloud accepts.
	LowestMinimum int `json:"lowestMinimum,omitempty"`
	// Direct is true when the pool's autoscaler talks to the cloud, and never asks Ebb.
	Direct bool `json:"direct,omitempty"`
	// CloudAutoscaled is true when that autoscaler is the cloud's own.
	CloudAutoscaled bool           `json:"cloudAutoscaled,omitempty"`
	CannotDelete    ebbv1.Obstacle `json:"cannotDelete,omitzero"`
	Advice          Advice         `json:"advice,omitzero"`
	// Template is set while replacement is on, if the back end has one.
	Template *Template `json:"template,omitempty"`
	// Unregistered are the machines that have no node, by their provider ID, with the cloud's error if they have failed.
	Unregistered map[string]string `json:"unregistered,omitempty"`
	// Reported is set when Ebb has no back end, and knows the pool only from the autoscaler's status.
	Reported *Report `json:"reported,omitempty"`
}

// LaunchError returns the cloud's account of a machine that has failed to start, or "".
func (f PoolFacts) LaunchError() string {
	for _, providerID := range slices.Sorted(maps.Keys(f.Unregistered)) {
		if failure := f.Unregistered[providerID]; failure != "" {
			return failure
		}
	}
	return ""
}

// Template is the node that a pool's next machine would become.
type Template struct {
	Labels      map[string]string   `json:"labels,omitempty"`
	Taints      []corev1.Taint      `json:"taints,omitempty"`
	Capacity    corev1.ResourceList `json:"capacity,omitempty"`
	Allocatable corev1.ResourceList `json:"allocatable,omitempty"`
}

// Advice is what an operator needs to know of a pool's cloud. Any field may be empty.
type Advice struct {
	DeletePermission  string `json:"deletePermission,omitempty"`
	MinimumPermission string `json:"minimumPermission,omitempty"`
	// KeepMinimum is a sentence on how to stop Terraform, or its like, from putting a minimum back.
	KeepMinimum string `json:"keepMinimum,omitempty"`
}

// DeletionDenied words the cloud's refusal to delete a machine.
func (a Advice) DeletionDenied(denial error) string {
	return denied("delete a machine", a.DeletePermission, denial)
}

// MinimumDenied words the cloud's refusal to change the minimum.
func (a Advice) MinimumDenied(denial error) string {
	return denied("change the minimum", a.MinimumPermission, denial)
}

func denied(action, permission string, denial error) string {
	if permission != "" {
		action += ", which needs " + permission
	}
	return fmt.Sprintf("The cloud does not let Ebb %s. It said: %v.", action, denial)
}

// Report is what the autoscaler's status says of a pool.
type Report struct {
	// Groups are the node groups that make up the pool. GKE has one for each zone.
	Groups []Group `json:"groups,omitempty"`
}

// Group is one of the autoscaler's node groups.
type Group struct {
	Name    string   `json:"name"`
	Nodes   []string `json:"nodes"`
	MinSize int      `json:"minSize"`
}

// IsRunning reports whether a sidecar has written the status lately. It may be nil.
func (s *Status) IsRunning(now time.Time) bool { return s != nil && now.Sub(s.Updated) < 3*Heartbeat }

// CopyOfState returns nil if the status, which may be nil, has none.
func (s *Status) CopyOfState() *State {
	if s == nil {
		return nil
	}
	return s.State
}

// ReadStatus decodes the status ConfigMap, or returns nil if there is none. A damaged one counts as none, since all of it is derived.
func ReadStatus(configMap *corev1.ConfigMap) (*Status, error) {
	status, err := readStatus(configMap)
	if record.IsDamaged(err) {
		return nil, nil
	}
	return status, err
}

// DamageToStatus says why [ReadStatus] passes over the ConfigMap, or returns nil.
func DamageToStatus(configMap *corev1.ConfigMap) error {
	if _, err := readStatus(configMap); record.IsDamaged(err) {
		return err
	}
	return nil
}

func readStatus(configMap *corev1.ConfigMap) (*Status, error) {
	if configMap == nil || configMap.Data[statusKey] == "" {
		return nil, nil
	}
	return decode(statusFormat, configMap, statusKey)
}
