package console

import (
	"context"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// session is a console on a real port, and a client that has opened its address.
type session struct {
	t      *testing.T
	gate   *Gate
	client *http.Client
}

func serve(t *testing.T, config Config) *session {
	t.Helper()
	gate, err := Listen(t.Context(), "127.0.0.1:0")
	require.NoError(t, err)
	config.Name, config.Namespace = "test", "ebb"
	config.Recommend = func(_ context.Context, in decide.Input) (*sizing.Report, error) {
		return sizing.Recommend(sizing.Input{Cluster: in.Cluster, Settings: in.Settings, Now: in.Now}), nil
	}
	served := make(chan error)
	go func() { served <- New(config).Serve(t.Context(), gate) }()
	t.Cleanup(func() { assert.NoError(t, <-served) })
	jar, err := cookiejar.New(nil)
	require.NoError(t, err)
	s := &session{t: t, gate: gate, client: &http.Client{Jar: jar}}
	require.Contains(t, s.do(s.request(http.MethodGet, gate.URL(), nil)).body, "<title>Overview")
	return s
}

// smallCluster has a node that can go, and one that a bare pod holds.
func smallCluster() *ct.Builder {
	b := &ct.Builder{}
	b.App("web", "1", b.Node("spare").Name, b.Node("held").Name)
	b.Pod("debug", "1", "held")
	return b
}

type answer struct {
	status int
	header http.Header
	body   string
}

var (
	tags   = regexp.MustCompile(`<[^>]*>`)
	spaces = regexp.MustCompile(`\s+`)
)

func (a answer) text() string {
	return html.UnescapeString(spaces.ReplaceAllString(tags.ReplaceAllString(a.body, " "), " "))
}

func (s *session) address(page string) string {
	return "http://" + s.gate.listener.Addr().String() + s.gate.prefix + "/" + page
}

func (s *session) request(method, address string, form url.Values) *http.Request {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, address, strings.NewReader(form.Encode()))
	require.NoError(s.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	return request
}

func (s *session) do(request *http.Request) answer {
	s.t.Helper()
	response, err := s.client.Do(request)
	require.NoError(s.t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(s.t, err)
	return answer{response.StatusCode, response.Header, string(body)}
}

// get asks again while the page says so, as its script does.
func (s *session) get(page string) answer {
	s.t.Helper()
	for {
		if a := s.do(s.request(http.MethodGet, s.address(page), nil)); !strings.Contains(a.body, "data-pending") {
			return a
		}
		time.Sleep(10 * time.Millisecond)
	}
}

func (s *session) post(page string, form url.Values) answer {
	s.t.Helper()
	return s.do(s.request(http.MethodPost, s.address(page), form))
}
