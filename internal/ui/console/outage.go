package console

import (
	"context"
	"errors"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

const (
	// answerPatience is how long a page waits for an API server that is usually quick.
	answerPatience = 3 * time.Second
	// answerTimeout ends the call that the page has stopped waiting for.
	answerTimeout = 30 * time.Second
)

var errNoAnswer = errors.New("a request is still waiting")

// outageError is that of a call which the API server did not answer.
type outageError struct{ error }

func (e outageError) Unwrap() error { return e.error }

func isOutage(err error) bool { return errors.As(err, &outageError{}) }

// markOutage is for the errors of the API server alone, and not for those of Prometheus.
func markOutage(err error) error {
	if isUnanswered(err) {
		return outageError{err}
	}
	return err
}

// contact notices that the API server has stopped answering, long before a call to it times out.
type contact[T any] struct {
	// latency is that of the last answer.
	latency atomic.Int64
}

// ask gives up on a call that takes much longer than the last one did. The call
// goes on under ctx, so that a server that is only slow is waited for the next time.
func (c *contact[T]) ask(ctx context.Context, call func(context.Context) (T, error)) (none T, _ error) {
	wait := max(answerPatience, lateFactor*time.Duration(c.latency.Load()))
	answered := make(chan result[T], 1)
	go func() {
		ctx, cancel := context.WithTimeout(ctx, answerTimeout)
		defer cancel()
		began := time.Now()
		value, err := call(ctx)
		if err = markOutage(err); !isOutage(err) {
			c.latency.Store(int64(time.Since(began)))
		}
		answered <- result[T]{value: value, err: err}
	}()
	select {
	case answer := <-answered:
		return answer.value, answer.err
	case <-time.After(wait):
		return none, outageError{errNoAnswer}
	}
}

// isUnanswered tells a call that got no answer, or only a proxy's, from one that was refused.
func isUnanswered(err error) bool {
	var status apierrors.APIStatus
	if errors.As(err, &status) {
		return slices.Contains([]int32{http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}, status.Status().Code)
	}
	_, isNetwork := errors.AsType[*net.OpError](err)
	return isNetwork || utilnet.IsTimeout(err) || utilnet.IsProbableEOF(err) || utilnet.IsHTTP2ConnectionLost(err)
}
