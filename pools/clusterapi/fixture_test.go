package clusterapi_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	capi "github.com/ebb-autoscaler/ebb/internal/testing/clusterapitest"
	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/clusterapi"
	"github.com/ebb-autoscaler/ebb/pools/conformance"
)

const (
	general          = "general"
	intentAnnotation = "ebb.dev/scale-down"
)

// fixture is a cloud on a stand-in API server.
type fixture struct {
	*capi.Cloud
	t       *testing.T
	server  *apiServer
	faults  *conformance.Faults
	backend *clusterapi.Backend
	// nodes are the first four of the pool general.
	nodes []pools.Node

	mu          sync.Mutex
	interceptor func(http.ResponseWriter, *http.Request) (answered bool)
}

// RoundTrip is the controllers' way to the API server, past all faults.
func (s *apiServer) RoundTrip(r *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	s.ServeHTTP(recorder, r.Clone(r.Context()))
	return recorder.Result(), nil
}

func start(t *testing.T, setup conformance.Setup, version capi.Version, kind capi.Kind) *fixture {
	f := &fixture{t: t, server: newAPIServer(version), faults: setup.Faults}
	endpoint := capi.Serve(t, setup, conformance.Kubernetes(), f)
	client, err := dynamic.NewForConfig(&rest.Config{Host: endpoint.Host, Transport: f.server, QPS: -1})
	require.NoError(t, err)
	f.Cloud = capi.New(t, capi.Config{Client: client, Namespace: "fleet", Version: version, Kind: kind, Endpoint: endpoint})
	return f
}

// newFixture has the pool general, with 4 machines and limits of 1 and 10.
func newFixture(t *testing.T, kind capi.Kind) *fixture {
	f := start(t, conformance.Setup{Faults: &conformance.Faults{}, PageSize: 100}, capi.V1Beta2, kind)
	for _, machine := range f.State(f.AddPool(conformance.PoolSpec{Name: general, MinSize: 1, MaxSize: 10, Size: 4})).Machines {
		f.nodes = append(f.nodes, machine.Node)
	}
	f.connect(clusterapi.Options{Cluster: capi.ClusterName, DeletableMachinePools: []string{string(capi.InfraPool)}})
	return f
}

func (f *fixture) connect(options clusterapi.Options) {
	var err error
	options.Namespace = f.Namespace
	f.backend, err = clusterapi.New(f.Endpoint, options)
	require.NoError(f.t, err)
}

func (f *fixture) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.interceptor == nil || !f.interceptor(w, r) {
		f.server.ServeHTTP(w, r)
	}
}

// intercept shows a function the back end's requests whose paths contain a
// text, before the API server sees them. Zero times means all of them.
func (f *fixture) intercept(text string, times int, see func(http.ResponseWriter, *http.Request) (answered bool)) {
	f.mu.Lock()
	defer f.mu.Unlock()
	seen := 0
	f.interceptor = func(w http.ResponseWriter, r *http.Request) bool {
		if !strings.Contains(r.Method+" "+r.URL.Path, text) {
			return false
		}
		seen++
		return (times == 0 || seen <= times) && see(w, r)
	}
}

// before has something happen just ahead of the next such request.
func (f *fixture) before(text string, happen func()) {
	f.intercept(text, 1, func(http.ResponseWriter, *http.Request) bool {
		happen()
		return false
	})
}

func (f *fixture) pool() pools.Pool {
	f.t.Helper()
	all, err := f.backend.Pools(f.t.Context())
	require.NoError(f.t, err)
	i := slices.IndexFunc(all, func(pool pools.Pool) bool { return pool.ID == general })
	require.GreaterOrEqual(f.t, i, 0, "the pool is missing")
	return all[i]
}

func (f *fixture) delete(indexes ...int) error {
	var nodes []pools.Node
	for _, i := range indexes {
		nodes = append(nodes, f.nodes[i])
	}
	return f.backend.DeleteNodes(f.t.Context(), general, nodes)
}

// annotations returns those of one of the first Machines.
func (f *fixture) annotations(index int) map[string]string {
	return f.Get(capi.Machine, f.nodes[index].Name).GetAnnotations()
}

// requireOutcome checks which of the first machines are left once the controllers have acted.
func (f *fixture) requireOutcome(replicas int, survivors ...int) {
	f.t.Helper()
	f.Settle()
	state := f.State(general)
	var left []int
	for _, machine := range state.Machines {
		if i := slices.IndexFunc(f.nodes, func(node pools.Node) bool { return node.Name == machine.Node.Name }); i >= 0 {
			left = append(left, i)
		}
	}
	require.Equal(f.t, survivors, left, "the first machines that are left")
	require.Equal(f.t, replicas, state.TargetSize, "replicas")
}

// joinTopology has the Cluster's topology own the pool, by an entry with the given fields.
func (f *fixture) joinTopology(fields string) {
	list, label := "machineDeployments", "deployment-name"
	if f.Kind == capi.MachinePool {
		list, label = "machinePools", "pool-name"
	}
	f.Patch(f.Kind, general, "metadata: {labels: {topology.cluster.x-k8s.io/owned: '', topology.cluster.x-k8s.io/"+label+": main}}")
	f.Patch(capi.Cluster, capi.ClusterName, "spec: {topology: {workers: {"+list+": [{name: other, replicas: 1}, {name: main, "+fields+"}]}}}")
}

func (f *fixture) removeLimits() {
	f.Patch(f.Kind, general, "metadata: {annotations: {"+capi.MinSize+": null, "+capi.MaxSize+": null}}")
}
