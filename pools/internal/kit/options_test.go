package kit_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

func TestOptionsThatDoNotParseKeepTheirDefaults(t *testing.T) {
	defaults := pools.Options{ScaleDownUtilizationThreshold: 0.5, ScaleDownUnneededTime: time.Minute, ScaleDownUnreadyTime: time.Minute}
	options, err := kit.ParseOptions(map[string]string{
		"scaledownutilizationthreshold": "0.1", "scaledownunneededtime": "1h", "ignoredaemonsetsutilization": "true",
		"scaledownunreadytime": "soon", "colour": "blue",
	}, defaults)

	require.EqualError(t, err, `autoscaling option scaledownunreadytime: time: invalid duration "soon"`)
	assert.Equal(t, pools.Options{
		ScaleDownUtilizationThreshold: 0.1, ScaleDownUnneededTime: time.Hour, ScaleDownUnreadyTime: time.Minute, IgnoreDaemonSetsUtilization: true,
	}, options)
}

func TestAThresholdIsFinite(t *testing.T) {
	defaults := pools.Options{ScaleDownUtilizationThreshold: 0.5}
	for _, text := range []string{"NaN", "Inf", "1e999"} {
		options, err := kit.ParseOptions(map[string]string{"scaledownutilizationthreshold": text}, defaults)
		require.ErrorContains(t, err, text)
		assert.Equal(t, defaults, options)
	}
}
