package promises

import (
	"encoding/json"
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
)

func (s *story) store(r replacement) {
	s.Prices = map[string]float64{"general": 1, "cheap": 0.5}
	data, _ := json.Marshal(map[string]replacement{"replacement": r})
	s.write(&corev1.ConfigMap{Data: map[string]string{"state.json": string(data)}}, false)
}

// replaceA stores a replacement of node "a" by machines of the pools, which have been asked for.
func (s *story) replaceA(pools ...string) replacement {
	r := replacement{Phase: "Launching", Remove: []leaving{{"a"}}}
	for i, pool := range pools {
		r.Launches = append(r.Launches, launch{Pool: pool, AskedAt: string(rune('1' + i))})
	}
	s.store(r)
	return r
}

func (s *story) addCheapNode(name string) {
	s.nodes[name] = newNode(name)
	s.nodes[name].Labels[poolLabel] = "cheap"
	s.write(s.nodes[name], false)
}

func TestAMachineIsLaunchedOnlyInPlaceOfDearerOnes(t *testing.T) {
	assertEachIsClean(t, stories{"cheaper": func(s *story) { s.replaceA("cheap"); s.addCheapNode("c") }})
	assertEachBreaks(t, stories{
		"as dear":     func(s *story) { s.replaceA("general") },
		"too many":    func(s *story) { s.replaceA("cheap", "cheap") },
		"not enabled": func(s *story) { s.replaceA("cheap"); s.Prices = nil },
	}, LaunchesSave)
	assertEachBreaks(t, stories{
		"recorded later": func(s *story) { s.addCheapNode("c"); s.replaceA("cheap") },
		"asked twice":    func(s *story) { s.store(s.replaceA("cheap")); s.addCheapNode("c"); s.addCheapNode("d") },
		"another pool":   func(s *story) { s.replaceA("cheap"); s.addNode("c") },
	}, GrowthOnRequest)
}

func TestAMachineThatRunsNothingIsLeftBehind(t *testing.T) {
	s := newStory()
	s.addCheapNode("first")
	r := s.replaceA("cheap")
	s.addCheapNode("c")
	r.Launches[0].Node = "c"
	s.store(r)
	assert.Len(t, Judge(s.Record).Leftovers, 2)
	s.store(replacement{})
	assert.Equal(t, []Rule{NothingLeftBehind}, rulesOf(Judge(s.Record).Leftovers))
	s.addPod(newPod("moved", "c", "1"))
	assert.Empty(t, Judge(s.Record).Leftovers)
}
