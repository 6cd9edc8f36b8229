package externalgrpc

import (
	"fmt"
	"slices"

	"github.com/ebb-autoscaler/ebb/externalgrpc/protos"
	"github.com/ebb-autoscaler/ebb/pools"
)

// What a caller sends ends up in errors, logs, spans, events and the list of calls.
const (
	// maxNameBytes leaves room for the groups and machines that a cloud names by URL.
	maxNameBytes = 1024
	// maxListed is the most nodes that a cluster has.
	maxListed = 5000
	// maxReported is how many of those a log line or a span names.
	maxReported = 20
	// maxErrorRunes keeps an error within the size that clients allow a trailer.
	maxErrorRunes = 2000
)

// checkSize refuses a request with more, or longer, names than a cluster can have.
func checkSize(request any) error {
	names, listed := namesIn(request)
	if listed > maxListed {
		return fmt.Errorf("%w: the request lists %d nodes or options, and the limit is %d", pools.ErrInvalid, listed, maxListed)
	}
	for _, name := range names {
		if len(name) > maxNameBytes {
			return fmt.Errorf("%w: the name or ID that starts %.60q has %d bytes, and the limit is %d", pools.ErrInvalid, name, len(name), maxNameBytes)
		}
	}
	return nil
}

// namesIn returns a request's names and IDs, and the length of its list.
func namesIn(request any) (names []string, listed int) {
	if group, ok := request.(interface{ GetId() string }); ok {
		names = append(names, group.GetId())
	}
	var nodes []*protos.ExternalGrpcNode
	switch request := request.(type) {
	case interface {
		GetNode() *protos.ExternalGrpcNode
	}:
		nodes = append(nodes, request.GetNode())
	case *protos.NodeGroupDeleteNodesRequest:
		nodes = request.GetNodes()
	case *protos.BestOptionsRequest:
		for _, option := range request.GetOptions() {
			names = append(names, option.GetNodeGroupId())
		}
		return names, len(names)
	}
	for _, node := range nodes {
		names = append(names, node.GetName(), node.GetProviderID())
	}
	return names, len(nodes)
}

// firstNames returns the names that a log line or a span has room for, and then a count of the rest.
func firstNames(names []string) []string {
	if len(names) <= maxReported {
		return names
	}
	return append(slices.Clone(names[:maxReported]), fmt.Sprintf("and %d more", len(names)-maxReported))
}

// clippedError is the start of an error that quotes too much, be it of a request or of a cloud's answer.
type clippedError struct{ cause error }

func (e clippedError) Error() string { return fmt.Sprintf("%.*s...", maxErrorRunes, e.cause.Error()) }
func (e clippedError) Unwrap() error { return e.cause }

func clip(err error) error {
	if err != nil && len(err.Error()) > maxErrorRunes {
		return clippedError{err}
	}
	return err
}
