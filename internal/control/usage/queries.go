package usage

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"
)

const (
	// cpuStep is a prime number of seconds, so that it keeps step with no job that runs by the clock.
	cpuStep = 193 * time.Second
	// memoryStep is how much history one sample stands for, so a short-lived series covers little.
	memoryStep = 5 * time.Minute
	// memorySpan overlaps the steps, so that a scrape that comes late leaves none empty.
	memorySpan = memoryStep + time.Minute
)

// queries writes PromQL, which quotes strings as Go does.
type queries struct {
	// labels pick the cluster's series. Their names have been checked.
	labels  map[string]string
	startup time.Duration
}

// selector leaves out the series for a whole pod and for its sandbox.
func (q queries) selector(metric, namespace string) string {
	matchers := []string{fmt.Sprintf("namespace=%q", namespace), `pod!=""`, `container!=""`, `container!="POD"`}
	for _, name := range slices.Sorted(maps.Keys(q.labels)) {
		matchers = append(matchers, fmt.Sprintf("%s=%q", name, q.labels[name]))
	}
	return metric + "{" + strings.Join(matchers, ",") + "}"
}

// cpu asks for the rate between two scrapes, which is what the metrics API
// reports too. A container is starting if its series is new or has just been reset.
func (q queries) cpu(namespace string) string {
	counter := q.selector("container_cpu_usage_seconds_total", namespace)
	rate := fmt.Sprintf("irate(%[1]s[15m]) and %[1]s", counter)
	if seconds := int(q.startup.Seconds()); seconds > 0 {
		rate += fmt.Sprintf(" and %[1]s offset %[2]ds unless resets(%[1]s[%[3]ds]) > 0", counter, seconds, seconds+60)
	}
	return byContainer(rate)
}

func (q queries) memory(namespace string) string {
	peak := fmt.Sprintf("max_over_time(%s[%s])", q.selector("container_memory_working_set_bytes", namespace), model.Duration(memorySpan))
	return byContainer(peak, cgroupLabel)
}

// byContainer merges the copies of a series that two scrapers make, and keeps the labels that [origins] go by.
func byContainer(expression string, moreLabels ...string) string {
	kept := slices.Concat([]string{"pod", "container"}, clusterLabels, moreLabels)
	return fmt.Sprintf("max by (%s) (%s)", strings.Join(kept, ", "), expression)
}
