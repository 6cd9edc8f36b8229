package state

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"k8s.io/utils/ptr"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// InForce returns the file's settings under the stored overlay. They are of use
// even with an error: an overlay that cannot be read may have been switching
// something off, so they then make a dry run.
func (s *State) InForce(file *settings.Settings) (*settings.Settings, error) {
	overlaid, err := file.With(s.Settings)
	if err == nil {
		return overlaid, nil
	}
	careful := *file
	careful.DryRun = true
	return &careful, fmt.Errorf("an override in ConfigMap %s is invalid, so Ebb makes a dry run until `%s` removes it: %w",
		cluster.StateConfigMap, ClearCommand(s.InvalidOverrides(file)...), err)
}

// InvalidOverrides returns the keys that make [State.InForce] fail: all, if they are only invalid together.
func (s *State) InvalidOverrides(file *settings.Settings) []settings.Key {
	if _, err := file.With(s.Settings); err == nil {
		return nil
	}
	all := slices.Sorted(maps.Keys(s.Settings))
	invalid := slices.DeleteFunc(slices.Clone(all), func(key settings.Key) bool {
		_, err := file.With(settings.Overlay{key: s.Settings[key]})
		return err == nil
	})
	if len(invalid) == 0 {
		return all
	}
	return invalid
}

// ClearCommand returns the command that lets the file decide the keys again.
func ClearCommand(keys ...settings.Key) string {
	args := []string{"overrides", "clear"}
	for _, key := range keys {
		args = append(args, string(key))
	}
	return text.Command("ebb", args...)
}

const (
	nodeDeletionKey settings.Key = "deleteFixedPoolNodes"

	poolKeyPrefix, poolKeySuffix = "pools.", ".enabled"
)

// PoolKey names a pool's switch among the overrides.
func PoolKey(pool string) settings.Key { return settings.Key(poolKeyPrefix + pool + poolKeySuffix) }

// PoolOf is the reverse of [PoolKey].
func PoolOf(key settings.Key) (pool string, ok bool) {
	rest, hasPrefix := strings.CutPrefix(string(key), poolKeyPrefix)
	if pool, hasSuffix := strings.CutSuffix(rest, poolKeySuffix); hasPrefix && hasSuffix {
		return pool, true
	}
	return "", false
}

// Overrides lists all that overrides the file, by key.
func (s *State) Overrides(file *settings.Settings) []ebbv1.Override {
	var overrides []ebbv1.Override
	for key, value := range s.Settings {
		overrides = append(overrides, ebbv1.Override{Key: key, Value: value, File: file.Value(key)})
	}
	addSwitch := func(key settings.Key, stored *bool, written bool) {
		if stored != nil {
			overrides = append(overrides, ebbv1.Override{Key: key, Value: strconv.FormatBool(*stored), File: strconv.FormatBool(written)})
		}
	}
	addSwitch(nodeDeletionKey, s.DeleteFixedPoolNodes, file.DeleteFixedPoolNodes)
	for name, pool := range s.Pools {
		addSwitch(PoolKey(name), pool.Enabled, ptr.Deref(file.Pool(name).Enabled, true))
	}
	slices.SortFunc(overrides, func(a, b ebbv1.Override) int { return cmp.Compare(a.Key, b.Key) })
	return overrides
}

// SetOverride adds a value to the overlay.
func (s *State) SetOverride(key settings.Key, value string) {
	if s.Settings == nil {
		s.Settings = settings.Overlay{}
	}
	s.Settings[key] = value
}

// ClearOverride lets the file decide one of the [State.Overrides] again.
func (s *State) ClearOverride(key settings.Key) {
	delete(s.Settings, key)
	if key == nodeDeletionKey {
		s.DeleteFixedPoolNodes = nil
	}
	if name, ok := PoolOf(key); ok && s.Pools[name].Enabled != nil {
		s.EditPool(name, func(pool *Pool) { pool.Enabled = nil })
	}
}
