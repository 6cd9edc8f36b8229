package console

import (
	"context"
	"net/http"
	"net/url"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
)

// section is one page of the console.
type section struct {
	Path     string
	template string
	Title    string
}

func (s section) pattern() string {
	if s == overviewPage {
		return "/{$}"
	}
	return "/" + s.Path
}

// link returns the page's relative address with a query, less its empty values.
func (s section) link(query url.Values) string {
	given := url.Values{}
	for name := range query {
		if value := query.Get(name); value != "" && name != noticeParameter {
			given.Set(name, value)
		}
	}
	if len(given) == 0 {
		return s.Path
	}
	return s.Path + "?" + given.Encode()
}

// visit is one request for a page.
type visit struct {
	*Console
	background context.Context
	at         section
	w          http.ResponseWriter
	r          *http.Request
	query      url.Values

	frame frame
	// controls is nil if controlsErr says why.
	controls    *controls
	controlsErr error
}

// frame is what surrounds every page.
type frame struct {
	Title, Current, Self string
	Navigation           []section
	Name                 string
	IsDump               bool
	Mode                 mode
	// Age says how old the plan is, on the pages that show it.
	Age        string
	CanRefresh bool
	// Gaps are the warnings about what the plan was made from. Most pages only count them.
	Gaps      []string
	ListsGaps bool
	// Lost is set from the loss of Ebb's stored state until Ebb is resumed.
	Lost *ebbv1.Pause
	// Stale is set when what is shown could not be brought up to date.
	Stale  *message
	Notice *notice
	// Switches tells the script when a Notice of a change has been overtaken by another change.
	Switches string
	// Pending has the page ask again soon.
	Pending bool
	// Instead takes the place of a body that cannot be shown.
	Instead *message
}

// Typed returns what a control's field should hold: its value, unless another has just been refused.
func (f frame) Typed(id, value string) string {
	if f.Notice.IsRefusal() && f.Notice.Focus == id {
		return f.Notice.typed
	}
	return value
}

type page[T any] struct {
	frame
	Body T
}

// showing returns what answers with a page, or with the reason why there is none.
func showing[T any](build func(*visit) (T, error)) func(*visit) {
	return func(v *visit) {
		v.look()
		body, err := build(v)
		status := http.StatusOK
		if err != nil {
			instead := messageFor(err)
			v.frame.Instead, status = &instead, instead.status
			if instead.Tone == alarm {
				v.frame.Stale = nil // Nothing is shown that could be out of date.
			}
		}
		if v.frame.Notice.IsRefusal() {
			status = v.frame.Notice.status
		}
		write(v.printer, v.w, status, v.at.template, page[T]{v.frame, body})
	}
}

// plan returns the survey. Only the pages that call it keep one fresh.
func (v *visit) plan() result[*survey] {
	var latest result[*survey]
	if isOutage(v.controlsErr) {
		latest = v.survey.held(v.edition.Load())
		latest.err, latest.updating = v.controlsErr, false
	} else {
		latest = v.survey.result(v.background, v.edition.Load(), v.takeSurvey)
	}
	if s, err := latest.get(); err == nil {
		v.frame.Gaps = s.warnings
	}
	return latest
}

// look gathers what every page needs.
func (v *visit) look() {
	v.controls, v.controlsErr = v.readControls(v.background)
	f := &v.frame
	f.Title, f.Current, f.Self, f.Navigation = v.at.Title, v.at.Title, v.at.link(v.query), navigation
	f.Name, f.IsDump, f.Gaps = v.config.Name, v.isDump(), v.config.DumpWarnings
	switch {
	case v.isDump():
		f.Mode = mode{Word: "Dump, read-only", Tone: neutral}
	case isOutage(v.controlsErr):
		f.Mode, f.Pending = mode{Word: "No answer", Tone: alarm}, true
	case v.controls == nil:
		f.Mode = mode{Word: "State unknown", Tone: caution, Why: "Whether Ebb is acting cannot be told: " + v.controlsErr.Error()}
	default:
		f.Mode, f.Switches = v.controls.mode(v.config.Namespace), v.controls.switchesDigest()
	}
	if v.controls != nil {
		f.Lost = v.controls.lost
	}
	if f.Notice == nil {
		f.Notice = v.takeNotice()
	}
}

// shown returns a result's value for a page, and has the frame say how far to trust it.
func shown[T any](v *visit, r result[T]) (T, error) {
	v.frame.Pending, v.frame.CanRefresh = v.frame.Pending || r.updating, !v.isDump()
	value, err := r.get()
	if err != nil {
		return value, err
	}
	switch {
	case isOutage(r.err):
		v.frame.Stale = new(outage("What you see was read "+ago(r.asOf)+" ago.", r.err))
	case r.err != nil:
		v.frame.Stale = &message{Title: outOfDate, Detail: r.err.Error(), Tone: caution}
	case r.isLate:
		v.frame.Stale = &message{Title: outOfDate, Detail: "Reading the cluster takes much longer than the last time.", Tone: caution}
	}
	switch {
	case r.updating:
		v.frame.Age = "Read " + ago(r.asOf) + " ago; updating"
	case !v.isDump():
		v.frame.Age = "Read " + ago(r.asOf) + " ago"
	}
	return value, nil
}

func ago(t time.Time) string { return duration.HumanDuration(time.Since(t)) }

// needCluster says why a page cannot read something from the cluster, if it cannot.
func (v *visit) needCluster(what, command string) error {
	switch {
	case v.isDump():
		return message{"A dump holds no " + what, "Run `ebb ui` or `" + command + "` against the live cluster.", neutral, http.StatusOK}
	case isOutage(v.controlsErr):
		return v.controlsErr
	}
	return nil
}
