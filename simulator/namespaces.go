package simulator

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/informers"
	"k8s.io/client-go/informers/core"
	coreinformers "k8s.io/client-go/informers/core/v1"
	corelisters "k8s.io/client-go/listers/core/v1"
)

// The affinity filter lists the namespaces for each term that selects some. It takes
// its lister from a factory, so each layer on the way there is wrapped to hand it a narrowed one.
type (
	narrowedFactory struct {
		informers.SharedInformerFactory
		snapshot *snapshot
	}
	narrowedGroup struct {
		core.Interface
		snapshot *snapshot
	}
	narrowedVersion struct {
		coreinformers.Interface
		snapshot *snapshot
	}
	narrowedInformer struct {
		coreinformers.TypedNamespaceInformer
		snapshot *snapshot
	}
	narrowedLister struct {
		corelisters.NamespaceLister
		snapshot *snapshot
	}
)

func (f narrowedFactory) Core() core.Interface {
	return narrowedGroup{f.SharedInformerFactory.Core(), f.snapshot}
}

func (g narrowedGroup) V1() coreinformers.Interface {
	return narrowedVersion{g.Interface.V1(), g.snapshot}
}

func (v narrowedVersion) Namespaces() coreinformers.TypedNamespaceInformer {
	return narrowedInformer{v.Interface.Namespaces(), v.snapshot}
}

func (i narrowedInformer) Lister() corelisters.NamespaceLister {
	return narrowedLister{i.TypedNamespaceInformer.Lister(), i.snapshot}
}

// List leaves out the namespaces in which the pod on trial could select no pod.
func (l narrowedLister) List(chosen labels.Selector) ([]*corev1.Namespace, error) {
	if l.snapshot.shown == nil {
		return l.NamespaceLister.List(chosen)
	}
	var listed []*corev1.Namespace
	for name := range l.snapshot.shown.namespaces {
		// The only error is that it was not given.
		if namespace, err := l.Get(name); err == nil && chosen.Matches(labels.Set(namespace.Labels)) {
			listed = append(listed, namespace)
		}
	}
	return listed, nil
}
