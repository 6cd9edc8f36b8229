package usage

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/api"
	promv1 "github.com/prometheus/client_golang/api/prometheus/v1"
	"github.com/prometheus/common/model"
	"golang.org/x/net/http/httpguts"
	"k8s.io/client-go/transport"

	"github.com/ebb-autoscaler/ebb/internal/settings"
)

const (
	// queryTimeout leaves a read the time to try a smaller query.
	queryTimeout = readTimeout / 2
	// defaultTenantHeader is Mimir's and Cortex's.
	defaultTenantHeader = "X-Scope-OrgID"
)

var errSlowQuery = fmt.Errorf("a query got no answer within %s", queryTimeout)

func newClient(config settings.Prometheus) (promv1.API, error) {
	if _, err := headersOf(config); err != nil {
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
	plain, err := api.NewClient(api.Config{Address: config.URL, Client: &http.Client{Transport: roundTripper, CheckRedirect: stay}})
	if err != nil {
		return nil, err
	}
	return promv1.NewAPI(exchange{plain, config}), nil
}

func queryRange(ctx context.Context, client promv1.API, query string, steps promv1.Range) (model.Matrix, error) {
	queryCtx, cancel := context.WithTimeout(ctx, queryTimeout)
	defer cancel()
	value, warnings, err := client.QueryRange(queryCtx, query, steps)
	matrix, isMatrix := value.(model.Matrix)
	switch {
	case err != nil && queryCtx.Err() != nil && ctx.Err() == nil:
		return nil, errSlowQuery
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

// limitWords are in the refusals whose type does not show that a limit was hit.
var limitWords = []string{
	"query timed out",                    // Prometheus and Thanos
	"-search.max",                        // VictoriaMetrics names the flag of the limit
	"query time range exceeds the limit", // Mimir and Cortex
}

// isTooLarge reports whether a query might pass if it asked for less.
func isTooLarge(err error) bool {
	refusal, refused := errors.AsType[*promv1.Error](err)
	if !refused {
		return errors.Is(err, errSlowQuery)
	}
	// For a type, VictoriaMetrics gives the HTTP status.
	return refusal.Type == promv1.ErrExec || refusal.Type == "422" ||
		slices.ContainsFunc(limitWords, func(words string) bool { return strings.Contains(refusal.Msg+refusal.Detail, words) })
}

// exchange adds what the library leaves out of a request and its answer.
type exchange struct {
	api.Client
	config settings.Prometheus
}

func (e exchange) Do(ctx context.Context, request *http.Request) (*http.Response, []byte, error) {
	headers, err := headersOf(e.config)
	if err != nil {
		return nil, nil, err
	}
	maps.Copy(request.Header, headers)
	// For its cache's sake VictoriaMetrics would move the steps, and so leave out the latest minutes.
	parameters := request.URL.Query()
	parameters.Set("nocache", "1")
	request.URL.RawQuery = parameters.Encode()
	response, body, err := e.Client.Do(ctx, request)
	var answer struct {
		// IsPartial is how a VictoriaMetrics cluster says that a storage node is away.
		IsPartial bool `json:"isPartial"`
	}
	if err == nil && json.Unmarshal(body, &answer) == nil && answer.IsPartial {
		err = errors.New("the answer is partial: a storage node did not reply")
	}
	return response, body, err
}

// headersOf quotes nothing of the file, which may hold secrets.
func headersOf(config settings.Prometheus) (http.Header, error) {
	headers := http.Header{}
	if config.HeadersFile != "" {
		content, err := os.ReadFile(config.HeadersFile)
		if err != nil {
			return nil, fmt.Errorf("reading the headers: %w", err)
		}
		for i, line := range strings.Split(string(content), "\n") {
			switch name, value, found := strings.Cut(strings.TrimSpace(line), ":"); {
			case name == "" && !found:
			case found && httpguts.ValidHeaderFieldName(name) && httpguts.ValidHeaderFieldValue(value):
				headers.Add(name, strings.TrimSpace(value))
			default:
				return nil, fmt.Errorf(`%s, line %d: want a header as "Name: value"`, config.HeadersFile, i+1)
			}
		}
	}
	if config.Tenant != "" {
		headers.Set(cmp.Or(config.TenantHeader, defaultTenantHeader), config.Tenant)
	}
	return headers, nil
}
