package bench

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"golang.org/x/sync/errgroup"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/ebb-autoscaler/ebb/externalgrpc"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/testing/poolstest"
	"github.com/ebb-autoscaler/ebb/internal/testing/wiretest"
)

// measureAnswer returns the 99th percentile of NodeGroupForNode over loopback while
// the same process plans. It asks about one node after another, as the autoscaler does.
func measureAnswer(b *testing.B, input decide.Input) time.Duration {
	var names []string
	for _, node := range input.Cluster.Nodes {
		names = append(names, node.Name)
	}
	conn := serve(b, names)

	var took []time.Duration
	for b.Loop() {
		planning, done := context.WithCancel(b.Context())
		var planned errgroup.Group
		planned.Go(func() error {
			defer done()
			return plan(input)
		})
		for planning.Err() == nil {
			request, reply := wiretest.Embed(1, wiretest.Node(names[len(took)%len(names)])), wiretest.Message{}
			asked := time.Now()
			err := conn.Invoke(b.Context(), wiretest.Service+"NodeGroupForNode", &request, &reply, grpc.ForceCodec(wiretest.Codec{}))
			took = append(took, time.Since(asked))
			require.NoError(b, err)
			require.Contains(b, string(reply), "general")
		}
		require.NoError(b, planned.Wait())
	}
	if len(took) == 0 {
		b.Skip("planning ended before the first call")
	}
	slices.Sort(took)
	p99 := took[len(took)*99/100]
	b.ReportMetric(1000*p99.Seconds(), "p99-ms")
	b.ReportMetric(1000*took[len(took)-1].Seconds(), "max-ms")
	return p99
}

func plan(input decide.Input) error {
	_, err := planner.Plan(decide.NewView(input), planner.Options{})
	return err
}

// serve answers for one pool of the given machines until the benchmark ends.
func serve(b *testing.B, machines []string) *grpc.ClientConn {
	backend := poolstest.NewBackend(poolstest.Pool("general", machines...))
	server, err := externalgrpc.Listen(externalgrpc.Config{Address: "127.0.0.1:0", Pools: poolstest.ReadCache(b, backend)})
	require.NoError(b, err)
	var serving errgroup.Group
	serving.Go(func() error { return server.Serve(b.Context()) })
	b.Cleanup(func() { require.NoError(b, serving.Wait()) })

	conn, err := grpc.NewClient(server.Addr().String(), grpc.WithTransportCredentials(insecure.NewCredentials()))
	require.NoError(b, err)
	b.Cleanup(func() { require.NoError(b, conn.Close()) })
	return conn
}
