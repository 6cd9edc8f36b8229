package usage

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"k8s.io/client-go/transport"

	"github.com/ebb-autoscaler/ebb/internal/settings"
)

const (
	// cpuStep is a prime number of seconds, so that it keeps step with no job that runs by the clock.
	cpuStep = 193 * time.Second
	// memoryStep is how much history one sample stands for, so a short-lived series covers little.
	memoryStep = 5 * time.Minute
	// memorySpan overlaps the steps, so that a scrape that comes late leaves none empty.
	memorySpan = memoryStep + time.Minute
	// queryTimeout is Prometheus's own default.
	queryTimeout = 2 * time.Minute
)

// selector leaves out the series for a whole pod and for its sandbox. PromQL quotes strings as Go does.
func selector(metric, namespace string) string {
	return fmt.Sprintf(`%s{namespace=%q,pod!="",container!="",container!="POD"}`, metric, namespace)
}

// cpuQuery asks for the rate between two scrapes, which is what the metrics API
// reports too. A container is starting if its series is new or has just been reset.
func cpuQuery(namespace string, startup time.Duration) string {
	counter := selector("container_cpu_usage_seconds_total", namespace)
	rate := fmt.Sprintf("irate(%[1]s[15m]) and %[1]s", counter)
	if seconds := int(startup.Seconds()); seconds > 0 {
		rate += fmt.Sprintf(" and %[1]s offset %[2]ds unless resets(%[1]s[%[3]ds]) > 0", counter, seconds, seconds+60)
	}
	return "max by (pod, container) (" + rate + ")"
}

func memoryQuery(namespace string) string {
	return fmt.Sprintf("max by (pod, container) (max_over_time(%s[%s]))", selector("container_memory_working_set_bytes", namespace), model.Duration(memorySpan))
}

func newAPI(config settings.Prometheus) (promv1.API, error) {
	if err := config.Check(); err != nil {
		return nil, err
	}
	// This transport reads the token again as it is rotated.
	roundTripper, err := transport.New(&transport.Config{
		UserAgent: "ebb", BearerTokenFile: config.BearerTokenFile, TLS: transport.TLSConfig{CAFile: config.CAFile},
	})
	if err != nil {
		return nil, err
	}
	// It would also send the token wherever a redirect points.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client, err := api.NewClient(api.Config{Address: config.URL, Client: &http.Client{Transport: roundTripper, CheckRedirect: stay}})
	if err != nil {
		return nil, err
	}
	return promv1.NewAPI(client), nil
}

func queryRange(ctx context.Context, client promv1.API, query string, steps promv1.Range) (model.Matrix, error) {
	ctx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	value, warnings, err := client.QueryRange(ctx, query, steps)
	matrix, isMatrix := value.(model.Matrix)
	switch {
	case err != nil:
		return nil, err
	case len(warnings) > 0:
		// This is how a store that is away shows, in Thanos and in remote read.
		return nil, fmt.Errorf("the answer may be partial: %.200s", warnings[0])
	case !isMatrix:
		return nil, errors.New("the answer is no range of samples")
	}
	return matrix, nil
}

// isTooLarge reports whether a query might pass if it asked for less.
func isTooLarge(err error) bool {
	refusal, refused := errors.AsType[*promv1.Error](err)
	return refused && (refusal.Type == promv1.ErrExec || strings.Contains(refusal.Detail, "query timed out"))
}
