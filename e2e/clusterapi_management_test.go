//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/yaml"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	capi "github.com/ebb-autoscaler/ebb/internal/testing/clusterapitest"
	"github.com/ebb-autoscaler/ebb/pools/conformance"
)

// The users of the management cluster, by the roles of the manual that they have.
const (
	capiNobody    = "nobody"
	capiReader    = "reader"
	capiScaler    = "scaler"
	capiMinimiser = "minimiser"
	capiOperator  = string(rig.UserGuest)
)

var (
	capiRoleHolders = map[string][]string{
		"ebb-read":     {capiReader, capiScaler, capiMinimiser, capiOperator},
		"ebb-scale":    {capiScaler, capiOperator},
		"ebb-minimums": {capiMinimiser, capiOperator},
	}
	capiKinds = []capi.Kind{capi.Cluster, capi.Machine, capi.MachineDeployment, capi.MachineSet, capi.MachinePool}
	crds      = schema.GroupVersionResource{Group: "apiextensions.k8s.io", Version: "v1", Resource: "customresourcedefinitions"}
)

// managementCluster is a real API server with Cluster API's published CRDs, and none of its controllers.
type managementCluster struct {
	*testCluster
	objects dynamic.Interface
	version capi.Version
	proxy   http.Handler
	roles   []rbacv1.Role
}

func newManagementCluster(t *testing.T) *managementCluster {
	m := &managementCluster{testCluster: adoptRig(t, rig.StartAPIServer), version: capi.V1Beta2, roles: documentedClusterAPIRoles(t)}
	var err error
	m.objects, err = dynamic.NewForConfig(m.Config)
	require.NoError(t, err)
	transport, err := rest.TransportFor(m.Config)
	require.NoError(t, err)
	target, err := url.Parse(m.Config.Host)
	require.NoError(t, err)
	m.proxy = &httputil.ReverseProxy{
		Rewrite:   func(request *httputil.ProxyRequest) { request.SetURL(target) },
		Transport: transport, ErrorLog: log.New(io.Discard, "", 0),
	}
	m.installDefinitions()
	return m
}

func documentedClusterAPIRoles(t *testing.T) []rbacv1.Role {
	manual, err := os.ReadFile("../docs/providers/clusterapi.md")
	require.NoError(t, err)
	block := regexp.MustCompile("(?s)## Permissions.*?```yaml\n(.*?)```").FindSubmatch(manual)
	require.NotNil(t, block, "the manual has no roles")
	var roles []rbacv1.Role
	for document := range strings.SplitSeq(string(block[1]), "\n---\n") {
		var role rbacv1.Role
		require.NoError(t, yaml.UnmarshalStrict([]byte(document), &role))
		roles = append(roles, role)
	}
	require.Len(t, roles, len(capiRoleHolders))
	return roles
}

const providerDefinition = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: %[1]s.%[2]s}
spec:
  group: %[2]s
  scope: Namespaced
  names: {plural: %[1]s, kind: %[3]s}
  versions:
  - {name: %[4]s, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}
