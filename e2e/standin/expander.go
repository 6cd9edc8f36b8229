package main

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"

	"github.com/ebb-autoscaler/ebb/externalgrpc/protos"
)

// expanderOptions name the expander. Without grpc, the first group that fits a pod grows.
type expanderOptions struct {
	name, url, certFile string
}

// dial returns nil if there is no gRPC expander. The connection lasts as long as the process.
func (o expanderOptions) dial() (protos.ExpanderClient, error) {
	if !slices.Contains(strings.Split(o.name, ","), "grpc") {
		return nil, nil
	}
	transport, err := credentials.NewClientTLSFromFile(o.certFile, "")
	if err != nil {
		return nil, fmt.Errorf("reading --grpc-expander-cert: %w", err)
	}
	conn, err := grpc.NewClient(o.url, grpc.WithTransportCredentials(transport), grpc.WithUnaryInterceptor(withDeadline(defaultCallTimeout)))
	if err != nil {
		return nil, err
	}
	return protos.NewExpanderClient(conn), nil
}

// bestOf narrows the expansions as the autoscaler does from 1.32: an error or
// only unknown groups leave them all, and an empty answer leaves none.
func (a *autoscaler) bestOf(ctx context.Context, offered []expansion) []expansion {
	if a.expander == nil || len(offered) == 0 {
		return offered
	}
	answer, err := a.askExpander(ctx, offered)
	if err != nil {
		slog.Error("The expander failed", "error", err)
		return offered
	}
	var best []expansion
	for _, option := range answer {
		if i := slices.IndexFunc(offered, func(e expansion) bool { return e.group.id == option.GetNodeGroupId() }); i >= 0 {
			best = append(best, offered[i])
		}
	}
	if len(best) == 0 && len(answer) > 0 {
		return offered
	}
	return best
}

// askExpander sends the fields of releases up to 1.34, which leaves the later
// ones to runs with the real autoscaler.
func (a *autoscaler) askExpander(ctx context.Context, offered []expansion) ([]*protos.Option, error) {
	request := &protos.BestOptionsRequest{NodeMap: map[string][]byte{}}
	for _, e := range offered {
		template, err := e.group.template.Marshal()
		if err != nil {
			return nil, err
		}
		option := &protos.Option{NodeGroupId: e.group.id, NodeCount: e.delta}
		for _, pod := range e.pods {
			encoded, err := pod.Marshal()
			if err != nil {
				return nil, err
			}
			option.Pod = append(option.Pod, encoded)
		}
		request.NodeMap[e.group.id], request.Options = template, append(request.Options, option)
	}
	reply, err := a.expander.BestOptions(ctx, request)
	return reply.GetOptions(), err
}
