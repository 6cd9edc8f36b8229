package clone

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	nodev1 "k8s.io/api/node/v1"
	schedulingv1 "k8s.io/api/scheduling/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// This file makes up the objects without which admission would refuse a pod.

// builtInPriorityPrefix starts the names of the classes that every cluster has.
const builtInPriorityPrefix = "system-"

func addMissingNamespaces(objects *cluster.Objects) {
	known := sets.New(metav1.NamespaceNone)
	for _, namespace := range objects.Namespaces {
		known.Insert(namespace.Name)
	}
	for _, kind := range cluster.Kinds {
		for _, item := range kind.Items(objects) {
			if name := item.GetNamespace(); !known.Has(name) {
				known.Insert(name)
				objects.Namespaces = append(objects.Namespaces, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}})
			}
		}
	}
}

func addMissingPriorityClasses(objects *cluster.Objects) {
	known := sets.New("")
	for _, class := range objects.PriorityClasses {
		known.Insert(class.Name)
	}
	// Pods come before templates, and only they show a class's value.
	for _, spec := range podSpecsOf(objects) {
		priority := ptr.Deref(spec.Priority, 0)
		if spec.PriorityClassName == "" && priority != 0 {
			spec.PriorityClassName = fmt.Sprintf("priority-%d", priority)
		}
		if name := spec.PriorityClassName; !known.Has(name) && !strings.HasPrefix(name, builtInPriorityPrefix) {
			known.Insert(name)
			objects.PriorityClasses = append(objects.PriorityClasses, &schedulingv1.PriorityClass{
				ObjectMeta: metav1.ObjectMeta{Name: name}, Value: priority, PreemptionPolicy: spec.PreemptionPolicy,
			})
		}
	}
}

// runtimeClassesOf returns the classes that pods name. No dump holds them.
func runtimeClassesOf(objects *cluster.Objects) []*nodev1.RuntimeClass {
	var classes []*nodev1.RuntimeClass
	known := sets.New("")
	for _, spec := range podSpecsOf(objects) {
		name := ptr.Deref(spec.RuntimeClassName, "")
		if known.Has(name) {
			continue
		}
		known.Insert(name)
		class := &nodev1.RuntimeClass{ObjectMeta: metav1.ObjectMeta{Name: name}, Handler: "simulated"}
		if spec.Overhead != nil {
			class.Overhead = &nodev1.Overhead{PodFixed: spec.Overhead}
		}
		classes = append(classes, class)
	}
	return classes
}
