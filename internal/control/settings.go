package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"reflect"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// settingsPoll is short because a file must read the same twice before it counts.
const settingsPoll = 250 * time.Millisecond

// inForce are the settings that apply now.
type inForce struct {
	*settings.Settings
	// lastGood are the file's, with no overlay. They are nil until good settings have been seen.
	lastGood *settings.Settings
	// problem says what is wrong with the settings as they are written.
	problem error
	// provisional is true until it is known whether an earlier process published good settings.
	provisional bool
}

// settingsSource follows the settings file or ConfigMap.
type settingsSource struct {
	file      string
	namespace string
	cluster   configMaps
	journal   journal.Sink

	// written follows the file, and overlaid remembers what the stored overlay makes of that.
	written  atomic.Pointer[inForce]
	overlaid atomic.Pointer[overlaid]
	// loaded is true once this process has read good settings itself.
	loaded bool
	// seen is the last reading, and applied the last one that took effect.
	seen, applied reading
}

type reading struct {
	settings *settings.Settings
	problem  string
}

func newSettingsSource(config Config, cluster configMaps, recorder journal.Sink) *settingsSource {
	s := &settingsSource{file: config.SettingsFile, namespace: config.Namespace, cluster: cluster, journal: recorder}
	s.fallBack(errNotReadYet)
	if s.file != "" {
		// The autoscaler's first call should get the minimums in the file.
		s.seen = s.read()
		s.apply(s.seen)
	}
	return s
}

var errNotReadYet = errors.New("the settings or the back end have not been read yet")

// overlaid is a result of [settingsSource.get], with what it was made from.
type overlaid struct {
	inForce
	written *inForce
	state   *corev1.ConfigMap
}

// get applies the stored overlay as it is now, so a switch counts as soon as a pause would.
func (s *settingsSource) get() *inForce {
	configMap, _ := s.cluster.ConfigMap(cluster.StateConfigMap)
	return s.under(configMap)
}

// under is get for a caller that reads more of the state, and must not mix two versions of it.
func (s *settingsSource) under(configMap *corev1.ConfigMap) *inForce {
	written := s.written.Load()
	if last := s.overlaid.Load(); last != nil && last.written == written && last.state == configMap {
		return &last.inForce
	}
	next := &overlaid{inForce: *written, written: written, state: configMap}
	// Nothing acts while the state is unknown or unreadable, and the loop reports that.
	if stored, err := state.Read(configMap); err == nil {
		next.Settings, err = stored.InForce(written.Settings)
		next.problem = errors.Join(written.problem, err)
	}
	s.overlaid.Store(next)
	return &next.inForce
}

func (s *settingsSource) run(ctx context.Context) {
	wait.UntilWithContext(ctx, func(context.Context) { s.poll() }, settingsPoll)
}

func (s *settingsSource) poll() {
	latest := s.read()
	// A file caught half-written can be valid, and lack the line that says dryRun.
	settled := s.file == "" || reflect.DeepEqual(latest, s.seen)
	s.seen = latest
	switch {
	case settled && !reflect.DeepEqual(latest, s.applied):
		s.apply(latest)
	case !s.loaded:
		s.fallBack(s.written.Load().problem) // The status may have arrived since.
	}
}

func (s *settingsSource) read() reading {
	var (
		parsed *settings.Settings
		err    error
	)
	published, publishedKnown := s.published()
	switch configMap, known := s.cluster.ConfigMap(cluster.SettingsConfigMap); {
	case s.file != "":
		parsed, err = settings.Load(s.file)
	case !known:
		return reading{}
	case configMap != nil:
		parsed, err = decide.ParseSettings(s.namespace, configMap.Data)
	case !publishedKnown:
		return reading{}
	case hadSettings(s.written.Load().lastGood) || hadSettings(published):
		// The defaults would end a dry run and switch every pool on.
		err = errors.New("the ConfigMap " + cluster.SettingsConfigMap + " has been deleted; for the defaults, create it with an empty " + settings.ConfigMapKey)
	default:
		parsed = settings.Default()
	}
	if err != nil {
		return reading{problem: err.Error()}
	}
	return reading{settings: parsed}
}

func (s *settingsSource) apply(latest reading) {
	s.applied = latest
	switch {
	case latest.settings != nil:
		s.loaded = true
		s.written.Store(&inForce{Settings: latest.settings, lastGood: latest.settings})
		s.journal.Record(ebbv1.Event{Kind: ebbv1.EventSettingsLoaded, Message: "The settings are in force."})
	case s.loaded:
		s.written.Store(&inForce{Settings: s.written.Load().Settings, lastGood: s.written.Load().lastGood, problem: errors.New(latest.problem)})
		s.journal.Record(ebbv1.Event{Kind: ebbv1.EventSettingsRejected, Message: "The last good settings stay in force: " + latest.problem})
	default:
		s.fallBack(errors.New(latest.problem))
		s.journal.Record(ebbv1.Event{Kind: ebbv1.EventSettingsRejected, Message: "Nothing is drained until the settings are mended: " + latest.problem})
	}
}

// fallBack serves a process that has no good settings of its own. It drains
// nothing, and takes minimums and fixed pools from what an earlier one published.
func (s *settingsSource) fallBack(problem error) {
	published, known := s.published()
	fallback := inForce{Settings: settings.Default(), problem: problem, provisional: !known}
	if published != nil {
		working := *published
		fallback.Settings, fallback.lastGood = &working, published
	}
	fallback.DryRun = true
	s.written.Store(&fallback)
}

// published returns the settings in the status, or nil. It is of use only until this process has its own.
func (s *settingsSource) published() (_ *settings.Settings, known bool) {
	if s.loaded {
		return nil, true
	}
	configMap, known := s.cluster.ConfigMap(cluster.StatusConfigMap)
	status, err := state.ReadStatus(configMap)
	if err != nil || status == nil || len(status.Settings) == 0 {
		return nil, known
	}
	parsed, err := settings.Parse(cluster.StatusConfigMap, status.Settings)
	if err != nil {
		return nil, known
	}
	return parsed, known
}

func hadSettings(earlier *settings.Settings) bool {
	if earlier == nil {
		return false
	}
	// Compared as files, since settings that have been through one spell out every default.
	written, err := json.Marshal(earlier)
	defaults, defaultsErr := json.Marshal(settings.Default())
	return err != nil || defaultsErr != nil || !bytes.Equal(written, defaults)
}
