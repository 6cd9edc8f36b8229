package control

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
)

func TestANodeThatComesAndGoesInADryRunIsLoggedOnce(t *testing.T) {
	seen, now := announcements{}, time.Now()
	isNew := func(after time.Duration) bool {
		now = now.Add(after)
		return len(seen.note([]ebbv1.Step{{By: ebbv1.NodeOptimization, Node: "n1"}}, now)) == 1
	}

	assert.True(t, isNew(0))
	assert.Empty(t, seen.note(nil, now))
	assert.False(t, isNew(time.Minute), "it was out of one plan")
	assert.False(t, isNew(announceAgain))
	assert.True(t, isNew(announceAgain+time.Second))
}
