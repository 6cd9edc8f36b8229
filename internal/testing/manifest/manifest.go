// Package manifest reads what `helm template` prints, for the chart's tests and the end-to-end rig.
package manifest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/yaml"
)

// Object is an API object of its own Go type, or an [unstructured.Unstructured] if its kind is not built in.
type Object interface {
	metav1.Object
	runtime.Object
}

// Manifest is a list of objects, in the order in which they are installed.
type Manifest []Object

var strict = serializer.NewCodecFactory(scheme.Scheme, serializer.EnableStrict).UniversalDeserializer()

// Parse reads YAML documents. An unknown or repeated field is an error.
func Parse(text string) (Manifest, error) {
	var m Manifest
	for documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(text))); ; {
		document, err := documents.Read()
		if errors.Is(err, io.EOF) {
			return m, nil
		}
		if err != nil {
			return nil, err
		}
		object, err := decode(document)
		if err != nil {
			return nil, fmt.Errorf("%w, in:\n%s", err, document)
		}
		if object != nil {
			m = append(m, object)
		}
	}
}

// decode returns nil for a document with only comments.
func decode(document []byte) (Object, error) {
	data, err := yaml.YAMLToJSONStrict(document)
	if err != nil || string(data) == "null" {
		return nil, err
	}
	decoded, _, err := strict.Decode(data, nil, nil)
	if runtime.IsNotRegisteredError(err) {
		custom := &unstructured.Unstructured{}
		return custom, custom.UnmarshalJSON(data)
	}
	if object, ok := decoded.(Object); ok || err != nil {
		return object, err
	}
	return nil, fmt.Errorf("a %T has no metadata", decoded)
}

// Where keeps the objects that match.
func (m Manifest) Where(match func(Object) bool) Manifest {
	return slices.DeleteFunc(slices.Clone(m), func(object Object) bool { return !match(object) })
}

// All returns the objects of one type.
func All[T Object](m Manifest) []T {
	var found []T
	for _, object := range m {
		if typed, ok := object.(T); ok {
			found = append(found, typed)
		}
	}
	return found
}

// Find returns the object of a type and a name, or nil.
func Find[T Object](m Manifest, name string) (none T) {
	for _, object := range All[T](m) {
		if object.GetName() == name {
			return object
		}
	}
	return none
}

// Feature returns what a role or a binding is for, such as "steering". It is empty for other objects.
func Feature(object Object) string { return object.GetLabels()["app.kubernetes.io/component"] }

// Container returns the first container of that name, with its Deployment. Both are nil if there is none.
func (m Manifest) Container(name string) (*corev1.Container, *appsv1.Deployment) {
	for _, deployment := range All[*appsv1.Deployment](m) {
		pod := deployment.Spec.Template.Spec
		for _, container := range slices.Concat(pod.InitContainers, pod.Containers) {
			if container.Name == name {
				return &container, deployment
			}
		}
	}
	return nil, nil
}
