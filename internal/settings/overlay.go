package settings

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// Key names a setting by its path in the file.
type Key = ebbv1.SettingKey

// The settings that an [Overlay] may hold.
const (
	NodeOptimizationEnabled Key = "nodeOptimization.enabled"
	WaitBeforeRemoving      Key = "nodeOptimization.waitBeforeRemoving"
	EvictorEnabled          Key = "evictor.enabled"
	EvictorDryRun           Key = "evictor.dryRun"
	AutomaticallyOptimize   Key = "sizing.automaticallyOptimize"
)

// Overlay holds values that win over the file's, written as they would be there.
type Overlay map[Key]string

func (s *Settings) overlayFields() map[Key]reflect.Value {
	return map[Key]reflect.Value{
		NodeOptimizationEnabled: reflect.ValueOf(&s.NodeOptimization.Enabled).Elem(),
		WaitBeforeRemoving:      reflect.ValueOf(&s.NodeOptimization.WaitBeforeRemoving.Duration).Elem(),
		EvictorEnabled:          reflect.ValueOf(&s.Evictor.Enabled).Elem(),
		EvictorDryRun:           reflect.ValueOf(&s.Evictor.DryRun).Elem(),
		AutomaticallyOptimize:   reflect.ValueOf(&s.Sizing.AutomaticallyOptimize).Elem(),
	}
}

// OverlayKeys lists the keys that an [Overlay] may hold.
func OverlayKeys() []string {
	var names []string
	for key := range new(Settings).overlayFields() {
		names = append(names, string(key))
	}
	slices.Sort(names)
	return names
}

// Value returns a setting as a file would have it, or nothing for a key that no [Overlay] may hold.
func (s *Settings) Value(key Key) string {
	field, known := s.overlayFields()[key]
	if !known {
		return ""
	}
	if d, ok := reflect.TypeAssert[time.Duration](field); ok {
		return text.Duration(d)
	}
	return fmt.Sprint(field)
}

// With returns the settings under an overlay, which is read and checked as a file is. It leaves s as it is.
func (s *Settings) With(overlay Overlay) (*Settings, error) {
	if len(overlay) == 0 {
		return s, nil
	}
	overlaid := *s
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(overlay)) {
		field, known := overlaid.overlayFields()[key]
		if !known {
			errs = append(errs, fmt.Errorf("%.60q cannot be overridden; these can: %s", key, text.List(OverlayKeys())))
		} else if err := decodeScalar(overlay[key], field); err != nil {
			errs = append(errs, fmt.Errorf("%s: %w, not %.60q", key, err, overlay[key]))
		}
	}
	r := newReport("")
	overlaid.validate(r)
	for _, p := range r.problems {
		errs = append(errs, fmt.Errorf("%s: %s", p.at, p.message))
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	return &overlaid, nil
}
