package externalgrpc

import (
	"context"
	"errors"
	"fmt"

	"github.com/go-logr/logr"
	"google.golang.org/grpc"
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/externalgrpc/protos"
	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/cost"
	"github.com/ebb-autoscaler/ebb/pools/wire"
)

// maxExpanderRequest is far above gRPC's 4 MiB, because a request repeats every
// pending pod in full for each option. The autoscaler allows replies as much.
const maxExpanderRequest = 128 << 20

// ExpanderConfig describes a [Server] of the autoscaler's gRPC expander.
type ExpanderConfig struct {
	// Address is host:port or unix:///path. Any host will do: the expander changes nothing.
	Address string
	// CertFile and KeyFile are PEM files, and are read again for every new
	// connection. The autoscaler insists on TLS, and has no client certificate.
	CertFile, KeyFile string
	// Pools is optional. It finds the pool that the autoscaler calls by its alias.
	Pools *pools.Cache
	// Policy is optional. Without one, no pool has a price.
	Policy    Policy
	Observers Observers
	Logger    logr.Logger
}

// ListenExpander checks the configuration and binds the address. [Server.Serve] releases it.
func ListenExpander(cfg ExpanderConfig) (*Server, error) {
	transport, err := wire.ServerTLS(cfg.CertFile, cfg.KeyFile, cfg.Logger)
	if err != nil {
		return nil, fmt.Errorf("the expander: %w", err)
	}
	listener, err := listen(cfg.Address, anyHost)
	if err != nil {
		return nil, fmt.Errorf("cannot serve the expander on %s: %w", cfg.Address, err)
	}
	alwaysReady := func() bool { return true }
	s := newServer(listener, protos.Expander_ServiceDesc.ServiceName, alwaysReady, cfg.Observers, cfg.Logger,
		grpc.Creds(transport), grpc.MaxRecvMsgSize(maxExpanderRequest))
	protos.RegisterExpanderServer(s.grpc, &expander{pools: cfg.Pools, policy: orBackendPolicy(cfg.Policy)})
	return s, nil
}

// expander answers from the request and the prices alone, so it never waits for a cloud.
type expander struct {
	protos.UnimplementedExpanderServer
	pools  *pools.Cache
	policy Policy
}

// BestOptions fails rather than answer with no option. After an error the
// autoscaler chooses for itself, but after an empty answer it adds no node.
func (e *expander) BestOptions(ctx context.Context, request *protos.BestOptionsRequest) (*protos.BestOptionsResponse, error) {
	options, err := e.decode(request)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", pools.ErrInvalid, err)
	}
	reply, call := &protos.BestOptionsResponse{}, callOf(ctx)
	for _, option := range cost.Cheapest(options) {
		reply.Options = append(reply.Options, &protos.Option{NodeGroupId: option.Group, NodeCount: wire.EncodeCount(option.Nodes)})
		call.Chosen = append(call.Chosen, option.Group)
	}
	return reply, nil
}

func (e *expander) decode(request *protos.BestOptionsRequest) ([]cost.Option, error) {
	if len(request.GetOptions()) == 0 {
		return nil, errors.New("the request has no options")
	}
	templates := request.GetNodeBytesMap()
	if len(templates) == 0 {
		templates = request.GetNodeMap()
	}
	pods := podDecoder{}
	var options []cost.Option
	for _, offered := range request.GetOptions() {
		group := offered.GetNodeGroupId()
		var template corev1.Node
		if err := wire.Unmarshal(templates[group], &template); err != nil {
			return nil, fmt.Errorf("decode the template of group %q: %w", group, err)
		}
		placed, err := pods.decode(offered)
		if err != nil {
			return nil, fmt.Errorf("decode a pod of group %q: %w", group, err)
		}
		option := cost.Option{
			Group: group, Nodes: int(offered.GetNodeCount()), Pods: placed,
			Capacity: template.Status.Capacity, Allocatable: template.Status.Allocatable,
		}
		if price, known := priceOf(e.policy, e.poolOf(group), template.Labels); known {
			option.HourlyPrice = price
		}
		options = append(options, option)
	}
	return options, nil
}

// poolOf returns the pool that the autoscaler means by a group. One that the back end does not have goes by that name.
func (e *expander) poolOf(group string) pools.ID {
	if e.pools != nil {
		if pool, err := e.pools.Group(group); err == nil {
			return pool.ID
		}
	}
	return pools.ID(group)
}

// podDecoder decodes each pod once, however many options repeat it.
type podDecoder map[string]*cost.Pod

func (d podDecoder) decode(option *protos.Option) ([]*cost.Pod, error) {
	encodings := option.GetPodBytes()
	if len(encodings) == 0 {
		encodings = option.GetPod()
	}
	pods := make([]*cost.Pod, len(encodings))
	for i, encoded := range encodings {
		if pods[i] = d[string(encoded)]; pods[i] != nil {
			continue
		}
		var pod corev1.Pod
		if err := wire.Unmarshal(encoded, &pod); err != nil {
			return nil, err
		}
		pods[i] = cost.NewPod(&pod)
		d[string(encoded)] = pods[i]
	}
	return pods, nil
}
