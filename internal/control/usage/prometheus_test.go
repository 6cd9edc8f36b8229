package usage

import (
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/settings"
)

// These tests use a stand-in for what surrounds a query. The end-to-end tests put the queries to a real Prometheus.

// steady answers that web-0 and web-1 use 200m and 300Mi at every step, and counts the steps.
func steady(steps *atomic.Int64) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		number := func(name string) int {
			n, _ := strconv.Atoi(r.FormValue(name))
			return n
		}
		value := "0.2"
		if strings.Contains(r.FormValue("query"), "memory") {
			value = strconv.Itoa(300 * mebibyte)
		}
		var samples []string
		for at := number("start"); at <= number("end"); at += number("step") {
			samples = append(samples, fmt.Sprintf(`[%d, %q]`, at, value))
		}
		steps.Add(int64(len(samples)))
		const stream = `{"metric": {"pod": "web-%d", "container": "main"}, "values": [%s]}`
		values := strings.Join(samples, ",")
		reply(http.StatusOK, fmt.Sprintf(`{"status": "success", "data": {"resultType": "matrix", "result": [`+stream+","+stream+`]}}`, 0, values, 1, values))(w, r)
	}
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}
}

func TestTheSidecarReadsPrometheusOnceAndLowersNothingWhenItFails(t *testing.T) {
	var steps atomic.Int64
	var handler atomic.Value
	handler.Store(steady(&steps))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { handler.Load().(http.HandlerFunc)(w, r) }))
	defer server.Close()
	s := newSidecar(t)
	s.settings.Sizing.Prometheus.URL, s.settings.Sizing.FullHistory.Duration, s.metrics = server.URL, 0, nil

	require.Equal(t, "230m/330Mi", s.sizeAfter(10*time.Second))
	_, stored := load(t, s.stored)
	assert.Equal(t, sizing.MemoryWindow, stored.Observed(s.now)[webMain].Memory.Covered, "commands read what the sidecar stores")
	steps.Store(0)
	s.sizeAfter(5 * time.Minute)
	assert.InDelta(t, 2.5, steps.Load(), 0.5, "one step of memory and one or two of CPU are new")

	for cause, failure := range map[string]http.HandlerFunc{
		"server error: 503": reply(http.StatusServiceUnavailable, ""),
		"bad_response":      reply(http.StatusOK, "<html>"),
		"too many samples":  reply(http.StatusUnprocessableEntity, `{"status": "error", "errorType": "execution", "error": "too many samples"}`),
		"may be partial":    reply(http.StatusOK, `{"status": "success", "warnings": ["a store is away"], "data": {"resultType": "matrix", "result": []}}`),
		"is partial":        reply(http.StatusOK, `{"status": "success", "isPartial": true, "data": {"resultType": "matrix", "result": []}}`),
		"302":               http.RedirectHandler(server.URL+"/login", http.StatusFound).ServeHTTP,
	} {
		handler.Store(failure)
		assert.Equal(t, "1/1000Mi", s.sizeAfter(5*time.Minute), cause)
		require.ErrorContains(t, s.collector.Problem(), cause)
	}
	handler.Store(steady(&steps))
	assert.Equal(t, "230m/330Mi", s.sizeAfter(time.Minute))
	assert.InDelta(t, sizing.CPUWindow, s.collector.Usage(s.now).Containers[webMain].CPU.Covered, float64(3*cpuStep), "the gap should be filled")
}

