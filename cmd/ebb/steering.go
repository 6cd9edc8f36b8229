package main

import (
	"context"
	"sync"

	"github.com/go-logr/logr"

	"github.com/ebb-autoscaler/ebb/internal/act/steering"
)

// startSteerer comes before all else: a gated pod must not wait for a start that
// is slow, or that fails. stop returns once no pod has the gate, or its time is up.
func startSteerer(ctx context.Context, access *clusterAccess, log logr.Logger) (steerer *steering.Steerer, stop func(), err error) {
	client, err := access.client("steering")
	if err != nil {
		return nil, nil, err
	}
	steerer = steering.New(client, access.namespace, log.WithName("steering"))
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	running.Go(func() { steerer.Run(ctx) })
	return steerer, func() {
		cancel()
		running.Wait()
	}, nil
}
