package kit

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/ebb-autoscaler/ebb/pools"
)

// ParseOptions lays a pool's own autoscaling options over the defaults. The keys are the
// autoscaler's, without a cloud's prefix, such as scaledownunneededtime. As there, an unknown
// key counts for nothing, and a value that does not parse leaves its default: the error, for a
// log, names each of those.
func ParseOptions(given map[string]string, defaults pools.Options) (pools.Options, error) {
	options := defaults
	setters := map[string]func(string) error{
		"scaledownutilizationthreshold":    into(&options.ScaleDownUtilizationThreshold, parseFloat),
		"scaledowngpuutilizationthreshold": into(&options.ScaleDownGPUUtilizationThreshold, parseFloat),
		"scaledownunneededtime":            into(&options.ScaleDownUnneededTime, time.ParseDuration),
		"scaledownunreadytime":             into(&options.ScaleDownUnreadyTime, time.ParseDuration),
		"maxnodeprovisiontime":             into(&options.MaxNodeProvisionTime, time.ParseDuration),
		"ignoredaemonsetsutilization":      into(&options.IgnoreDaemonSetsUtilization, strconv.ParseBool),
	}
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if set := setters[key]; set != nil {
			if err := set(given[key]); err != nil {
				errs = append(errs, fmt.Errorf("autoscaling option %s: %w", key, err))
			}
		}
	}
	return options, errors.Join(errs...)
}

func parseFloat(text string) (float64, error) {
	number, err := strconv.ParseFloat(text, 64)
	if err == nil && (math.IsNaN(number) || math.IsInf(number, 0)) {
		return 0, fmt.Errorf("%q is not a finite number", text)
	}
	return number, err
}

func into[T any](field *T, parse func(string) (T, error)) func(string) error {
	return func(text string) error {
		value, err := parse(text)
		if err == nil {
			*field = value
		}
		return err
	}
}
