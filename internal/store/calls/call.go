// Package calls keeps the autoscaler's recent calls, with repeats folded, in a
// ConfigMap that every sidecar adds to.
package calls

import (
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/text"
)

// Kind says why a call is worth a look, if it is.
type Kind string

// The kinds. A call gets the first that applies.
const (
	// Failed: the answer was an error, which may be Ebb's own refusal.
	Failed Kind = "failed"
	// Change: the call resized a pool, or chose one to grow. Each has an entry of its own.
	Change Kind = "change"
	// Altered: Ebb's answer was not the back end's.
	Altered Kind = "altered"
	// Polling: a read that got the back end's answer.
	Polling Kind = "polling"
)

// Call is one call, or several that were alike. Its JSON is a public format.
type Call struct {
	// Time is when the last one began, and First when the first did.
	Time  time.Time `json:"time"`
	First time.Time `json:"first"`
	Count int       `json:"count"`
	// Slowest is the longest that an answer took.
	Slowest metav1.Duration `json:"slowest"`

	Kind Kind `json:"kind"`
	// Method is the RPC's name without its service, as in "NodeGroupForNode".
	Method string `json:"method"`
	// Code is the name of the gRPC status code, as in "OK".
	Code  string `json:"code"`
	Error string `json:"error,omitempty"`

	// Pool is empty for polling, which is folded over all pools.
	Pool string `json:"pool,omitempty"`
	// Nodes are the latest few that were named, and MoreNodes is true if there were others.
	Nodes     []string `json:"nodes,omitempty"`
	MoreNodes bool     `json:"moreNodes,omitempty"`
	// Delta is the change in the pool's target that was asked for.
	Delta int `json:"delta,omitempty"`
	// Chosen are the pools that the expander chose.
	Chosen     []string   `json:"chosen,omitempty"`
	Alteration Alteration `json:"alteration,omitzero"`

	// Server names the Ebb that answered last.
	Server string `json:"server"`
	// TraceID is that of the last call, if it was traced. Polling has none.
	TraceID string `json:"traceID,omitempty"`
}

// Alteration is how Ebb changed an answer.
type Alteration struct {
	Kind AlterationKind `json:"kind"`
	// Minimums is set for a [PoolMinimum] or a [NodeMinimum].
	Minimums Minimums `json:"minimums,omitzero"`
}

// Minimums are a pool's minimum as three parties see it.
type Minimums struct {
	// Real is the back end's own.
	Real int `json:"real"`
	// Pool is what Ebb reports for the pool as a whole.
	Pool int `json:"pool"`
	// Reported is what this answer said.
	Reported int `json:"reported"`
}

// AlterationKind has the values of externalgrpc's type of that name.
type AlterationKind string

// The ways in which Ebb changes an answer.
const (
	HiddenPool      AlterationKind = "HiddenPool"
	PoolMinimum     AlterationKind = "PoolMinimum"
	NodeMinimum     AlterationKind = "NodeMinimum"
	RefusedDeletion AlterationKind = "RefusedDeletion"
)

// Detail says in a few words what was asked and what Ebb made of it. It is empty
// for polling. It quotes the cluster and the cloud, so it has to be escaped.
func (c Call) Detail() string {
	var parts []string
	if c.Delta != 0 {
		parts = append(parts, fmt.Sprintf("target %+d", c.Delta))
	}
	if len(c.Chosen) > 0 {
		parts = append(parts, "chose "+text.List(c.Chosen))
	}
	if c.MoreNodes {
		parts = append(parts, strings.Join(c.Nodes, ", ")+" and others")
	} else if len(c.Nodes) > 0 {
		parts = append(parts, text.List(c.Nodes))
	}
	if altered := c.Alteration.describe(); altered != "" {
		parts = append(parts, altered)
	}
	if c.Error != "" {
		parts = append(parts, c.Error)
	}
	return strings.Join(parts, ": ")
}

// describe leaves a refusal to its error.
func (a Alteration) describe() string {
	switch m := a.Minimums; {
	case a.Kind == HiddenPool:
		return "hidden from the autoscaler"
	case a.Kind == NodeMinimum && m.Pool != m.Real:
		return fmt.Sprintf("reported minimum %d, real %d, rest of the pool %d", m.Reported, m.Real, m.Pool)
	case a.Kind == NodeMinimum || a.Kind == PoolMinimum:
		return fmt.Sprintf("reported minimum %d, real %d", m.Reported, m.Real)
	}
	return ""
}
