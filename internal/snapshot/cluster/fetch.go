package cluster

import (
	"context"
	"encoding/json"
	"fmt"
	"path"
	"slices"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/ebb-autoscaler/ebb/internal/text"
)

// Fetch reads a live cluster once. Of the ConfigMaps it reads only those that
// Ebb needs, from its own namespace and from kube-system.
//
// Nodes, pods and PDBs are required. Any other kind that the user may not
// read is left out with a warning.
func Fetch(ctx context.Context, client kubernetes.Interface, namespace string) (objects Objects, warnings []string, err error) {
	for _, kind := range Kinds {
		if kind.Kind == "ConfigMap" {
			objects.ConfigMaps, err = FetchConfigMaps(ctx, client, namespace, slices.Concat(OwnConfigMaps, DNSAutoscalerConfigMaps)...)
		} else {
			err = fetchKind(ctx, client, kind, &objects)
		}
		required := slices.Contains([]string{"Node", "Pod", "PodDisruptionBudget"}, kind.Kind)
		switch {
		case err == nil, apierrors.IsNotFound(err) && kind.isOptional():
		case apierrors.IsForbidden(err) && !required:
			warnings = append(warnings, fmt.Sprintf("you may not read %s, so whatever depends on them is missing: %v", kind.Resource, err))
		default:
			return Objects{}, nil, fmt.Errorf("reading %s: %w", kind.Resource, err)
		}
	}
	fetchOptionalKinds(ctx, client, &objects)
	if unread := objects.UnreadOf(TrafficKinds); len(unread) > 0 {
		warnings = append(warnings, fmt.Sprintf("you may not read %s, so no replacement is started first", text.List(unread)))
	}
	return objects, warnings, nil
}

func fetchOptionalKinds(ctx context.Context, client kubernetes.Interface, into *Objects) {
	for _, kind := range slices.Concat(TrafficKinds, SizingKinds, []Kind{NodePoolKind}) {
		var err error
		switch kind.Kind {
		case VPAKind.Kind:
			into.VPAs, err = fetchCustom[*VPA](ctx, client, kind)
		case NodePoolKind.Kind:
			into.NodePools, err = fetchCustom[*NodePool](ctx, client, kind)
		default:
			err = fetchKind(ctx, client, kind, into)
		}
		if err != nil {
			into.Unread = append(into.Unread, kind.Resource)
		}
	}
	// Many clusters have no metrics API. A plan then goes by requests alone.
	into.NodeMetrics, _ = FetchNodeMetrics(ctx, client)
	into.PodMetrics, _ = fetchMetrics[*metricsv1beta1.PodMetrics](ctx, client, "pods")
}

// listJSON reads a kind that the client has no decoder for.
func listJSON[T Object](ctx context.Context, request *rest.Request) ([]T, error) {
	body, err := request.SetHeader("Accept", runtime.ContentTypeJSON).DoRaw(ctx)
	if err != nil {
		return nil, err
	}
	var list struct {
		Items []T `json:"items"`
	}
	if err := json.Unmarshal(body, &list); err != nil {
		return nil, err
	}
	for _, item := range list.Items {
		item.SetManagedFields(nil)
		CapAmounts(item)
	}
	return list.Items, nil
}

func fetchKind(ctx context.Context, client kubernetes.Interface, kind Kind, into *Objects) error {
	root := "/apis"
	if kind.Group == "" {
		root = "/api"
	}
	// Any group's REST client decodes every built-in type.
	list := pager.New(func(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
		return client.CoreV1().RESTClient().Get().
			AbsPath(path.Join(root, kind.Group, kind.Version, kind.Resource)).
			VersionedParams(&options, scheme.ParameterCodec).
			Do(ctx).Get()
	})
	all, _, err := list.List(ctx, metav1.ListOptions{})
	if err != nil {
		return err
	}
	return meta.EachListItem(all, func(item runtime.Object) error {
		object, ok := item.(Object)
		if !ok {
			return fmt.Errorf("the list holds a %T", item)
		}
		object.SetManagedFields(nil)
		CapAmounts(object)
		kind.Add(into, object)
		return nil
	})
}

// FetchConfigMaps reads those of the named ConfigMaps that exist, each from where it lives.
func FetchConfigMaps(ctx context.Context, client kubernetes.Interface, namespace string, names ...string) ([]*corev1.ConfigMap, error) {
	var found []*corev1.ConfigMap
	for _, name := range names {
		in := namespace
		if slices.Contains(DNSAutoscalerConfigMaps, name) {
			in = metav1.NamespaceSystem
		}
		configMap, err := client.CoreV1().ConfigMaps(in).Get(ctx, name, metav1.GetOptions{})
		if name == AutoscalerStatusConfigMap && apierrors.IsNotFound(err) && in != metav1.NamespaceSystem {
			// A managed autoscaler writes there, wherever its companion lives.
			configMap, err = client.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, name, metav1.GetOptions{})
		}
		switch {
		case err == nil:
			found = append(found, configMap)
		case !apierrors.IsNotFound(err):
			return found, err
		}
	}
	return found, nil
}
