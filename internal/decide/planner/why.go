package planner

import (
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/verdict"
)

// Explanation is one node in full. Its JSON is a public format.
type Explanation struct {
	metav1.TypeMeta `json:",inline"`
	NodeVerdict     `json:",inline"`

	// Step is the node's place in the plan, from 1, if it is removed.
	Step            int `json:"step,omitempty"`
	LowersMinimumTo int `json:"lowersMinimumTo,omitempty"`
	// Pods say what draining the node would do. For a node that stays, that is after the plan's steps.
	Pods []PodFate `json:"pods"`
	// Warnings say what the input lacks.
	Warnings []string `json:"warnings,omitempty"`
}

// Fate is what a drain does to a pod.
type Fate string

// The fates of a pod.
const (
	Moves        Fate = "Moves"
	FitsNowhere  Fate = "FitsNowhere"
	Expendable   Fate = "Expendable"
	GoesWithNode Fate = "GoesWithNode"
	Replaced     Fate = "Replaced"
	Terminating  Fate = "Terminating"
	Finished     Fate = "Finished"
)

// PodFate is one pod of an [Explanation].
type PodFate struct {
	Move `json:",inline"`

	Fate Fate `json:"fate"`
	// Holds keep the pod where it is, whatever its fate would be.
	Holds    []verdict.Code `json:"holds,omitempty"`
	Refusals Tally          `json:"refusals,omitempty"`
}

// Why explains one node.
func (v *View) Why(name string) (*Explanation, error) {
	n := v.nodeByName[name]
	if n == nil {
		return nil, fmt.Errorf("there is no node %q", name)
	}
	s, err := v.simulate()
	if err != nil {
		return nil, err
	}
	e := &Explanation{TypeMeta: metav1.TypeMeta{APIVersion: settings.APIVersion, Kind: "Explanation"}, Pods: []PodFate{}}
	found := s.search(searchOptions{
		explain: func(other *node) bool { return other == n },
		watched: n,
		watch:   func(a attempt) { e.Pods = s.fates(a) },
	})
	e.NodeVerdict = found.verdicts[n.index]
	if i := slices.IndexFunc(found.steps, func(step Step) bool { return step.Node == name }); i >= 0 {
		e.Step, e.LowersMinimumTo = i+1, found.steps[i].LowersMinimumTo
		e.amend(found.steps[i])
	}
	return e, s.err
}

// amend follows what later steps have changed: where a pod goes, and that some never come here.
func (e *Explanation) amend(step Step) {
	var fates []PodFate
	for _, fate := range e.Pods {
		i := slices.IndexFunc(step.Moves, func(move Move) bool { return move.Pod == fate.Pod })
		if i >= 0 {
			fate.Move = step.Moves[i]
		}
		if i >= 0 || fate.Fate != Moves {
			fates = append(fates, fate)
		}
	}
	e.Pods = append(e.Pods[:0], fates...)
}

// fates lists the pods of an open attempt: those that move in their order, then the rest.
func (s *simulation) fates(a attempt) []PodFate {
	fates := []PodFate{}
	for _, p := range a.placed {
		fates = append(fates, PodFate{Move: p.move, Fate: Moves})
	}
	for _, m := range a.stuck {
		fates = append(fates, PodFate{Move: Move{Pod: m.name()}, Fate: FitsNowhere, Refusals: s.tally(m, &a)})
	}
	for _, pod := range s.Cluster.PodsOn(a.from.Name) {
		name := cluster.NameOf(pod).String()
		i := slices.IndexFunc(fates, func(f PodFate) bool { return f.Pod == name })
		if i < 0 {
			i, fates = len(fates), append(fates, PodFate{Move: Move{Pod: name}, Fate: Expendable})
		}
		switch {
		case cluster.IsFinished(pod):
			fates[i].Fate = Finished
		case cluster.IsTerminating(pod):
			fates[i].Fate = Terminating
		case cluster.GoesWithNode(pod):
			fates[i].Fate = GoesWithNode
		case marks.IsReleased(pod):
			fates[i].Fate = Replaced
		}
		for _, reason := range s.Holds.Pod(pod) {
			fates[i].Holds = append(fates[i].Holds, reason.Code)
		}
	}
	return fates
}
