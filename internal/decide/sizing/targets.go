// Package sizing turns usage into requests.
//
// [Recommend] decides what each container needs, and yields [Targets]. [Fit]
// decides how much of that one pod may safely get. Both are pure.
package sizing

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
)

// targetsVersion is the format of [Targets].
const targetsVersion = 1

// Targets are the sizes that containers should have. The zero value changes nothing.
type Targets struct {
	Version int `json:"version"`
	// Workloads holds each container's target, by [Workload.String] and then by name.
	Workloads map[string]map[string]Target `json:"workloads,omitempty"`
}

// Target is the size for one container, before the guards of [Fit].
type Target struct {
	// CPU is in millicores.
	CPU Goal `json:"cpu,omitzero"`
	// Memory is in bytes.
	Memory Goal `json:"memory,omitzero"`
}

// Goal is the request for one resource.
type Goal struct {
	// Request is zero when there is nothing to go by.
	Request int64 `json:"request,omitempty"`
	// Floor is where a cut stops. A request that is already below it is not raised to it.
	Floor int64 `json:"floor,omitempty"`
	// KeepPercent is the share of a pod's original request that a thin history may not cut.
	KeepPercent int64 `json:"keepPercent,omitempty"`
	// RaiseOnly forbids any cut.
	RaiseOnly bool `json:"raiseOnly,omitempty"`
	// Burst is what the container needs where its limit has to equal its request. It can undo an earlier cut of that limit.
	Burst int64 `json:"burst,omitempty"`
	// Start is the CPU below which a new pod is not cut.
	Start Start `json:"start,omitzero"`
	// TakeBack undoes every cut of CPU.
	TakeBack bool `json:"takeBack,omitempty"`
	// Limit is what an OOM kill raises a lower limit to.
	Limit int64 `json:"limit,omitempty"`
	// RecentKill raises the request to Limit too.
	RecentKill bool `json:"recentKill,omitempty"`
}

// from returns the request for a container that has the current one.
func (g Goal) from(current int64) int64 {
	if g.Request == 0 || g.RaiseOnly {
		return max(g.Request, current)
	}
	return max(g.Request, min(g.Floor, current))
}

// Set gives a container its target.
func (t *Targets) Set(key Key, target Target) {
	if t.Workloads == nil {
		t.Version, t.Workloads = targetsVersion, map[string]map[string]Target{}
	}
	name := key.Workload.String()
	if t.Workloads[name] == nil {
		t.Workloads[name] = map[string]Target{}
	}
	t.Workloads[name][key.Container] = target
}

// Encode returns the targets as compressed JSON. The same targets give the same bytes.
func (t Targets) Encode() ([]byte, error) {
	t.Version = targetsVersion
	var data bytes.Buffer
	compressor := gzip.NewWriter(&data)
	if err := json.NewEncoder(compressor).Encode(t); err != nil {
		return nil, err
	}
	if err := compressor.Close(); err != nil {
		return nil, err
	}
	return data.Bytes(), nil
}

// DecodeTargets reads what [Targets.Encode] wrote.
func DecodeTargets(data []byte) (Targets, error) {
	const maxSize = 64 << 20
	var t Targets
	plain, err := gzip.NewReader(bytes.NewReader(data))
	if err == nil {
		err = json.NewDecoder(io.LimitReader(plain, maxSize)).Decode(&t)
	}
	switch {
	case t.Version > targetsVersion:
		return Targets{}, fmt.Errorf("the sizes have format %d, and this Ebb reads up to %d: upgrade it", t.Version, targetsVersion)
	case err != nil:
		return Targets{}, fmt.Errorf("reading the sizes: %w", err)
	}
	return t, nil
}
