//go:build e2e

package e2e

import (
	"slices"
	"time"
)

// printedRecords is what commands show of the records that must outlive an upgrade.
type printedRecords struct {
	Overrides []printedOverride `json:"overrides"`
	Events    []printedEntry    `json:"events"`
	// Deletions are calls of the autoscaler's that no later call is folded into.
	Deletions []printedCall `json:"deletions"`
	// Usage is keyed by workload.
	Usage map[string]printedUsage `json:"usage"`
}

type printedOverride struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

// printedEntry leaves out an event's count, which a later Ebb may raise.
type printedEntry struct {
	Time    time.Time `json:"time"`
	Kind    string    `json:"kind"`
	Node    string    `json:"node,omitempty"`
	Pod     string    `json:"pod,omitempty"`
	Pool    string    `json:"pool,omitempty"`
	Message string    `json:"message"`
}

type printedUsage struct {
	CPU    printedMeasure `json:"cpu"`
	Memory printedMeasure `json:"memory"`
}

type printedMeasure struct {
	Used         string    `json:"used"`
	History      string    `json:"history"`
	LatestSample time.Time `json:"latestSample"`
}

func (o operator) records() printedRecords {
	o.c.t.Helper()
	var records printedRecords
	o.read(&records, "overrides")
	var trace struct{ Calls []printedCall }
	o.read(&trace, "trace")
	records.Deletions = slices.DeleteFunc(trace.Calls, func(call printedCall) bool { return call.Kind != "change" })
	records.Events, records.Usage = o.entries(), o.usage()
	return records
}

func (o operator) entries() []printedEntry {
	o.c.t.Helper()
	var log struct{ Events []printedEntry }
	o.read(&log, "events")
	return log.Events
}

func (o operator) usage() map[string]printedUsage {
	o.c.t.Helper()
	var sizes struct {
		Workloads []struct {
			Name       string
			Containers []struct{ Evidence printedUsage }
		}
	}
	o.read(&sizes, "sizes")
	usage := map[string]printedUsage{}
	for _, workload := range sizes.Workloads {
		if evidence := workload.Containers[0].Evidence; evidence != (printedUsage{}) {
			usage[workload.Name] = evidence
		}
	}
	return usage
}
