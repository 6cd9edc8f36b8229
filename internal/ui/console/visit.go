package console

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/duration"
)

// errPending says that a page has to wait for work in the background.
var errPending = errors.New("not ready yet")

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
	// Gaps counts the warnings about what the plan was made from.
	Gaps int
	// Stale is set when what is shown could not be brought up to date.
	Stale  *message
	Notice *notice
	// Pending has the page ask again soon.
	Pending bool
	// Instead takes the place of a body that cannot be shown.
	Instead *message
}

type page[T any] struct {
	frame
	Body T
}

// message is a state of a page, or an outcome, in words.
type message struct {
	Title, Detail string
	Tone          tone
	status        int
}

func (m message) Error() string { return m.Title + ": " + m.Detail }

// tone is a class of the stylesheet. It always comes with words that say the same.
type tone string

const (
	neutral tone = "neutral"
	good    tone = "good"
	caution tone = "caution"
	alarm   tone = "alarm"
	working tone = "working"
)

// showing returns what answers with a page, or with the reason why there is none.
func showing[T any](build func(*visit) (T, error)) func(*visit) {
	return func(v *visit) {
		v.look()
		body, err := build(v)
		status := http.StatusOK
		if err != nil {
			instead := messageFor(err)
			v.frame.Instead, status = &instead, instead.status
		}
		if v.frame.Notice != nil && v.frame.Notice.status != 0 {
			status = v.frame.Notice.status
		}
		write(v.w, status, v.at.template, page[T]{v.frame, body})
	}
}

// plan returns the survey. Only the pages that call it keep one fresh.
func (v *visit) plan() result[*survey] {
	latest := v.survey.result(v.background, v.edition.Load(), v.takeSurvey)
	if s, err := latest.get(); err == nil {
		v.frame.Gaps = len(s.warnings)
	}
	return latest
}

// look gathers what every page needs.
func (v *visit) look() {
	v.controls, v.controlsErr = v.readControls(v.r.Context())
	f := &v.frame
	f.Title, f.Current, f.Self, f.Navigation = v.at.Title, v.at.Title, v.at.link(v.query), navigation
	f.Name, f.IsDump, f.Gaps = v.config.Name, v.isDump(), len(v.config.DumpWarnings)
	switch {
	case v.isDump():
		f.Mode = mode{Word: "Dump, read-only", Tone: neutral}
	case v.controls == nil:
		f.Mode = mode{Word: "State unknown", Tone: caution, Why: "Whether Ebb is acting cannot be told: " + v.controlsErr.Error()}
	default:
		f.Mode = v.controls.mode(v.config.Namespace)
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
	if r.err != nil {
		v.frame.Stale = &message{Title: "This is out of date", Detail: r.err.Error(), Tone: caution}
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

func messageFor(err error) message {
	if m, ok := errors.AsType[message](err); ok {
		return m
	}
	switch {
	case errors.Is(err, errPending):
		return message{"Working on it", "A cluster of thousands of nodes takes a while to read and plan. This page fills in by itself.", working, http.StatusOK}
	case apierrors.IsForbidden(err):
		return message{"Your Kubernetes user may not read this", err.Error(), caution, http.StatusForbidden}
	case apierrors.IsUnauthorized(err):
		return message{"The cluster does not accept your credentials", "Log in again, and start the console anew: " + err.Error(), alarm, http.StatusBadGateway}
	}
	return message{"This cannot be shown", err.Error(), alarm, http.StatusBadGateway}
}

func notInDump(what, command string) message {
	return message{"A dump holds no " + what, `Run "ebb ui" or "` + command + `" against the live cluster.`, neutral, http.StatusOK}
}
