package kit_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

func TestAnEndlessFileIsNoToken(t *testing.T) {
	_, err := kit.ReadToken("/dev/zero")
	assert.ErrorContains(t, err, "larger than the limit of 64 KiB")
}
