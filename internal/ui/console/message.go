package console

import (
	"errors"
	"net/http"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
)

const outOfDate = "This is out of date"

// errPending says that a page has to wait for work in the background.
var errPending = errors.New("not ready yet")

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

func messageFor(err error) message {
	if m, ok := errors.AsType[message](err); ok {
		return m
	}
	switch {
	case errors.Is(err, errPending):
		return message{"Working on it", "A cluster of thousands of nodes takes a while to read and plan. This page fills in by itself.", working, http.StatusOK}
	case isOutage(err):
		return outage("There is nothing to show without it.", err)
	case apierrors.IsForbidden(err):
		return message{"Your Kubernetes user may not read this", err.Error(), caution, http.StatusForbidden}
	case apierrors.IsUnauthorized(err):
		return message{"The cluster does not accept your credentials", "Log in again, and start the console anew: " + err.Error(), alarm, http.StatusBadGateway}
	}
	return message{"This cannot be shown", err.Error(), alarm, http.StatusBadGateway}
}

func outage(effect string, cause error) message {
	return message{"The API server does not answer", effect + " This page keeps trying. Cause: " + cause.Error(), alarm, http.StatusBadGateway}
}
