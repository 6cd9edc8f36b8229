package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Ebb's image has no zone files of its own.
)

// Windows are the times of the week when drains may start. With none, they always may.
type Windows []Window

// Window is a span of wall-clock time that repeats every week.
type Window struct {
	// Days are the days on which the window opens, as "Mon" or "Monday".
	// Default: every day.
	Days []Weekday `json:"days,omitempty"`
	// Start is when it opens, on the 24-hour clock.
	Start TimeOfDay `json:"start"`
	// End is when it closes. An end that is not later than the start falls on the next day, so equal times mean 24
	// hours.
	End TimeOfDay `json:"end"`
	// TimeZone is an IANA name, such as "Europe/Berlin". The zones are built into Ebb.
	// Default: UTC.
	TimeZone string `json:"timeZone,omitempty"`
}

// Open reports whether now lies in any window, or there are none.
func (ws Windows) Open(now time.Time) bool {
	return len(ws) == 0 || slices.ContainsFunc(ws, func(w Window) bool { return w.contains(now.In(w.location())) })
}

// searchHorizon covers two weeks, since a change to summer time can skip a weekly window once.
const searchHorizon = 15 * 24 * time.Hour

// NextOpening returns the first time from now on at which [Windows.Open] is true.
func (ws Windows) NextOpening(now time.Time) time.Time {
	if ws.Open(now) {
		return now
	}
	// Reading the clock stays right where an hour is skipped or repeated,
	// which building a date from the start time does not.
	earliest := now.Add(searchHorizon)
	for _, window := range ws {
		location := window.location()
		for t := now.Truncate(time.Minute); t.Before(earliest); t = window.nextChance(t.In(location)).In(now.Location()) {
			if window.contains(t.In(location)) {
				earliest = t
			}
		}
	}
	return earliest
}

// nextChance returns when the clock next shows the start or is put forward or back. A window opens at no other time.
func (w Window) nextChance(local time.Time) time.Time {
	next := local.Add(time.Duration((w.Start-timeOfDay(local)+endOfDay-1)%endOfDay+1) * time.Minute)
	if _, change := local.ZoneBounds(); change.After(local) && change.Before(next) {
		return change
	}
	return next
}

func (w Window) contains(local time.Time) bool {
	clock := timeOfDay(local)
	today := local.Weekday()
	if w.Start < w.End {
		return w.opensOn(today) && w.Start <= clock && clock < w.End
	}
	yesterday := (today + daysInWeek - 1) % daysInWeek
	return w.opensOn(today) && clock >= w.Start || w.opensOn(yesterday) && clock < w.End
}

func (w Window) opensOn(day time.Weekday) bool {
	return len(w.Days) == 0 || slices.Contains(w.Days, Weekday(day))
}

func (w Window) location() *time.Location {
	location, err := loadLocation(w.TimeZone)
	if err != nil {
		return time.UTC // Parse lets no unknown zone through.
	}
	return location
}

// locations has the zones that were loaded, by name. Loading one reads a file, and every node asks every window.
var locations sync.Map

func loadLocation(name string) (*time.Location, error) {
	if location, loaded := locations.Load(name); loaded {
		return location.(*time.Location), nil
	}
	location, err := time.LoadLocation(name)
	if err == nil {
		locations.Store(name, location)
	}
	return location, err
}

// Weekday is a day of the week, written "Mon" or "Monday".
type Weekday time.Weekday

// MarshalText returns the day's three-letter name.
func (d Weekday) MarshalText() ([]byte, error) { return []byte(time.Weekday(d).String()[:3]), nil }

// UnmarshalText reads a day's short or full English name, in any case.
func (d *Weekday) UnmarshalText(text []byte) error {
	for day := time.Sunday; day <= time.Saturday; day++ {
		if name := day.String(); strings.EqualFold(string(text), name) || strings.EqualFold(string(text), name[:3]) {
			*d = Weekday(day)
			return nil
		}
	}
	return errors.New("want one of Mon, Tue, Wed, Thu, Fri, Sat, Sun")
}

// TimeOfDay counts minutes on the clock since midnight. It is written "22:30".
type TimeOfDay int

const (
	daysInWeek              = 7
	minutesInHour           = 60
	endOfDay      TimeOfDay = 24 * minutesInHour
)

func timeOfDay(t time.Time) TimeOfDay { return TimeOfDay(t.Hour()*minutesInHour + t.Minute()) }

// MarshalText returns the time on a 24-hour clock.
func (t TimeOfDay) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%02d:%02d", t/minutesInHour, t%minutesInHour), nil
}

// UnmarshalText reads a time from "00:00" to "24:00".
func (t *TimeOfDay) UnmarshalText(text []byte) error {
	if string(text) == "24:00" {
		*t = endOfDay
		return nil
	}
	parsed, err := time.Parse("15:04", string(text))
	if err != nil {
		return errors.New("want a time on the 24-hour clock, such as 22:30")
	}
	*t = timeOfDay(parsed)
	return nil
}