`

func (m *managementCluster) installDefinitions() {
	install := func(manifest []byte) {
		definition := &unstructured.Unstructured{}
		require.NoError(m.t, yaml.Unmarshal(manifest, definition))
		_, err := m.objects.Resource(crds).Create(m.t.Context(), definition, metav1.CreateOptions{})
		require.NoError(m.t, err)
	}
	for _, kind := range []capi.Kind{capi.InfraTemplate, capi.InfraPool} {
		install(fmt.Appendf(nil, providerDefinition, kind.Resource(m.version).Resource, capi.InfraGroup, kind, capi.InfraVersion))
	}
	folder, err := rig.ClusterAPIDefinitions(m.t.Context())
	require.NoError(m.t, err)
	for _, kind := range capiKinds {
		manifest, err := os.ReadFile(filepath.Join(folder, capi.Group+"_"+kind.Resource(m.version).Resource+".yaml"))
		require.NoError(m.t, err)
		install(manifest)
	}
	m.waitFor("the CRDs to be served", m.servesEveryKind)
}

func (m *managementCluster) servesEveryKind(ctx context.Context) error {
	for _, kind := range append([]capi.Kind{capi.InfraTemplate, capi.InfraPool}, capiKinds...) {
		if _, err := m.objects.Resource(kind.Resource(m.version)).List(ctx, metav1.ListOptions{Limit: 1}); err != nil {
			return err
		}
	}
	return nil
}

// serveOnlyV1Beta1 makes it like a management cluster from before v1beta2.
// Nothing converts the objects that it has, so later tests make their own.
func (m *managementCluster) serveOnlyV1Beta1() {
	const patch = `[
		{"op": "test", "path": "/spec/versions/0/name", "value": "v1beta1"},
		{"op": "replace", "path": "/spec/versions/0/storage", "value": true},
		{"op": "replace", "path": "/spec/versions/1/storage", "value": false},
		{"op": "replace", "path": "/spec/versions/1/served", "value": false}]`
	for _, kind := range capiKinds {
		name := kind.Resource(m.version).GroupResource().String()
		_, err := m.objects.Resource(crds).Patch(m.t.Context(), name, types.JSONPatchType, []byte(patch), metav1.PatchOptions{})
		require.NoError(m.t, err)
	}
	m.version = capi.V1Beta1
	m.waitFor("v1beta2 to go", func(ctx context.Context) error {
		served, err := m.Client.Discovery().ServerResourcesForGroupVersion(capi.Group + "/" + string(capi.V1Beta2))
		if err == nil && len(served.APIResources) > 0 {
			return errors.New("it is still served")
		}
		return m.servesEveryKind(ctx)
	})
}

// newNamespace returns one in which the users have the manual's roles, and no other rights.
func (m *managementCluster) newNamespace(t *testing.T) string {
	ctx, rbac, create := t.Context(), m.Client.RbacV1(), metav1.CreateOptions{}
	namespace, err := m.Client.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "fleet-"}}, create)
	require.NoError(t, err)
	for _, role := range m.roles {
		_, err := rbac.Roles(namespace.Name).Create(ctx, role.DeepCopy(), create)
		require.NoError(t, err)
		binding := &rbacv1.RoleBinding{ObjectMeta: role.ObjectMeta, RoleRef: rbacv1.RoleRef{Kind: "Role", Name: role.Name}}
		for _, user := range capiRoleHolders[role.Name] {
			binding.Subjects = append(binding.Subjects, rbacv1.Subject{Kind: rbacv1.UserKind, Name: user})
		}
		_, err = rbac.RoleBindings(namespace.Name).Create(ctx, binding, create)
		require.NoError(t, err)
	}
	// The authorizer learns of roles and bindings in order, so the last of each stands for all.
	last := m.roles[len(m.roles)-1].Rules[0]
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               capiOperator,
		ResourceAttributes: &authorizationv1.ResourceAttributes{Namespace: namespace.Name, Verb: last.Verbs[0], Group: last.APIGroups[0], Resource: last.Resources[0]},
	}}
	// Every case waits here, and the rig's own polling would add up.
	require.Eventually(t, func() bool {
		answer, err := m.Client.AuthorizationV1().SubjectAccessReviews().Create(ctx, review, create)
		return err == nil && answer.Status.Allowed
	}, time.Minute, 5*time.Millisecond, "the roles are not in force")
	return namespace.Name
}

// newCloud makes a cluster in a namespace of its own. The back end reaches it
// through the faults, and a request that they deny is made as a user without rights.
func (m *managementCluster) newCloud(t *testing.T, setup conformance.Setup, kind capi.Kind) *capi.Cloud {
	dialect := conformance.Kubernetes()
	dialect.Deny = func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set(authenticationv1.ImpersonateUserHeader, capiNobody)
		m.proxy.ServeHTTP(w, r)
	}
	endpoint := capi.Serve(t, setup, dialect, m.proxy)
	endpoint.Impersonate.UserName = capiOperator
	return capi.New(t, capi.Config{Client: m.objects, Namespace: m.newNamespace(t), Version: m.version, Kind: kind, Endpoint: endpoint})
}
