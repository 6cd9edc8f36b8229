package azure

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/Azure/azure-sdk-for-go/sdk/azcore/arm"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/policy"
	"github.com/Azure/azure-sdk-for-go/sdk/azcore/runtime"
	"github.com/Azure/azure-sdk-for-go/sdk/resourcemanager/compute/armcompute/v8"

	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

// longestRetryDelay keeps a throttled read from holding up the others. A longer
// Retry-After fails the call, and [holdOff] honours it.
const longestRetryDelay = 2 * time.Second

// client makes the calls to Azure Resource Manager (ARM). It keeps nothing of what it reads.
type client struct {
	// raw is for the calls that armcompute lacks.
	raw       *arm.Client
	compute   *armcompute.ClientFactory
	clusterID string
}

func newClient(config backendConfig) (*client, error) {
	options := config.Client
	// The SDK would otherwise answer one kind of 409 by changing the subscription.
	options.DisableRPRegistration = true
	options.Retry.MaxRetryDelay = cmp.Or(options.Retry.MaxRetryDelay, longestRetryDelay)
	if options.Transport == nil {
		options.Transport = newHTTPClient()
	}
	guard, err := newEndpointGuard(options.Cloud)
	if err != nil {
		return nil, err
	}
	options.PerCallPolicies = append(slices.Clone(options.PerCallPolicies), guard, newHoldOff(config.Clock))

	raw, err := arm.NewClient("ebb", "v1.0.0", config.Credential, &options)
	if err != nil {
		return nil, fmt.Errorf("set up the Azure client: %w", err)
	}
	compute, err := armcompute.NewClientFactory(config.Subscription, config.Credential, &options)
	if err != nil {
		return nil, fmt.Errorf("set up the Azure compute client: %w", err)
	}
	return &client{raw: raw, compute: compute, clusterID: clusterID(config)}, nil
}

func newHTTPClient() *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			MaxIdleConnsPerHost: kit.Parallelism,
			IdleConnTimeout:     90 * time.Second,
			TLSHandshakeTimeout: 10 * time.Second,
			// Azure's load balancers drop idle connections without a word.
			HTTP2: &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 5 * time.Second},
		},
		// A redirect would get past the endpoint guard, and could repeat a write.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// once turns the SDK's retries off. A write whose reply is lost may have been
// carried out, so only a fresh read can tell whether to send it again.
func once(ctx context.Context) context.Context {
	return policy.WithRetryOptions(ctx, policy.RetryOptions{MaxRetries: -1})
}

func (c *client) url(path, apiVersion string) string {
	return runtime.JoinPaths(c.raw.Endpoint(), path) + "?api-version=" + apiVersion
}

func (c *client) send(request *policy.Request) (*http.Response, error) {
	request.Raw().Header.Set("Accept", "application/json")
	response, err := c.raw.Pipeline().Do(request)
	if err != nil {
		return nil, err
	}
	if !runtime.HasStatusCode(response, http.StatusOK, http.StatusCreated, http.StatusAccepted) {
		return nil, runtime.NewResponseError(response)
	}
	return response, nil
}

func get[T any](ctx context.Context, c *client, url string) (result T, _ error) {
	request, err := runtime.NewRequest(ctx, http.MethodGet, url)
	if err != nil {
		return result, err
	}
	response, err := c.send(request)
	if err != nil {
		return result, err
	}
	defer response.Body.Close()
	err = runtime.UnmarshalAsJSON(response, &result)
	return result, err
}

// write is a change that goes out as raw JSON.
type write[Body any] struct {
	method, url string
	ifMatch     string
	body        Body
}

// begin sends the write once, and returns when Azure has accepted it.
func (w write[Body]) begin(ctx context.Context, c *client) (operation, error) {
	request, err := runtime.NewRequest(once(ctx), w.method, w.url)
	if err != nil {
		return nil, err
	}
	if err := runtime.MarshalAsJSON(request, w.body); err != nil {
		return nil, err
	}
	if w.ifMatch != "" {
		request.Raw().Header.Set("If-Match", w.ifMatch)
	}
	response, err := c.send(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return follow(runtime.NewPoller[struct{}](response, c.raw.Pipeline(), nil))
}

// collect reads every page.
func collect[Page, Item any](ctx context.Context, pager *runtime.Pager[Page], itemsOf func(Page) []*Item) ([]*Item, error) {
	var items []*Item
	for pager.More() {
		page, err := pager.NextPage(ctx)
		if err != nil {
			return nil, err
		}
		items = append(items, itemsOf(page)...)
	}
	return slices.DeleteFunc(items, func(item *Item) bool { return item == nil }), nil
}

// value reads one of the SDK's optional fields.
func value[T any](field *T) (zero T) {
	if field == nil {
		return zero
	}
	return *field
}
