package clusterapi

import (
	"context"
	"encoding/json"
	"fmt"
	"path"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"

	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

const (
	pageSize     = 500
	fieldManager = "ebb"
)

// management makes the calls to one namespace of the management cluster.
type management struct {
	client    dynamic.Interface
	catalog   *catalog
	namespace string
}

func newManagement(config *rest.Config, namespace string) (*management, error) {
	client, err := dynamic.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	discoverer, err := discovery.NewDiscoveryClientForConfig(config)
	if err != nil {
		return nil, err
	}
	return &management{client: client, catalog: &catalog{client: discoverer}, namespace: namespace}, nil
}

func get[T any](ctx context.Context, m *management, resource schema.GroupVersionResource, name string) (*T, error) {
	object, err := m.client.Resource(resource).Namespace(m.namespace).Get(ctx, name, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		m.catalog.forget(resource) // An upgrade may have retired the version.
	}
	if err != nil {
		return nil, m.failed("get", resource, "", err)
	}
	return decode[T](object)
}

// list reads page by page, and keeps only the fields of T.
func list[T any](ctx context.Context, m *management, k kind, selector labels.Selector) ([]*T, error) {
	resource, err := m.catalog.core(ctx, k)
	if err != nil {
		return nil, err
	}
	return kit.ListAll(func(token string) ([]*T, string, error) {
		options := metav1.ListOptions{LabelSelector: selector.String(), Limit: pageSize, Continue: token}
		page, err := m.client.Resource(resource).Namespace(m.namespace).List(ctx, options)
		if err != nil {
			return nil, "", m.failed("list", resource, "", err)
		}
		items := make([]*T, len(page.Items))
		for i := range page.Items {
			if items[i], err = decode[T](&page.Items[i]); err != nil {
				return nil, "", err
			}
		}
		return items, page.GetContinue(), nil
	})
}

func decode[T any](object *unstructured.Unstructured) (*T, error) {
	object.SetManagedFields(nil) // They are most of an object's bytes.
	decoded := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, decoded); err != nil {
		return nil, fmt.Errorf("decode %s %s: %w", object.GetKind(), object.GetName(), err)
	}
	return decoded, nil
}

// mergePatch changes only the fields that are set. The API server refuses it
// with a conflict if the object is no longer at the resource version.
type mergePatch struct {
	Metadata metadataPatch `json:"metadata"`
	Spec     *scaleSpec    `json:"spec,omitempty"`
}

type metadataPatch struct {
	ResourceVersion string `json:"resourceVersion"`
	// A nil value removes the annotation.
	Annotations map[string]*string `json:"annotations,omitempty"`
}

type scaleSpec struct {
	Replicas int `json:"replicas"`
}

// annotate changes annotations of an object that is still as it was read.
func (m *management) annotate(ctx context.Context, k kind, object metav1.ObjectMeta, annotations map[string]*string) error {
	patch := mergePatch{Metadata: metadataPatch{ResourceVersion: object.ResourceVersion, Annotations: annotations}}
	return m.patch(ctx, k, object.Name, types.MergePatchType, patch)
}

// scale sets the replicas of a group that is still as it was read.
func (m *management) scale(ctx context.Context, group *scalable, replicas int) error {
	patch := mergePatch{Metadata: metadataPatch{ResourceVersion: group.ResourceVersion}, Spec: &scaleSpec{Replicas: replicas}}
	return m.patch(ctx, group.Kind, group.Name, types.MergePatchType, patch, "scale")
}

func (m *management) patch(ctx context.Context, k kind, name string, patchType types.PatchType, patch any, subresource ...string) error {
	resource, err := m.catalog.core(ctx, k)
	if err != nil {
		return err
	}
	body, err := json.Marshal(patch)
	if err != nil {
		return fmt.Errorf("encode the patch of %s %s: %w", k, name, err)
	}
	options := metav1.PatchOptions{FieldManager: fieldManager}
	if _, err := m.client.Resource(resource).Namespace(m.namespace).Patch(ctx, name, patchType, body, options, subresource...); err != nil {
		return m.failed("patch", resource, path.Join(subresource...), err)
	}
	return nil
}

// failed names the call as RBAC does, so that a refusal names the missing permission.
func (m *management) failed(verb string, resource schema.GroupVersionResource, subresource string, err error) error {
	return fmt.Errorf("%s %s in namespace %s: %w", verb, path.Join(resource.GroupResource().String(), subresource), m.namespace, kit.MarkDenial(err))
}
