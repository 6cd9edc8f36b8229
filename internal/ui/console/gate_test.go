package console

import (
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOnlyLoopbackIsListenedOn(t *testing.T) {
	for _, address := range []string{":0", "0.0.0.0:0", "[::]:0", "192.0.2.1:0", "example.com:0", "127.0.0.1.example.com:0"} {
		_, err := Listen(t.Context(), address)
		require.ErrorContains(t, err, "is not a loopback address", address)
	}
	_, err := Listen(t.Context(), "8480")
	require.ErrorContains(t, err, "want HOST:PORT")

	gate, err := Listen(t.Context(), "localhost:0")
	require.NoError(t, err)
	assert.Regexp(t, `^http://127\.0\.0\.1:\d+/\?secret=\w{26}$`, gate.URL())
	assert.NoError(t, gate.Close())
}

func TestTheSecretIsSwappedForACookieOfTheConsolesOwn(t *testing.T) {
	s := serve(t, Config{Dump: smallCluster().Cluster()})
	s.client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	wrongCookie := s.request(http.MethodGet, s.address("nodes"), nil)
	wrongCookie.AddCookie(&http.Cookie{Name: cookieName, Value: "another"}) //nolint:gosec // A request's cookie has no attributes.
	bare, _, _ := strings.Cut(s.gate.URL(), "?")

	for _, request := range []*http.Request{
		s.request(http.MethodGet, bare, nil), s.request(http.MethodGet, bare+"?secret=", nil), s.request(http.MethodGet, s.gate.URL()+"x", nil),
		s.request(http.MethodPost, s.address("pools"), nil), wrongCookie,
	} {
		refusal := s.do(request)
		assert.Equal(t, http.StatusForbidden, refusal.status, request.URL)
		assert.Contains(t, refusal.text(), "Open the address that ebb ui printed")
		assert.NotContains(t, refusal.body, s.gate.prefix)
	}

	welcome := s.do(s.request(http.MethodGet, s.gate.URL(), nil))
	assert.Equal(t, s.gate.prefix+"/", welcome.header.Get("Location"))
	assert.Equal(t, cookieName+"="+s.gate.secret+"; Path="+s.gate.prefix+"/; HttpOnly; SameSite=Strict", welcome.header.Get("Set-Cookie"))
}

func TestOtherHostsAreRefused(t *testing.T) {
	s := serve(t, Config{Dump: smallCluster().Cluster()})
	_, port, _ := strings.Cut(s.gate.listener.Addr().String(), ":")
	s.client = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	for host, status := range map[string]int{
		"127.0.0.1:" + port: http.StatusSeeOther, "LocalHost:" + port: http.StatusSeeOther,
		"example.com:" + port: http.StatusForbidden, "localhost.example.com:" + port: http.StatusForbidden,
		"127.0.0.1": http.StatusForbidden, "localhost:1": http.StatusForbidden,
	} {
		request := s.request(http.MethodGet, s.gate.URL(), nil)
		request.Host = host
		got := s.do(request)
		assert.Equal(t, status, got.status, host)
		assert.Contains(t, got.header.Get("Content-Security-Policy"), "frame-ancestors 'none'")
	}
}

func TestWritesFromOtherSitesAreRefused(t *testing.T) {
	s, _ := serveLive(t, nil)
	pause := func(header, value string) answer {
		request := s.request(http.MethodPost, s.address("settings"), url.Values{"action": {"pause"}})
		request.Header.Set(header, value)
		return s.do(request)
	}
	// Another port of this machine is the same site, so the cookie alone would not stop it.
	for _, from := range [][2]string{{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "http://127.0.0.1:1"}, {"Origin", "null"}} {
		refusal := pause(from[0], from[1])
		assert.Equal(t, http.StatusForbidden, refusal.status, from)
		assert.Contains(t, refusal.text(), "Another site asked for this change")
	}
	assert.NotContains(t, s.get("settings?action=pause").text(), "has been paused")

	assert.Contains(t, pause("Sec-Fetch-Site", "same-origin").text(), "has been paused")
}
