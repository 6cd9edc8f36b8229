package state

import (
	"encoding/json"
	"strings"

	"github.com/ebb-autoscaler/ebb/internal/store/marks"
)

// migrateState reads a state that has its one ticket under "ticket", and its restart's pod under "pod", with no phase.
func migrateState(data []byte) (patch []byte, err error) {
	var earlier struct {
		Steering struct {
			Ticket *Ticket `json:"ticket"`
		} `json:"steering"`
		Restart struct {
			Pod string `json:"pod"`
		} `json:"restart"`
	}
	if err := json.Unmarshal(data, &earlier); err != nil {
		return nil, err
	}
	var changes struct {
		Steering map[string][]Ticket `json:"steering,omitempty"`
		Restart  map[string]*string  `json:"restart,omitempty"`
	}
	if ticket := earlier.Steering.Ticket; ticket != nil {
		changes.Steering = map[string][]Ticket{"ticket": nil, "tickets": {*ticket}}
	}
	if namespace, name, found := strings.Cut(earlier.Restart.Pod, "/"); found {
		changes.Restart = map[string]*string{"pod": nil, "namespace": &namespace, "name": &name, "phase": new(string(marks.Evicting))}
	}
	if changes.Steering == nil && changes.Restart == nil {
		return nil, nil
	}
	return json.Marshal(changes)
}
