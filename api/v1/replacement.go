package v1

// Machine is one that Ebb launches, or would.
type Machine struct {
	// Name stands for its node in moves, as "new:1" does.
	Name string `json:"name"`
	Pool string `json:"pool"`
	// Type is empty if the pool's nodes have no instance type.
	Type string `json:"type,omitempty"`
	// Zone is where it is expected. A pool that spans several may pick another.
	Zone        string  `json:"zone,omitempty"`
	Spot        bool    `json:"spot,omitempty"`
	HourlyPrice float64 `json:"hourlyPrice"`
}

// Kind reads like "spot m6i.large in pool general".
func (m Machine) Kind() string {
	kind := m.Type
	if kind == "" {
		kind = "machine"
	}
	if m.Spot {
		kind = "spot " + kind
	}
	return kind + " in pool " + m.Pool
}

// ReplacementPhase is how far the replacement of some nodes has come.
type ReplacementPhase string

// The phases, in order.
const (
	// Launching: the machines are being asked for, or are not Ready yet.
	Launching ReplacementPhase = "Launching"
	// Filling: the nodes are being drained onto them.
	Filling ReplacementPhase = "Filling"
	// Withdrawing: those that are of no use are being taken away. Most replacements skip this.
	Withdrawing ReplacementPhase = "Withdrawing"
)

// ReplacementStatus is the replacement that is under way.
type ReplacementStatus struct {
	Phase  ReplacementPhase `json:"phase"`
	Launch []Machine        `json:"launch"`
	Remove []string         `json:"remove"`
	// Awaits is a clause, as in "node a is not Ready".
	Awaits string `json:"awaits"`
}
