package console

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

func TestAPageWaitsForASlowServerButNotForASilentOne(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var c contact[bool]
		ask := func(takes time.Duration) (time.Duration, error) {
			defer time.Sleep(answerTimeout)
			began := time.Now()
			_, err := c.ask(t.Context(), func(ctx context.Context) (bool, error) {
				select {
				case <-time.After(takes):
					return true, nil
				case <-ctx.Done():
					return false, ctx.Err()
				}
			})
			return time.Since(began), err
		}
		for _, takes := range []time.Duration{time.Hour, time.Hour, 2 * answerPatience} {
			waited, err := ask(takes)
			require.ErrorIs(t, err, errNoAnswer)
			assert.Equal(t, answerPatience, waited)
		}
		_, err := ask(2 * answerPatience)
		require.NoError(t, err)
	})
}

func TestAnOutageIsToldFromARefusal(t *testing.T) {
	read := func(host string) error {
		client, err := kubernetes.NewForConfig(&rest.Config{Host: host})
		require.NoError(t, err)
		_, err = New(Config{Client: client, Namespace: "ebb"}).readControlMaps(t.Context())
		require.Error(t, err)
		return err
	}
	for status, want := range map[int]bool{401: false, 403: false, 500: false, 502: true, 503: true, 504: true} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(status) }))
		assert.Equal(t, want, isUnanswered(read(server.URL)), status)
		server.Close()
	}

	stranger := httptest.NewTLSServer(nil)
	assert.False(t, isUnanswered(read(stranger.URL)), "a certificate that is not trusted is an answer")
	stranger.Close()
	assert.True(t, isUnanswered(read(stranger.URL)))
	assert.False(t, isUnanswered(nil))
}
