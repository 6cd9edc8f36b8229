package rig

import (
	"fmt"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	"sigs.k8s.io/yaml"
)

// Settings is a piece of Ebb's settings file, in YAML.
type Settings string

// FastSettings cut Ebb's timers to suit a cluster that lives for a minute.
// They describe an autoscaler with default [AutoscalerOptions].
const FastSettings Settings = `
apiVersion: ebb.dev/v1
kind: Settings
nodeOptimization:
  interval: 1s
  minNodeAge: 0s
  settleTime: 0s
  waitBeforeRemoving: 1s
autoscalerProfile:
  scan-interval: 1s
  scale-down-delay-after-add: 0s
  scale-down-unneeded-time: 2s
`

// MergeSettings lays each piece over those before it. Maps merge by key, and
// lists are replaced whole.
func MergeSettings(pieces ...Settings) (Settings, error) {
	merged := []byte("{}")
	for _, piece := range pieces {
		patch, err := yaml.YAMLToJSONStrict([]byte(piece))
		if err != nil {
			return "", fmt.Errorf("reading settings: %w", err)
		}
		if string(patch) == "null" {
			continue // The piece is empty.
		}
		if merged, err = jsonpatch.MergePatch(merged, patch); err != nil {
			return "", fmt.Errorf("merging settings: %w", err)
		}
	}
	file, err := yaml.JSONToYAML(merged)
	return Settings(file), err
}
