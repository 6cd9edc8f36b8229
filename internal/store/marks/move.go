package marks

import (
	"encoding/json"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// Phase is how far a move is. It is stored before the write that it names.
type Phase string

// The phases, in order. The ticket that steers the replacement is stored between the first and its write.
const (
	// Surging: the pod is released from its ReplicaSet, which starts the replacement beside it. Most moves skip this.
	Surging Phase = "Surging"
	// Evicting: the pod is evicted.
	Evicting Phase = "Evicting"
	// Binding: it is ending or gone, and its replacement has no node yet.
	Binding Phase = "Binding"
	// Starting: the replacement has a node, and is not Ready yet.
	Starting Phase = "Starting"
)

// Move is the record of one pod on its way.
type Move struct {
	Namespace string    `json:"namespace"`
	Name      string    `json:"name"`
	UID       types.UID `json:"uid"`
	Phase     Phase     `json:"phase"`
	// To is the node on which the replacement fitted, if it needs one.
	To string `json:"to,omitempty"`
	// Owner is nil when no replacement is awaited.
	Owner *cluster.Ref `json:"owner,omitempty"`
	// Bound is how many of the owner's pods had a node before the move.
	Bound int `json:"bound,omitempty"`
	// Ready is how many have to be Ready after it. It is zero if the pod served nothing.
	Ready int `json:"ready,omitempty"`
	// MakesRoom is true if the pod is not the draining node's, but one that it displaces.
	MakesRoom bool `json:"makesRoom,omitempty"`
	// GraceSeconds is how long the pod may take to end, if its replacement cannot be created before that.
	GraceSeconds int64 `json:"graceSeconds,omitempty"`
}

// Pod reads like "default/web-0".
func (m Move) Pod() string { return m.Namespace + "/" + m.Name }

// Grace is the time that the move gets on top of drainTimeout.
func (m Move) Grace() time.Duration { return time.Duration(m.GraceSeconds) * time.Second }

// In returns the move in another phase.
func (m Move) In(phase Phase) Move {
	m.Phase = phase
	return m
}

// Disrupted is a workload that a drain waits for, until it has as many pods available as it had Ready.
type Disrupted struct {
	Owner cluster.Ref `json:"owner"`
	Ready int         `json:"ready"`
	// MadeRoom is true if its pods were displaced from other nodes.
	MadeRoom bool `json:"madeRoom,omitempty"`
	// Replacements are those of its pods that the drain has seen bound. They tell its own from those of other drains.
	Replacements []types.UID `json:"replacements,omitempty"`
}

// With returns the claim with a move added, or brought up to date.
func (c Claim) With(move Move) Claim {
	c = c.Without(move)
	c.Moves = append(c.Moves, move)
	if move.Ready > 0 && move.Owner != nil && !slices.ContainsFunc(c.Disrupted, func(d Disrupted) bool { return d.Owner == *move.Owner }) {
		c.Disrupted = append(slices.Clip(c.Disrupted), Disrupted{Owner: *move.Owner, Ready: move.Ready, MadeRoom: move.MakesRoom})
	}
	return c
}

// Without returns the claim with a move taken off.
func (c Claim) Without(move Move) Claim {
	c.Moves = slices.DeleteFunc(slices.Clone(c.Moves), func(other Move) bool { return other.UID == move.UID })
	return c
}

// WithReplacement returns the claim with a pod noted as the replacement in a workload that it waits for.
func (c Claim) WithReplacement(owner cluster.Ref, pod types.UID) Claim {
	c.Disrupted = slices.Clone(c.Disrupted)
	if i := slices.IndexFunc(c.Disrupted, func(d Disrupted) bool { return d.Owner == owner }); i >= 0 {
		c.Disrupted[i].Replacements = append(slices.Clip(c.Disrupted[i].Replacements), pod)
	}
	return c
}

// migrateClaim reads a claim that has its one move under "moving", with no phase.
func migrateClaim(data []byte) (patch []byte, err error) {
	var earlier struct {
		Moving *struct {
			Move
			ReplacementFirst bool `json:"replacementFirst"`
		} `json:"moving"`
	}
	if err := json.Unmarshal(data, &earlier); err != nil || earlier.Moving == nil {
		return nil, err
	}
	move := earlier.Moving.In(Evicting)
	if earlier.Moving.ReplacementFirst {
		move.Phase = Surging
	}
	return json.Marshal(map[string][]Move{"moving": nil, "moves": {move}})
}
