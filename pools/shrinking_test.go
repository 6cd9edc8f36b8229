package pools_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ebb-autoscaler/ebb/pools"
)

func TestADeletionIsRefusedOnlyWithACause(t *testing.T) {
	paused := pools.Obstacle{Cause: "The pool is paused.", Fix: "Resume it."}
	assert.True(t, pools.RefusedDeletion(paused).IsRefused())
	assert.False(t, pools.UnsafeDeletion(paused).IsRefused())

	assert.Zero(t, pools.RefusedDeletion(pools.Obstacle{}))
	assert.Zero(t, pools.UnsafeDeletion(pools.Obstacle{}))
}
