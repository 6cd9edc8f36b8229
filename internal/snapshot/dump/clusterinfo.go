package dump

import (
	"fmt"
	"maps"
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ebb-autoscaler/ebb/internal/text"
)

// `kubectl cluster-info dump` lists the nodes, and then for each namespace its events,
// ReplicationControllers, services, other controllers and pods, even where there are none.
// So the output shows how many namespaces it covers, and a folder also shows which.

const clusterInfoCommand = "kubectl cluster-info dump --all-namespaces"

func tooFewNamespacesError(name string, covered int) error {
	return fmt.Errorf("%s: the dump is partial: kubectl cluster-info dump covered only %s, so nodes would look emptier than they are; make a full one with: %s",
		name, text.Count(covered, "namespace"), clusterInfoCommand)
}

func stoppedEarlyError(name string) error {
	return fmt.Errorf("%s: the dump is partial: kubectl cluster-info dump stopped before the pods of a namespace; make a full one with: %s", name, clusterInfoCommand)
}

// source returns a file's objects, with what it omits if it is a stream of `kubectl cluster-info dump`.
func (f *file) source() source {
	s := source{objects: f.objects}
	if f.lists["EventList"] == 0 || f.lists["ReplicationControllerList"] == 0 {
		return s
	}
	covered, withPods := f.lists["PodList"], f.objects.namespaces(podKind)
	// An empty list does not name its namespace, so it may stand for any.
	unnamed := covered - len(withPods)
	switch {
	case unnamed < 0: // Its pods were listed in some other way.
	case covered < f.lists["EventList"]:
		s.omit(podKind, stoppedEarlyError(f.name))
	case unnamed < len(sets.New(permanentNamespaces...).Difference(withPods)):
		s.omit(podKind, tooFewNamespacesError(f.name, covered))
	default:
		s.everyNamespace = true
	}
	return s
}

// folderSources makes one source of each folder of `kubectl cluster-info dump`, and one of each other file.
func folderSources(name string, leaves []leaf) []source {
	sections := sets.New[string]()
	for _, l := range leaves {
		if stem(l.path) == "replication-controllers" && l.lists["ReplicationControllerList"] > 0 {
			sections.Insert(path.Dir(l.path))
		}
	}
	var sources []source
	dumps := map[string][]leaf{}
	for _, l := range leaves {
		if folder := path.Dir(l.path); sections.Has(folder) {
			dumps[path.Dir(folder)] = append(dumps[path.Dir(folder)], l)
		} else {
			sources = append(sources, l.source())
		}
	}
	for _, root := range slices.Sorted(maps.Keys(dumps)) {
		sources = append(sources, clusterInfoFolder(name, dumps[root]))
	}
	return sources
}

func clusterInfoFolder(name string, leaves []leaf) source {
	s := source{objects: collection{}}
	begun, covered := sets.New[string](), sets.New[string]()
	for _, l := range leaves {
		namespace := path.Base(path.Dir(l.path))
		begun.Insert(namespace)
		if stem(l.path) == podKind.Resource {
			covered.Insert(namespace)
		}
		s.objects.merge(l.objects)
	}
	switch {
	case len(covered) < len(begun):
		s.omit(podKind, stoppedEarlyError(name))
	case !covered.IsSuperset(s.objects.namespaces(podKind)): // Its pods were listed in some other way.
	case !covered.HasAll(permanentNamespaces...):
		s.omit(podKind, tooFewNamespacesError(name, len(covered)))
	default:
		s.everyNamespace = true
	}
	return s
}
