// Package clusterapitest plays Cluster API's controllers and a provider, on any
// API server that serves Cluster API's resources.
package clusterapitest

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/clusterapi"
	"github.com/ebb-autoscaler/ebb/pools/conformance"
)

// Kind is a kind of object.
type Kind string

// The kinds that a [Cloud] keeps. The last two are its provider's.
const (
	Cluster           Kind = "Cluster"
	Machine           Kind = "Machine"
	MachineDeployment Kind = "MachineDeployment"
	MachineSet        Kind = "MachineSet"
	MachinePool       Kind = "MachinePool"
	InfraTemplate     Kind = "TestMachineTemplate"
	InfraPool         Kind = "TestMachinePool"
)

// Version is a version of Cluster API.
type Version string

// The versions.
const (
	V1Beta1 Version = "v1beta1"
	V1Beta2 Version = "v1beta2"
)

// Names that tests share with a [Cloud].
const (
	ClusterName = "prod"

	Group        = "cluster.x-k8s.io"
	InfraGroup   = "infrastructure." + Group
	InfraVersion = "v1alpha1"

	MinSize       = Group + "/cluster-api-autoscaler-node-group-min-size"
	MaxSize       = Group + "/cluster-api-autoscaler-node-group-max-size"
	DeleteMachine = Group + "/delete-machine"
	Capacity      = "capacity.cluster-autoscaler.kubernetes.io/"
)

// Limits are what the back end cannot do.
var Limits = conformance.Limits{conformance.TemplatePlacement: "Cluster API has no field for an instance type or a region"}

// Resource returns the kind's resource.
func (k Kind) Resource(version Version) schema.GroupVersionResource {
	resource := schema.GroupVersionResource{Group: Group, Version: string(version), Resource: strings.ToLower(string(k)) + "s"}
	if k == InfraTemplate || k == InfraPool {
		resource.Group, resource.Version = InfraGroup, InfraVersion
	}
	return resource
}

// Config says where a [Cloud] keeps its objects.
type Config struct {
	// Client is the controllers' own way to the API server.
	Client    dynamic.Interface
	Namespace string
	Version   Version
	// Kind is what AddPool creates.
	Kind Kind
	// Endpoint is the back end's way to the API server.
	Endpoint *rest.Config
}

// Cloud is one cluster's objects. Its controllers act only in [Cloud.Settle].
// A call that fails ends the test.
type Cloud struct {
	Config
	t      *testing.T
	pools  map[pools.ID]*pool
	serial int
}

var (
	_ conformance.Cloud       = (*Cloud)(nil)
	_ conformance.Exhaustible = (*Cloud)(nil)
	_ conformance.Upgradable  = (*Cloud)(nil)
)

// New creates the Cluster [ClusterName], without pools.
func New(t *testing.T, config Config) *Cloud {
	c := &Cloud{Config: config, t: t, pools: map[pools.ID]*pool{}}
	c.Create(Cluster, fmt.Sprintf("{metadata: {name: %s}, spec: {paused: false}}", ClusterName))
	return c
}

// Serve starts a proxy on loopback that shortens pages and injects the suite's faults.
func Serve(t *testing.T, setup conformance.Setup, dialect conformance.Dialect, apiServer http.Handler) *rest.Config {
	server := httptest.NewServer(setup.Faults.HTTP(dialect, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if query := r.URL.Query(); query.Has("limit") {
			query.Set("limit", strconv.Itoa(setup.PageSize))
			r.URL.RawQuery = query.Encode()
		}
		apiServer.ServeHTTP(w, r)
	})))
	t.Cleanup(server.Close)
	return &rest.Config{Host: server.URL, QPS: -1, WarningHandler: rest.NoWarnings{}}
}

// Connect returns a new back end for the cluster.
func (c *Cloud) Connect(t *testing.T) pools.Backend {
	backend, err := clusterapi.New(c.Endpoint, clusterapi.Options{
		Cluster: ClusterName, Namespace: c.Namespace, DeletableMachinePools: []string{string(InfraPool)},
	})
	require.NoError(t, err)
	return backend
}

// ctx outlives the test's own, so that a cleanup can still look at the pools.
func (c *Cloud) ctx() context.Context { return context.WithoutCancel(c.t.Context()) }

func (c *Cloud) objects(kind Kind) dynamic.ResourceInterface {
	return c.Client.Resource(kind.Resource(c.Version)).Namespace(c.Namespace)
}

// Create creates an object from YAML. Here and in [Cloud.Patch], a real API
// server refuses a field that the kind's schema lacks.
func (c *Cloud) Create(kind Kind, manifest string) *unstructured.Unstructured {
	c.t.Helper()
	object := &unstructured.Unstructured{}
	require.NoError(c.t, yaml.Unmarshal([]byte(manifest), &object.Object), manifest)
	object.SetGroupVersionKind(kind.Resource(c.Version).GroupVersion().WithKind(string(kind)))
	created, err := c.objects(kind).Create(c.ctx(), object, metav1.CreateOptions{FieldValidation: metav1.FieldValidationStrict})
	require.NoError(c.t, err)
	if status, dropped := object.Object["status"], created.Object["status"] == nil; status != nil && dropped {
		created.Object["status"] = status
		created, err = c.objects(kind).UpdateStatus(c.ctx(), created, metav1.UpdateOptions{FieldValidation: metav1.FieldValidationStrict})
		require.NoError(c.t, err)
	}
	return created
}

// Get reads an object.
func (c *Cloud) Get(kind Kind, name string) *unstructured.Unstructured {
	c.t.Helper()
	object, err := c.objects(kind).Get(c.ctx(), name, metav1.GetOptions{})
	require.NoError(c.t, err)
	return object
}

// Patch applies a merge patch that is written in YAML.
func (c *Cloud) Patch(kind Kind, name, patch string, subresource ...string) {
	c.t.Helper()
	body, err := yaml.YAMLToJSON([]byte(patch))
	require.NoError(c.t, err, patch)
	options := metav1.PatchOptions{FieldValidation: metav1.FieldValidationStrict}
	_, err = c.objects(kind).Patch(c.ctx(), name, types.MergePatchType, body, options, subresource...)
	require.NoError(c.t, err)
}

// Annotate sets one annotation.
func (c *Cloud) Annotate(kind Kind, name, key, value string) {
	c.t.Helper()
	c.Patch(kind, name, fmt.Sprintf("metadata: {annotations: {%s: %q}}", key, value))
}

// Delete deletes an object.
func (c *Cloud) Delete(kind Kind, name string) {
	c.t.Helper()
	require.NoError(c.t, c.objects(kind).Delete(c.ctx(), name, metav1.DeleteOptions{}))
}
