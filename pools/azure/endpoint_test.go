package azure_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/testing/azuretest"
)

// elsewhere starts a second server on loopback, which no request may reach.
func elsewhere(t *testing.T) string {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	t.Cleanup(func() {
		server.Close()
		assert.Zero(t, requests.Load(), "requests that left the endpoint")
	})
	return server.URL
}

func TestNextPageStaysOnTheEndpoint(t *testing.T) {
	bothKinds(t, 3, func(t *testing.T, f *fixture, _ *azuretest.Pool) {
		f.Add(azuretest.NodePool("second", 1, nil))
		origin := elsewhere(t)
		f.Do(func() { f.PageSize, f.LinkOrigin = 1, origin })
		_, err := f.backend.Pools(t.Context())
		require.ErrorContains(t, err, "a reply links to "+origin)
	})
}

func TestPollingStaysOnTheEndpoint(t *testing.T) {
	bothKinds(t, 3, func(t *testing.T, f *fixture, pool *azuretest.Pool) {
		origin := elsewhere(t)
		f.Do(func() { f.LinkOrigin = origin })
		require.NoError(t, f.backend.DeleteNodes(t.Context(), "general", f.nodes(pool, 1)))
		assert.Equal(t, 2, f.read("general").TargetSize)
		f.Settle()
		assert.Len(t, f.read("general").Instances, 2)
	})
}

func TestRedirectsAreNotFollowed(t *testing.T) {
	f := newFixture(t, plain)
	origin := elsewhere(t)
	f.intercept(func(w http.ResponseWriter, r *http.Request) bool {
		http.Redirect(w, r, origin, http.StatusTemporaryRedirect)
		return true
	})
	_, err := f.backend.Pools(t.Context())
	require.ErrorContains(t, err, "307")
}

// inProcess serves a request without a network.
type inProcess struct{ http.Handler }

func (h inProcess) Do(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	h.ServeHTTP(recorder, r)
	response := recorder.Result()
	response.Request = r
	return response, nil
}

func TestLinkMaySpellOutTheDefaultPort(t *testing.T) {
	f := newFixture(t, plain)
	f.Add(taggedSet(3))
	f.PageSize, f.LinkOrigin = 1, "https://127.0.0.1:443"
	f.config.Client = azuretest.ClientOptions("https://127.0.0.1")
	f.config.Client.Transport = inProcess{f.Cloud}
	f.backend = f.connect()
	assert.Len(t, f.read("general").Instances, 3)
}
