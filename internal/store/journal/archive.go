package journal

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/store/ledger"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

const (
	indexKey   = "actions.json.gz"
	dayPrefix  = "actions-"
	daySuffix  = ".json.gz"
	daysKept   = 31
	timeKept   = daysKept * 24 * time.Hour
	pageFormat = 1
)

// archive holds the actions, in the log's own ConfigMap so that both change in one write. Each day's have a page, and
// a write unpacks only the pages that it changes.
type archive struct {
	index
	// pages are the log's attachments.
	pages map[string][]byte
}

// index is the page that every write changes.
type index struct {
	Version int `json:"version"`
	// LogID and Last name the newest record that has been entered. Any after it are from an Ebb that keeps no actions.
	LogID string `json:"logID"`
	Last  uint64 `json:"last"`
	Open  drains `json:"open,omitempty"`
	// BriefBefore is the key of the oldest day that may still name pods.
	BriefBefore string `json:"briefBefore,omitempty"`
	// DroppedUntil is the time of the newest action that had to go for lack of room.
	DroppedUntil time.Time `json:"droppedUntil,omitzero"`
}

func dayKey(t time.Time) string { return dayPrefix + t.UTC().Format(time.DateOnly) + daySuffix }

// openArchive returns an archive that is of use even with an error: it then knows of no drain but those in the log.
func openArchive(stored ledger.Stored[ebbv1.Event]) (*archive, error) {
	a := &archive{pages: map[string][]byte{}}
	maps.Copy(a.pages, stored.Attachments)
	found, err := unpack[index](a.pages, indexKey)
	if found.Version > pageFormat {
		return a, fmt.Errorf("they have format %d and this Ebb knows format %d; upgrade Ebb", found.Version, pageFormat)
	}
	if a.index = found; a.LogID != stored.ID {
		a.LogID, a.Last = stored.ID, 0
	}
	return a, err
}

// catchUp follows the records that have not been entered, and returns the actions that they end.
func (a *archive) catchUp(records []ledger.Record[ebbv1.Event]) (ended []ebbv1.Action) {
	for _, r := range records {
		if r.Number <= a.Last {
			continue
		}
		a.Last = r.Number
		if action := a.Open.follow(r.Entry); action != nil {
			ended = append(ended, *action)
		}
	}
	return ended
}

// digest leaves the archive as it is if a page that it needs cannot be read. The log is written all the same, and [Read] tells of it.
func digest(stored ledger.Stored[ebbv1.Event]) map[string][]byte {
	a, err := openArchive(stored)
	if err != nil || a.file(a.catchUp(stored.Records)) != nil {
		return stored.Attachments
	}
	a.fit()
	return a.pages
}

// file puts ended actions on their pages, and drops what is a month older. It goes by their times and not by the
// writer's clock, which may be that of an operator's laptop.
func (a *archive) file(ended []ebbv1.Action) error {
	if len(ended) == 0 {
		return nil
	}
	expiry := slices.MaxFunc(ended, byTime).Time().Add(-timeKept)
	a.Open = slices.DeleteFunc(a.Open, func(drain ebbv1.Action) bool { return drain.Started.Before(expiry) })
	byDay := map[string][]ebbv1.Action{}
	for _, action := range ended {
		byDay[dayKey(action.Time())] = append(byDay[dayKey(action.Time())], action)
	}
	for day, added := range byDay {
		filed, err := unpack[[]ebbv1.Action](a.pages, day)
		if err != nil {
			return err
		}
		a.pages[day] = pack(merged(filed, added))
	}
	for _, day := range a.days() {
		if day < dayKey(expiry) {
			delete(a.pages, day)
		}
	}
	if a.DroppedUntil.Before(expiry) {
		a.DroppedUntil = time.Time{}
	}
	return nil
}

func byTime(x, y ebbv1.Action) int { return x.Time().Compare(y.Time()) }

