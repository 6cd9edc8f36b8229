package rig

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"slices"
	"sync/atomic"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"
)

// Fault is a change to how a [Proxy] treats some calls, in force until it is lifted.
type Fault struct {
	// Lift ends the fault. It may be called more than once, and from a callback.
	Lift func()

	match     Match
	intercept interceptor
	hits      atomic.Int64
}

// interceptor answers a call, with or without passing it on.
type interceptor func(call Call, request *http.Request, passOn roundTripper) (*http.Response, error)

// Hits counts the calls that the fault has caught.
func (f *Fault) Hits() int { return int(f.hits.Load()) }

func (p *Proxy) inject(match Match, intercept interceptor, onLift func()) *Fault {
	fault := &Fault{match: match, intercept: intercept}
	fault.Lift = func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.faults = slices.DeleteFunc(p.faults, func(f *Fault) bool { return f == fault })
		if onLift != nil {
			onLift()
		}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.faults = append(p.faults, fault)
	return fault
}

// Refuse answers the calls with an HTTP status. They never reach the API server.
func (p *Proxy) Refuse(match Match, code int) *Fault {
	return p.inject(match, func(call Call, request *http.Request, _ roundTripper) (*http.Response, error) {
		status := apierrors.NewGenericServerResponse(code, call.Verb, schema.GroupResource{Resource: call.Resource}, call.Name, "injected fault", 0, false).Status()
		status.APIVersion, status.Kind = "v1", "Status"
		body, err := json.Marshal(status)
		if err != nil {
			return nil, err
		}
		return &http.Response{
			Request:       request,
			StatusCode:    code,
			Header:        http.Header{"Content-Type": {runtime.ContentTypeJSON}},
			ContentLength: int64(len(body)),
			Body:          io.NopCloser(bytes.NewReader(body)),
		}, nil
	}, nil)
}

// Hang holds the calls. When it is lifted, those whose callers still wait go on.
func (p *Proxy) Hang(match Match) *Fault {
	hanging, lift := context.WithCancel(context.Background())
	return p.inject(match, func(_ Call, request *http.Request, passOn roundTripper) (*http.Response, error) {
		select {
		case <-hanging.Done():
			return passOn(request)
		case <-request.Context().Done():
			return nil, request.Context().Err()
		}
	}, lift)
}

var errDropped = errors.New("the call was dropped")

// Before calls back before a call reaches the API server. Unless the callback
// returns true it never does, and the caller gets a 502.
func (p *Proxy) Before(match Match, callback func(Call) (goOn bool)) *Fault {
	return p.inject(match, func(call Call, request *http.Request, passOn roundTripper) (*http.Response, error) {
		if !callback(call) {
			return nil, errDropped
		}
		return passOn(request)
	}, nil)
}

// After calls back once the API server has answered a call, with the HTTP
// status, and before the caller hears of it. A callback that kills the caller
// thus leaves a write made and nothing after it.
func (p *Proxy) After(match Match, callback func(call Call, code int)) *Fault {
	return p.inject(match, func(call Call, request *http.Request, passOn roundTripper) (*http.Response, error) {
		response, err := passOn(request)
		if err == nil {
			callback(call, response.StatusCode)
		}
		return response, err
	}, nil)
}

// Annotate adds an annotation to the object that a call writes.
func (p *Proxy) Annotate(match Match, key, value string) *Fault {
	return p.inject(match, func(call Call, request *http.Request, passOn roundTripper) (*http.Response, error) {
		object, kind, err := scheme.Codecs.UniversalDeserializer().Decode(call.Body, nil, nil)
		if err != nil {
			return nil, err
		}
		object.GetObjectKind().SetGroupVersionKind(*kind)
		named := object.(metav1.Object) //nolint:forcetypeassert // Whatever is written has metadata.
		named.SetAnnotations(labels.Merge(named.GetAnnotations(), labels.Set{key: value}))
		body, err := json.Marshal(object)
		if err != nil {
			return nil, err
		}
		request.Header.Set("Content-Type", runtime.ContentTypeJSON)
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		return passOn(request)
	}, nil)
}
