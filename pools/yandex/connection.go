package yandex

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"sync"

	"github.com/yandex-cloud/go-genproto/yandex/cloud/endpoint"
	ycsdk "github.com/yandex-cloud/go-sdk/v2"
	"github.com/yandex-cloud/go-sdk/v2/credentials"
	"github.com/yandex-cloud/go-sdk/v2/pkg/endpoints"
	"github.com/yandex-cloud/go-sdk/v2/pkg/options"
	"github.com/yandex-cloud/go-sdk/v2/pkg/options/retry"
	sdkendpoints "github.com/yandex-cloud/go-sdk/v2/services/endpoints"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

// maxAttempts is the most that gRPC allows.
const maxAttempts = 5

// usedAPIs are the protobuf packages whose addresses the back end needs.
var usedAPIs = []protoreflect.FullName{
	"yandex.cloud.iam.v1",
	"yandex.cloud.k8s.v1",
	"yandex.cloud.compute.v1.instancegroup",
	"yandex.cloud.operation",
}

// connection sends each call to its service through the SDK. Building the SDK
// takes a call to the cloud, so that waits for the first use, and is tried
// again until it succeeds.
type connection struct {
	endpoint    string
	plaintext   bool
	credentials credentials.Credentials

	mu     sync.Mutex
	sdk    *ycsdk.SDK
	closed bool
}

var _ grpc.ClientConnInterface = (*connection)(nil)

func (c *connection) Invoke(ctx context.Context, method string, request, reply any, opts ...grpc.CallOption) error {
	sdk, err := c.open(ctx)
	if err != nil {
		return err
	}
	name := strings.ReplaceAll(strings.TrimPrefix(method, "/"), "/", ".")
	conn, err := sdk.GetConnection(ctx, protoreflect.FullName(name))
	if err != nil {
		return err
	}
	return conn.Invoke(ctx, method, request, reply, opts...)
}

func (*connection) NewStream(context.Context, *grpc.StreamDesc, string, ...grpc.CallOption) (grpc.ClientStream, error) {
	return nil, errors.ErrUnsupported
}

func (c *connection) open(ctx context.Context) (*ycsdk.SDK, error) {
	c.mu.Lock()
	sdk := c.sdk
	c.mu.Unlock()
	if sdk != nil {
		return sdk, nil
	}

	// The lock is not held meanwhile, so that each caller keeps its own deadline.
	resolver, err := c.discover(ctx)
	if err != nil {
		return nil, fmt.Errorf("ask %s for the services' addresses: %w", c.endpoint, err)
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return nil, net.ErrClosed
	}
	if c.sdk == nil {
		c.sdk, err = ycsdk.Build(ctx, options.WithCredentials(c.credentials), options.WithEndpointsResolver(resolver),
			options.WithRetryOptions(retryOptions()...))
	}
	return c.sdk, err
}

// retryOptions cover writes too, which all carry an idempotency key.
func retryOptions() []retry.RetryOption {
	return []retry.RetryOption{
		retry.WithRetries(retry.DefaultNameConfig(), maxAttempts),
		retry.WithRetryableStatusCodes(retry.DefaultNameConfig(), codes.Unavailable, codes.ResourceExhausted),
		retry.WithThrottlingMode(retry.ThrottlingModePersistent),
	}
}

// discover replaces the SDK's own discovery, which never closes its connection
// and cannot do without TLS.
func (c *connection) discover(ctx context.Context) (endpoints.EndpointsResolver, error) {
	retries, err := retry.RetryDialOption(retryOptions()...)
	if err != nil {
		return nil, err
	}
	conn, err := grpc.NewClient(c.endpoint, append(c.params(c.endpoint).Build().DialOptions, retries)...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = conn.Close() }()

	listed, err := kit.ListAll(func(token string) ([]*endpoint.ApiEndpoint, string, error) {
		page, err := endpoint.NewApiEndpointServiceClient(conn).List(ctx,
			&endpoint.ListApiEndpointsRequest{PageToken: token}, grpc.WaitForReady(false))
		return page.GetEndpoints(), page.GetNextPageToken(), err
	})
	if err != nil {
		return nil, err
	}
	addresses := map[string]string{}
	for _, service := range listed {
		addresses[service.GetId()] = service.GetAddress()
	}
	routes := endpoints.PrefixToEndpoint{}
	for _, api := range usedAPIs {
		service := sdkendpoints.DynamicEndpoints[api]
		if err := checkAddress(addresses[service], c.plaintext); err != nil {
			return nil, fmt.Errorf("service %s: %w", service, err)
		}
		routes[api] = c.params(addresses[service])
	}
	return endpoints.NewPrefixEndpointsResolver(routes), nil
}

func (c *connection) params(address string) *endpoints.EndpointParams {
	if c.plaintext {
		return endpoints.NewEndpointParams(address, endpoints.Plaintext())
	}
	return endpoints.NewEndpointParams(address)
}

func (c *connection) close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.closed = true
	if c.sdk == nil {
		return nil
	}
	return c.sdk.Shutdown(context.Background())
}

// checkAddress keeps tokens from crossing a network in the clear.
func checkAddress(address string, plaintext bool) error {
	host, port, err := net.SplitHostPort(address)
	if err != nil || host == "" || port == "" || strings.Contains(address, "/") {
		return fmt.Errorf("the endpoint %q is not host:port", address)
	}
	if ip, _ := netip.ParseAddr(host); plaintext && !ip.IsLoopback() {
		return fmt.Errorf("the endpoint %s needs TLS, because it is not a loopback IP address", address)
	}
	return nil
}
