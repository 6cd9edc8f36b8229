package dump

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// collection holds the newest copy of each object read so far.
type collection map[identity]held

type identity struct {
	kind            *cluster.Kind
	namespace, name string
}

// held is an object with the size of the JSON that it came from.
type held struct {
	cluster.Object
	size int
}

func (f *file) addObject(raw jsontext.Value, t objectType) error {
	kind, err := kindOf(t)
	if kind == nil {
		return err
	}
	if err := f.meter.spendMappings(raw); err != nil {
		return fmt.Errorf("%s: %w", kind.Kind, err)
	}
	object := kind.New()
	err = json.Unmarshal(raw, object, objectOptions)
	if _, ok := object.(*corev1.ConfigMap); ok && err == nil && !cluster.IsRelevantConfigMap(object.GetName()) {
		return nil
	}
	if err := cmp.Or(explainField(err), checkWhole(object), checkUnmasked(object, raw), checkNamespace(object), checkRanges(object)); err != nil {
		return fmt.Errorf("%s: %w", strings.TrimSpace(fmt.Sprintf("%s %.253s", kind.Kind, object.GetName())), err)
	}
	if hpa, ok := object.(*autoscalingv2.HorizontalPodAutoscaler); ok && t.apiVersion == autoscalingV1 {
		if err := upgradeHPA(hpa, raw, f.meter); err != nil {
			return fmt.Errorf("%s: %w", kind.Kind, err)
		}
	}
	normalize(object, kind)
	f.objects.keep(identity{kind, object.GetNamespace(), object.GetName()}, held{object, len(raw)})
	return nil
}

func (c collection) keep(id identity, object held) {
	if earlier, ok := c[id]; !ok || supersedes(object, earlier) {
		c[id] = object
	}
}

func (c collection) merge(other collection) {
	for id, object := range other {
		c.keep(id, object)
	}
}

func (c collection) names(kind *cluster.Kind) sets.Set[string] {
	return c.distinct(kind, func(id identity) string { return id.name })
}

func (c collection) namespaces(kind *cluster.Kind) sets.Set[string] {
	return c.distinct(kind, func(id identity) string { return id.namespace })
}

func (c collection) distinct(kind *cluster.Kind, part func(identity) string) sets.Set[string] {
	parts := sets.New[string]()
	for id := range c {
		if id.kind == kind {
			parts.Insert(part(id))
		}
	}
	return parts
}

// checkWhole looks for what every stored object has. YAML that is cut off
// between two lines still parses, and this may be the only sign.
func checkWhole(object cluster.Object) error {
	if object.GetName() == "" {
		return errors.New("it has no name; is the file cut off?")
	}
	if pod, ok := object.(*corev1.Pod); ok && len(pod.Spec.Containers) == 0 {
		return errors.New("it has no containers; is the file cut off?")
	}
	return nil
}

// checkNamespace catches a slip that would part a PDB or a controller from its pods.
func checkNamespace(object cluster.Object) error {
	if namespace := object.GetNamespace(); namespace != "" && len(validation.IsDNS1123Label(namespace)) > 0 {
		return fmt.Errorf("metadata.namespace: %.70q is not a name of lower-case letters, digits and dashes", namespace)
	}
	return nil
}

// normalize makes an object the same however it was saved, and drops its bulk.
func normalize(object cluster.Object, kind *cluster.Kind) {
	object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	object.SetManagedFields(nil)
	cluster.CapAmounts(object)
	delete(object.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	if len(object.GetAnnotations()) == 0 {
		object.SetAnnotations(nil)
	}
	if kind.Namespaced {
		object.SetNamespace(cmp.Or(object.GetNamespace(), metav1.NamespaceDefault))
	} else {
		object.SetNamespace("")
	}
}

// supersedes reports whether a is the newer of two copies of an object.
func supersedes(a, b held) bool {
	// Resource versions are decimal numbers of any length. The size spares a large copy being encoded for each small one.
	x, y := a.GetResourceVersion(), b.GetResourceVersion()
	if order := cmp.Or(cmp.Compare(len(x), len(y)), cmp.Compare(x, y), cmp.Compare(a.size, b.size)); order != 0 {
		return order > 0
	}
	// Either copy will do, as long as the order of the files does not decide.
	first, errFirst := json.Marshal(a.Object, jsonOptions, json.Deterministic(true))
	second, errSecond := json.Marshal(b.Object, jsonOptions, json.Deterministic(true))
	return errFirst == nil && errSecond == nil && bytes.Compare(first, second) > 0
}

func (c collection) sorted() cluster.Objects {
	var objects cluster.Objects
	for _, id := range slices.SortedFunc(maps.Keys(c), func(a, b identity) int {
		return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name))
	}) {
		id.kind.Add(&objects, c[id].Object)
	}
	return objects
}
