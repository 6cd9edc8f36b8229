package console

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/act/switches"
	"github.com/ebb-autoscaler/ebb/internal/settings"
)

const (
	noticeParameter = "notice"
	maxFormBytes    = 8 << 10
	nothingChanged  = "Nothing was changed"
)

// notice tells what came of a form.
type notice struct {
	message
	// Focus is the control that sent it, where the keyboard should be again.
	Focus string
	// typed is the value that it sent.
	typed string
}

// IsRefusal reports whether the form failed. The notice may be nil.
func (n *notice) IsRefusal() bool { return n != nil && n.status != 0 }

// act carries out a form. After a success it redirects, so that a reload repeats nothing.
func (v *visit) act() (redirected bool) {
	v.r.Body = http.MaxBytesReader(v.w, v.r.Body, maxFormBytes)
	outcome := &notice{message: v.carryOut(), Focus: v.r.PostForm.Get("focus"), typed: v.r.PostForm.Get("value")}
	if outcome.IsRefusal() {
		v.frame.Notice = outcome
		return false
	}
	to := v.at.link(v.query)
	if outcome.Title != "" {
		id, separator := rand.Text(), "?"
		v.notices.Add(id, outcome)
		if strings.Contains(to, "?") {
			separator = "&"
		}
		to += separator + noticeParameter + "=" + id
	}
	// The link is relative to the gate's prefix, which http.Redirect does not know.
	v.w.Header().Set("Location", to)
	v.w.WriteHeader(http.StatusSeeOther)
	return true
}

func (v *visit) takeNotice() *notice {
	id := v.query.Get(noticeParameter)
	found, _ := v.notices.Get(id)
	v.notices.Remove(id)
	taken, _ := found.(*notice)
	return taken
}

// carryOut returns a message with a status if it failed.
func (v *visit) carryOut() message {
	if v.isDump() {
		return message{nothingChanged, "This is a dump, so the console is read-only.", alarm, http.StatusForbidden}
	}
	if err := v.r.ParseForm(); err != nil {
		return message{nothingChanged, "The form cannot be read: " + err.Error(), alarm, http.StatusBadRequest}
	}
	if v.r.PostForm.Get("action") == "refresh" {
		v.edition.Add(1)
		return message{}
	}
	change, err := changeIn(v.r.PostForm)
	if err != nil {
		return message{nothingChanged, err.Error(), alarm, http.StatusBadRequest}
	}
	warnings, err := switches.Store{Client: v.config.Client, Namespace: v.config.Namespace}.Flip(v.r.Context(), change)
	if err != nil {
		return v.explainFailedFlip(err)
	}
	v.edition.Add(1)
	if len(warnings) > 0 {
		return message{Title: change.Entry.Message, Detail: capital(strings.Join(warnings, " ")), Tone: caution}
	}
	return message{Title: change.Entry.Message, Tone: good}
}

func (v *visit) explainFailedFlip(err error) message {
	_, isAstray := errors.AsType[switches.TargetError](err)
	switch {
	case isAstray:
		return message{nothingChanged, capital(err.Error()) + ".", alarm, http.StatusConflict}
	case apierrors.IsForbidden(err):
		return message{nothingChanged + ": your Kubernetes user may not do that", v.neededRight() + " The cluster said: " + err.Error(), alarm, http.StatusForbidden}
	}
	// A write that timed out may have arrived.
	return message{"The change may not have been stored", capital(err.Error()), alarm, http.StatusBadGateway}
}

func changeIn(form url.Values) (switches.Change, error) {
	key, value := form.Get("key"), strings.TrimSpace(form.Get("value"))
	switch action := form.Get("action"); action {
	case "pause":
		return switches.Pause(value, time.Now()), nil
	case "resume":
		return switches.Resume(), nil
	case "resume-pool":
		if key == "" {
			return switches.Change{}, errors.New("lifting a pool's pause needs its name")
		}
		return switches.ResumePool(key), nil
	case "override":
		return switches.Override(settings.Key(key), value)
	case "clear":
		return switches.Clear(settings.Key(key)), nil
	case "pool":
		on, err := strconv.ParseBool(value)
		if err != nil || key == "" {
			return switches.Change{}, errors.New("a pool's switch needs a name, and true or false")
		}
		return switches.Pool(key, on), nil
	default:
		return switches.Change{}, fmt.Errorf("there is no action %.60q", action)
	}
}

// control is a switch or a field that stores one value.
type control struct {
	// ID is the element's. Action and Key go to [changeIn].
	ID, Action, Key string
	Label, Value    string
	IsLocked        bool
	// Override is nil while the file decides.
	Override *ebbv1.Override
}

// IsOn reads a switch.
func (c control) IsOn() bool { return c.Value == "true" }

// FileSays returns the value that the Override hides, in the words of the control.
func (c control) FileSays() string {
	return cmp.Or(map[string]string{"true": "on", "false": "off"}[c.Override.File], c.Override.File, "nothing")
}
