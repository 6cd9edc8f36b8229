package promises

import (
	"encoding/json"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
)

// mostOfPrice is what the default replacement.minSaving leaves.
const mostOfPrice = 0.9

// replacement is the part of Ebb's state that has to be written before a machine is asked for.
type replacement struct {
	Phase    string    `json:"phase"`
	Since    string    `json:"since"`
	Launches []launch  `json:"launches"`
	Remove   []leaving `json:"remove"`
}

type launch struct {
	Pool    string `json:"pool"`
	AskedAt string `json:"askedAt"`
	Node    string `json:"node"`
}

type leaving struct {
	Name string `json:"name"`
}

// launches is what the replacements have done so far.
type launches struct {
	prices  map[string]float64
	running replacement
	// asked counts the requests by pool, and askedAt tells them apart.
	asked    map[string]int
	askedAt  sets.Set[launch]
	machines sets.Set[string]
	// poolOf also has the nodes that are gone.
	poolOf map[string]string
}

func newLaunches(record Record) launches {
	l := launches{prices: record.Prices, asked: map[string]int{}, askedAt: sets.New[launch](), machines: sets.New[string](), poolOf: map[string]string{}}
	for _, object := range record.Initial {
		if node, isNode := object.(*corev1.Node); isNode {
			l.poolOf[node.Name] = poolOf(node)
		}
	}
	return l
}

func (j *judge) inspectState(state *corev1.ConfigMap) {
	var stored struct {
		Replacement replacement `json:"replacement"`
	}
	if json.Unmarshal([]byte(state.Data["state.json"]), &stored) != nil {
		return // It then allows no machine.
	}
	before, now := j.launches.running, stored.Replacement
	j.launches.running = now
	switch {
	case now.Phase == before.Phase && now.Since == before.Since:
	case now.Phase == "Launching":
		j.verdict.Replacements++
		j.checkSaving(now)
	case now.Phase == "Withdrawing":
		j.verdict.Withdrawals++
	}
	for _, machine := range now.Launches {
		j.launches.machines.Insert(machine.Node)
		if machine.Node = ""; machine.AskedAt != "" && now.Phase == "Launching" && !j.launches.askedAt.Has(machine) {
			j.launches.askedAt.Insert(machine)
			j.launches.asked[machine.Pool]++
			j.verdict.Launches++
		}
	}
}

func (j *judge) checkSaving(r replacement) {
	var before, after float64
	for _, node := range r.Remove {
		before += j.launches.prices[j.launches.poolOf[node.Name]]
	}
	for _, machine := range r.Launches {
		after += j.launches.prices[machine.Pool]
	}
	if before == 0 || after > mostOfPrice*before {
		j.report(LaunchesSave, "Ebb began to launch machines at %v an hour, in place of %v at %v", after, r.Remove, before)
	}
}

func (j *judge) leftoversOfLaunches() (found []Violation) {
	if phase := j.launches.running.Phase; phase != "" {
		found = append(found, Violation{Rule: NothingLeftBehind, Message: "a replacement is still " + phase})
	}
	isWork := func(pod *corev1.Pod) bool { return !isDaemon(pod) }
	for _, name := range sets.List(j.launches.machines) {
		if node := j.nodes[name]; node != nil && !slices.ContainsFunc(j.podsOn(name), isWork) && j.hasOtherNode(node) {
			found = append(found, Violation{Rule: NothingLeftBehind, Message: fmt.Sprintf("Ebb launched node %s, which runs nothing", name)})
		}
	}
	return found
}

// hasOtherNode is false of the node that its pool has to keep.
func (c *cluster) hasOtherNode(node *corev1.Node) bool {
	for _, other := range c.nodes {
		if other.Name != node.Name && poolOf(other) == poolOf(node) {
			return true
		}
	}
	return false
}
