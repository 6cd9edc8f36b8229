package clusterapi_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"sync"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	capi "github.com/ebb-autoscaler/ebb/internal/testing/clusterapitest"
)

// apiServer is a stand-in for an API server with custom resources in one
// namespace. It has discovery, pages, selectors, resource versions, generations
// and finalizers, and no schemas.
type apiServer struct {
	*http.ServeMux

	mu       sync.Mutex
	served   map[schema.GroupVersionResource]capi.Kind
	objects  map[string]map[string]*stored
	revision int
}

type stored struct {
	*unstructured.Unstructured
	labels labels.Set
}

var allKinds = []capi.Kind{capi.Cluster, capi.Machine, capi.MachineDeployment, capi.MachineSet, capi.MachinePool, capi.InfraTemplate, capi.InfraPool}

func newAPIServer(version capi.Version) *apiServer {
	s := &apiServer{ServeMux: http.NewServeMux(), objects: map[string]map[string]*stored{}}
	s.serve(allKinds, version)
	const collection = "/apis/{group}/{version}/namespaces/{namespace}/{resource}"
	s.handle("GET /apis", s.listGroups)
	s.handle("GET /apis/{group}/{version}", s.listResources)
	s.handle("GET "+collection, s.list)
	s.handle("POST "+collection, s.create)
	s.handle("GET "+collection+"/{name}", s.get)
	s.handle("DELETE "+collection+"/{name}", s.delete)
	s.handle("PATCH "+collection+"/{name}", s.patch)
	s.handle("PATCH "+collection+"/{name}/{subresource}", s.patch)
	return s
}

// serve replaces what is installed.
func (s *apiServer) serve(kinds []capi.Kind, versions ...capi.Version) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.served = map[schema.GroupVersionResource]capi.Kind{}
	for _, kind := range kinds {
		for _, version := range versions {
			s.served[kind.Resource(version)] = kind
		}
	}
}

func resourceOf(r *http.Request) schema.GroupVersionResource {
	return schema.GroupVersionResource{Group: r.PathValue("group"), Version: r.PathValue("version"), Resource: r.PathValue("resource")}
}

func (s *apiServer) handle(pattern string, answer func(*http.Request) (any, *apierrors.StatusError)) {
	s.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		s.mu.Lock()
		defer s.mu.Unlock()
		resource, name := resourceOf(r), r.PathValue("name")
		if resource.Resource != "" && s.served[resource] == "" || name != "" && s.objects[resource.Resource][name] == nil {
			refuse(w, apierrors.NewNotFound(resource.GroupResource(), name))
		} else if reply, refusal := answer(r); refusal != nil {
			refuse(w, refusal)
		} else {
			respond(w, http.StatusOK, reply)
		}
	})
}

func refuse(w http.ResponseWriter, refusal *apierrors.StatusError) {
	status := refusal.Status()
	status.APIVersion, status.Kind = "v1", "Status"
	respond(w, int(status.Code), status)
}

func respond(w http.ResponseWriter, code int, reply any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(code)
	_ = json.NewEncoder(w).Encode(reply) // The client may have left.
}

func (s *apiServer) listGroups(*http.Request) (any, *apierrors.StatusError) {
	groups := map[string]metav1.APIGroup{}
	for resource := range s.served {
		version := metav1.GroupVersionForDiscovery{GroupVersion: resource.GroupVersion().String(), Version: resource.Version}
		if versions := groups[resource.Group].Versions; !slices.Contains(versions, version) {
			groups[resource.Group] = metav1.APIGroup{Name: resource.Group, Versions: append(versions, version), PreferredVersion: version}
		}
	}
	return metav1.APIGroupList{Groups: slices.Collect(maps.Values(groups))}, nil
}

