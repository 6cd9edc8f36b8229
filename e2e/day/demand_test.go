package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// Published figures name their day by its seed.
func TestASeedKeepsItsDay(t *testing.T) {
	type summary struct {
		apps      int
		replicas  int64
		nodeHours float64
	}
	for seed, want := range map[uint32]summary{1: {134, 62812, 426.5}, 2: {146, 58130, 432.5}} {
		apps := newDay(20, seed)
		got := summary{apps: len(apps), nodeHours: fewestNodeHours(apps, steps)}
		for _, a := range apps {
			for _, replicas := range a.replicas {
				got.replicas += replicas
			}
		}
		assert.Equal(t, want, got)
	}
}