// presentFor answers as if web-0 and web-1 had used 200m and 100Mi in each minute for which present is true.
func presentFor(present func(minute time.Time) bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		number := func(name string) int64 {
			n, _ := strconv.ParseInt(r.FormValue(name), 10, 64)
			return n
		}
		value, lookBack := "0.2", model.Duration(5*time.Minute)
		if query := r.FormValue("query"); strings.Contains(query, "memory") {
			value = strconv.Itoa(100 * mebibyte)
			_ = lookBack.Set(query[strings.Index(query, "[")+1 : strings.Index(query, "]")])
		}
		var samples []string
		for at := number("start"); at <= number("end"); at += number("step") {
			end := time.Unix(at, 0)
			for minute := end.Truncate(time.Minute); end.Sub(minute) < time.Duration(lookBack); minute = minute.Add(-time.Minute) {
				if present(minute) {
					samples = append(samples, fmt.Sprintf(`[%d, %q]`, at, value))
					break
				}
			}
		}
		const stream = `{"metric": {"pod": "web-%d", "container": "main"}, "values": [%s]}`
		values := strings.Join(samples, ",")
		reply(http.StatusOK, fmt.Sprintf(`{"status": "success", "data": {"resultType": "matrix", "result": [`+stream+","+stream+`]}}`, 0, values, 1, values))(w, r)
	}
}

func TestMemoryIsCoveredOnlyWhileItsSeriesIsPresent(t *testing.T) {
	covered := func(everyMinutes int) time.Duration {
		server := httptest.NewServer(presentFor(func(minute time.Time) bool { return minute.Minute()%everyMinutes == 0 }))
		defer server.Close()
		s := newSidecar(t)
		s.settings.Sizing.Prometheus.URL = server.URL
		s.sizeAfter(10 * time.Second)
		return s.collector.Usage(s.now).Containers[webMain].Memory.Covered
	}
	assert.Equal(t, sizing.MemoryWindow, covered(5))
	assert.LessOrEqual(t, covered(60), sizing.MemoryWindow/6, "a job that runs for a minute an hour")
}

func TestAShortRetentionKeepsTheOlderStoredHistory(t *testing.T) {
	// The stored peak is in the slot in which Prometheus's samples begin, or in an earlier one.
	for _, gap := range []time.Duration{time.Hour, 24 * time.Hour} {
		s := newSidecar(t)
		require.Equal(t, "230m/330Mi", s.sizeAfter(2*time.Hour))
		require.NoError(t, s.collector.Flush(t.Context()))
		s.now = s.now.Add(gap)
		begin := s.now.Add(-30 * time.Minute)
		server := httptest.NewServer(presentFor(begin.Before))
		t.Cleanup(server.Close)
		s.settings.Sizing.Prometheus.URL = server.URL
		for range 2 {
			s.restart()
			assert.Equal(t, "230m/330Mi", s.sizeAfter(6*time.Minute))
			assert.InDelta(t, 150*time.Minute, s.collector.Usage(s.now).Containers[webMain].Memory.Covered, float64(30*time.Minute))
		}
	}
}

func TestPrometheusGetsTheTokenOverTrustedTLS(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer sesame" {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		steady(new(atomic.Int64))(w, r)
	}))
	defer server.Close()
	token, authority := filepath.Join(t.TempDir(), "token"), filepath.Join(t.TempDir(), "ca.pem")
	require.NoError(t, os.WriteFile(token, []byte("sesame\n"), 0o600))
	require.NoError(t, os.WriteFile(authority, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600))
	read := func(tokenFile, caFile string) error {
		prometheus, err := NewPrometheus(settings.Prometheus{URL: server.URL, BearerTokenFile: tokenFile, CAFile: caFile}, 0)
		if err != nil {
			return err
		}
		f := newFixture()
		return prometheus.Read(t.Context(), f.Cluster(), f.history, f.now)
	}

	require.NoError(t, read(token, authority))
	require.ErrorContains(t, read("", authority), "401")
	require.ErrorContains(t, read(token, ""), "certificate")
	require.ErrorContains(t, read(token+".missing", authority), "token.missing")
}

func TestANamespaceAndALabelStayTextInAQuery(t *testing.T) {
	query := queries{labels: map[string]string{"cluster": `d\} or e{`}}.memory(`a"} or b{c="`)
	assert.Contains(t, query, `{namespace="a\"} or b{c=\"",pod!=""`)
	assert.Contains(t, query, `,cluster="d\\} or e{"}`)
}