func (s *apiServer) listResources(r *http.Request) (any, *apierrors.StatusError) {
	list := metav1.APIResourceList{GroupVersion: resourceOf(r).GroupVersion().String()}
	for resource, kind := range s.served {
		if resource.GroupVersion().String() == list.GroupVersion {
			list.APIResources = append(list.APIResources, metav1.APIResource{Name: resource.Resource, Kind: string(kind), Namespaced: true})
		}
	}
	return list, nil
}

func (s *apiServer) get(r *http.Request) (any, *apierrors.StatusError) { return s.find(r), nil }

func (s *apiServer) find(r *http.Request) *unstructured.Unstructured {
	return s.objects[r.PathValue("resource")][r.PathValue("name")].Unstructured
}

func (s *apiServer) list(r *http.Request) (any, *apierrors.StatusError) {
	query, objects := r.URL.Query(), s.objects[r.PathValue("resource")]
	selector, err := labels.Parse(query.Get("labelSelector"))
	if err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	var names []string
	for name, object := range objects {
		if name > query.Get("continue") && selector.Matches(object.labels) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	page := &unstructured.UnstructuredList{}
	page.SetGroupVersionKind(resourceOf(r).GroupVersion().WithKind(string(s.served[resourceOf(r)]) + "List"))
	if limit, _ := strconv.Atoi(query.Get("limit")); limit > 0 && len(names) > limit {
		names = names[:limit]
		page.SetContinue(names[limit-1])
	}
	for _, name := range names {
		page.Items = append(page.Items, *objects[name].Unstructured)
	}
	return page, nil
}

func (s *apiServer) create(r *http.Request) (any, *apierrors.StatusError) {
	object := &unstructured.Unstructured{}
	if err := json.NewDecoder(r.Body).Decode(object); err != nil {
		return nil, apierrors.NewBadRequest(err.Error())
	}
	object.SetNamespace(r.PathValue("namespace"))
	object.SetUID(types.UID(fmt.Sprint("uid-", s.revision)))
	object.SetGeneration(1)
	return s.store(r, object), nil
}

func (s *apiServer) delete(r *http.Request) (any, *apierrors.StatusError) {
	object := s.find(r)
	object.SetDeletionTimestamp(new(metav1.Now()))
	return s.store(r, object), nil
}

func (s *apiServer) patch(r *http.Request) (any, *apierrors.StatusError) {
	before := s.find(r)
	after, err := patched(before, r)
	switch {
	case err != nil:
		return nil, apierrors.NewBadRequest(err.Error())
	case after.GetResourceVersion() != "" && after.GetResourceVersion() != before.GetResourceVersion():
		return nil, apierrors.NewConflict(resourceOf(r).GroupResource(), before.GetName(), fmt.Errorf("it is at version %s", before.GetResourceVersion()))
	case !reflect.DeepEqual(before.Object["spec"], after.Object["spec"]):
		after.SetGeneration(before.GetGeneration() + 1)
	}
	return s.store(r, after), nil
}

func patched(object *unstructured.Unstructured, r *http.Request) (*unstructured.Unstructured, error) {
	document, err := object.MarshalJSON()
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return nil, err
	}
	if types.PatchType(r.Header.Get("Content-Type")) == types.MergePatchType {
		document, err = jsonpatch.MergePatch(document, body)
	} else if operations := (jsonpatch.Patch{}); json.Unmarshal(body, &operations) == nil {
		document, err = operations.Apply(document)
	}
	if err != nil {
		return nil, err
	}
	result := &unstructured.Unstructured{}
	return result, result.UnmarshalJSON(document)
}

func (s *apiServer) store(r *http.Request, object *unstructured.Unstructured) *unstructured.Unstructured {
	s.revision++
	object.SetResourceVersion(strconv.Itoa(s.revision))
	resource := r.PathValue("resource")
	if s.objects[resource] == nil {
		s.objects[resource] = map[string]*stored{}
	}
	s.objects[resource][object.GetName()] = &stored{object, object.GetLabels()}
	if object.GetDeletionTimestamp() != nil && len(object.GetFinalizers()) == 0 {
		delete(s.objects[resource], object.GetName())
	}
	return object
}