// merged leaves out the actions that are filed already, as they are when the index has been lost.
func merged(filed, added []ebbv1.Action) []ebbv1.Action {
	type identity struct {
		subject        string
		started, ended int64
	}
	identify := func(a ebbv1.Action) identity {
		return identity{cmp.Or(a.Node, strings.Join(a.Pods, "")), a.Started.Unix(), a.Ended.Unix()}
	}
	known := map[identity]bool{}
	for _, action := range filed {
		known[identify(action)] = true
	}
	return append(filed, slices.DeleteFunc(slices.Clone(added), func(a ebbv1.Action) bool { return known[identify(a)] })...)
}

// days returns the keys of the days' pages, oldest first.
func (a *archive) days() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(a.pages)), func(key string) bool { return !strings.HasPrefix(key, dayPrefix) })
}

// fit packs the index, and makes room. The names of pods go before any action does, the oldest first.
func (a *archive) fit() {
	a.packIndex()
	for _, day := range a.days() {
		if a.fits() {
			break
		}
		if day < a.BriefBefore {
			continue
		}
		if actions, err := unpack[[]ebbv1.Action](a.pages, day); err == nil {
			a.pages[day], a.BriefBefore = pack(brief(actions)), day
		}
	}
	for a.packIndex(); !a.fits() && a.dropOldest(); {
		a.packIndex()
	}
}

func (a *archive) packIndex() {
	a.Version = pageFormat
	a.pages[indexKey] = pack(a.index)
}

func (a *archive) fits() bool {
	size := 0
	for key, page := range a.pages {
		size += len(key) + len(page)
	}
	return size <= maxArchiveBytes
}

// brief takes the names of their pods from drains. A restart is known by its pod.
func brief(actions []ebbv1.Action) []ebbv1.Action {
	for i := range actions {
		if actions[i].Kind == ebbv1.ActionDrain {
			actions[i].Pods = nil
		}
	}
	return actions
}

// dropOldest frees some room, and reports whether it could.
func (a *archive) dropOldest() bool {
	switch days := a.days(); {
	case slices.ContainsFunc(a.Open, func(drain ebbv1.Action) bool { return len(drain.Pods) > 0 }):
		brief(a.Open)
	case len(days) > 0:
		actions, _ := unpack[[]ebbv1.Action](a.pages, days[0]) // A page that cannot be read goes whole.
		if actions = a.newerHalf(actions); len(actions) > 0 {
			a.pages[days[0]] = pack(actions)
		} else {
			delete(a.pages, days[0])
		}
	case len(a.Open) > 0:
		a.Open = a.newerHalf(a.Open)
	default:
		return false
	}
	return true
}

func (a *archive) newerHalf(actions []ebbv1.Action) []ebbv1.Action {
	slices.SortStableFunc(actions, byTime)
	dropped := (len(actions) + 1) / 2
	if dropped > 0 && actions[dropped-1].Time().After(a.DroppedUntil) {
		a.DroppedUntil = actions[dropped-1].Time()
	}
	return actions[dropped:]
}

// actionsIn returns at least the actions since a time, newest first, and why any are missing.
func actionsIn(stored ledger.Stored[ebbv1.Event], since time.Time) (actions []ebbv1.Action, gaps []error) {
	a, err := openArchive(stored)
	if err != nil {
		gaps = append(gaps, err)
	}
	for _, day := range a.days() {
		if day < dayKey(since) {
			continue
		}
		filed, err := unpack[[]ebbv1.Action](a.pages, day)
		if actions = append(actions, filed...); err != nil {
			gaps = append(gaps, err)
		}
	}
	if !a.DroppedUntil.IsZero() && !a.DroppedUntil.Before(since) {
		gaps = append(gaps, fmt.Errorf("there was no room for those until %s", text.Time(a.DroppedUntil)))
	}
	actions = merged(actions, a.catchUp(stored.Records))
	actions = append(actions, a.Open...)
	slices.SortStableFunc(actions, byTime)
	slices.Reverse(actions)
	return actions, gaps
}

func warningOf(gap error, namespace string) string {
	warning := "Some actions are missing: " + gap.Error()
	if damage, isDamage := errors.AsType[*damagedPageError](gap); isDamage {
		patch := fmt.Sprintf(`{"binaryData":{%q:null}}`, damage.key)
		return warning + ". To go on without it: " + text.Kubectl("-n", namespace, "patch", "configmap", ConfigMapName, "-p", patch)
	}
	return warning + "."
}
