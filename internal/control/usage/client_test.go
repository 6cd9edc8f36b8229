package usage

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/settings"
)

// aboveADay fails the queries that span more than a day.
func aboveADay(failure http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		start, _ := strconv.Atoi(r.FormValue("start"))
		if end, _ := strconv.Atoi(r.FormValue("end")); end-start > 24*60*60 {
			failure(w, r)
			return
		}
		steady(new(atomic.Int64))(w, r)
	}
}

func TestAQueryIsHalvedOnlyForALimit(t *testing.T) {
	refusal := func(status int, kind, message string) http.HandlerFunc {
		return reply(status, `{"status": "error", "errorType": "`+kind+`", "error": "`+message+`"}`)
	}
	for name, test := range map[string]struct {
		failure  http.HandlerFunc
		isHalved bool
	}{
		"Prometheus's time-out":      {refusal(503, "timeout", "query timed out in expression evaluation"), true},
		"Thanos's bytes":             {refusal(422, "execution", "exceeded bytes limit while fetching postings: limit 1 violated"), true},
		"VictoriaMetrics's memory":   {refusal(422, "422", "not enough memory for processing 1000 data points"), true},
		"VictoriaMetrics's time-out": {refusal(503, "503", "the timeout can be adjusted with `-search.maxQueryDuration`"), true},
		"Mimir's range":              {refusal(400, "bad_data", "the total query time range exceeds the limit"), true},
		"a bad query":                {refusal(400, "bad_data", "parse error"), false},
		"a server that is away":      {reply(503, ""), false},
	} {
		server := httptest.NewServer(aboveADay(test.failure))
		s := newSidecar(t)
		s.settings.Sizing.Prometheus.URL = server.URL
		s.sizeAfter(10 * time.Second)
		server.Close()
		assert.Equal(t, test.isHalved, s.collector.Problem() == nil, name)
		assert.Equal(t, test.isHalved, s.collector.Usage(s.now).Containers[webMain].Memory.Covered == sizing.MemoryWindow, name)
	}
}

// inProcess is a server with no socket, which a bubble's virtual clock could not wait for.
type inProcess http.HandlerFunc

func (serve inProcess) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	if serve(recorder, r); r.Context().Err() != nil {
		return nil, r.Context().Err()
	}
	return recorder.Result(), nil
}

func prometheusOn(t *testing.T, serve http.HandlerFunc) *Prometheus {
	p, err := NewPrometheus(settings.Prometheus{URL: "http://127.0.0.1"}, 0)
	require.NoError(t, err)
	plain, err := api.NewClient(api.Config{Address: p.url, RoundTripper: inProcess(serve)})
	require.NoError(t, err)
	p.client = promv1.NewAPI(plain)
	return p
}

func hang(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }

func TestASlowQueryIsHalvedAcrossTheSidecarsReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, f := prometheusOn(t, aboveADay(hang)), newFixture()
		f.history.NotePods(f.Cluster(), nil, f.now)
		read := func() error {
			ctx, cancel := context.WithTimeout(t.Context(), readTimeout)
			defer cancel()
			return p.Read(ctx, f.Cluster(), f.history, f.now)
		}

		require.ErrorIs(t, read(), context.DeadlineExceeded)
		for tries := 1; read() != nil; tries++ {
			require.Less(t, tries, 5)
		}

		assert.Equal(t, sizing.MemoryWindow, f.history.Observed(f.now)[webMain].Memory.Covered)
	})
}

func TestACommandGivesUpOnAServerThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f, started := newFixture(), time.Now()

		err := prometheusOn(t, hang).Read(t.Context(), f.Cluster(), f.history, f.now)

		require.ErrorContains(t, err, "a query got no answer within 30s")
		assert.Equal(t, 3*time.Minute, time.Since(started))
	})
}

func TestHeadersAreSentAndNeverQuoted(t *testing.T) {
	var sent atomic.Value
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		sent.Store(r.Header.Get("X-Scope-OrgID") + " " + r.Header.Get("Authorization"))
		steady(new(atomic.Int64))(w, r)
	}))
	defer server.Close()
	file := filepath.Join(t.TempDir(), "headers")
	s := newSidecar(t)
	s.settings.Sizing.Prometheus = settings.Prometheus{URL: server.URL, Tenant: "team-a", HeadersFile: file}
	readWith := func(headers string) error {
		require.NoError(t, os.WriteFile(file, []byte(headers), 0o600))
		s.sizeAfter(5 * time.Minute)
		return s.collector.Problem()
	}

	for _, secret := range []string{"Basic first", "Basic rotated"} {
		require.NoError(t, readWith("\r\nauthorization: "+secret+"\r\n"))
		assert.Equal(t, "team-a "+secret, sent.Load())
	}
	for _, line := range []string{"PRIVATE", "Basic PRIVATE: x", ": PRIVATE", "Key: PRIVATE\x00"} {
		err := readWith("A: b\n" + line)
		require.ErrorContains(t, err, file+", line 2: want a header")
		assert.NotContains(t, err.Error(), "PRIVATE")
	}
}
