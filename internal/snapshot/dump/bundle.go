package dump

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// A troubleshoot.sh support bundle keeps the API's objects in one folder:
//
//	nodes.json                                      a kind that has no namespace
//	pods/NAMESPACE.json                             a kind that has
//	pods-errors.json                                why a list failed
//	custom-resources/RESOURCE.GROUP/NAMESPACE.json  also as .yaml: a copy, a link, or the only file
//
// A file holds a typed list or, before 2022, an array of objects that state no type.
const (
	resourcesFolder = "/cluster-resources/"
	customFolder    = "custom-resources"
)

const bundleAdvice = "collect it with the right to list everything, and with no namespace in its clusterResources collector or on its command line"

// bundleMarkedBy tells a bundle from a folder that only has the same name.
func bundleMarkedBy(name string) (root string, ok bool) {
	root, rest, found := cutResourcesFolder(name)
	folder := path.Dir(rest)
	return root + "/", found && path.Ext(rest) == ".json" &&
		(folder == "pods" || folder == "auth-cani-list" || rest == "groups.json" || rest == "pods-errors.json")
}

func cutResourcesFolder(name string) (root, rest string, found bool) {
	at := strings.LastIndex(name, resourcesFolder)
	if at < 0 {
		return "", "", false
	}
	return name[:at], name[at+len(resourcesFolder):], true
}

// bundleRole is what a path stands for in a bundle.
type bundleRole struct {
	// kind is nil if Ebb has no use for the file.
	kind *cluster.Kind
	// isErrors says that the file tells why the kind was not listed.
	isErrors bool
}

func roleInBundle(name string) bundleRole {
	_, rest, found := cutResourcesFolder(name)
	parts := strings.Split(rest, "/")
	parts[len(parts)-1] = stem(rest)
	switch {
	case found && parts[0] == customFolder && len(parts) > 1:
		return bundleRole{kind: findKind(func(k *cluster.Kind) bool { return parts[1] == k.Resource+"."+k.Group })}
	case !found || len(parts) > 2:
		return bundleRole{}
	}
	// The errors of PDBs were once filed as "info".
	resource := strings.TrimSuffix(strings.TrimSuffix(parts[0], "-errors"), "-info")
	return bundleRole{kind: kindInBundle(resource), isErrors: resource != parts[0]}
}

var bundleShortNames = map[string]string{"pvs": "PersistentVolume", "pvcs": "PersistentVolumeClaim", "pdb": "PodDisruptionBudget"}

// kindInBundle allows for the spellings that releases have used, such as
// resource-quota, resource-quotas and networkPolicy.
func kindInBundle(name string) *cluster.Kind {
	return kindSpelled(cmp.Or(bundleShortNames[name], strings.ReplaceAll(name, "-", "")))
}

// load reads a tree's file as what its path says that it is.
func (l *leaf) load(input io.Reader) error {
	if !roleInBundle(l.path).isErrors {
		return l.read(input)
	}
	const enough = 240
	start, err := io.ReadAll(io.LimitReader(input, enough))
	if l.complaint = strings.Join(strings.Fields(string(start)), " "); slices.Contains([]string{"null", "[]", "{}"}, l.complaint) {
		l.complaint = ""
	}
	return inFile(l.name, err)
}

// isEssential reports whether a plan that lacks some of a kind could be unsafe with no warning.
func isEssential(kind *cluster.Kind) bool {
	return kind == nodeKind || kind == podKind || kind == pdbKind
}

// bundleSource joins a bundle's files, and notes what its collector left out.
func bundleSource(name string, leaves []leaf) (source, error) {
	s := source{objects: collection{}}
	listed, required := sets.New[string](), sets.New(permanentNamespaces...)
	for _, l := range leaves {
		role := roleInBundle(l.path)
		switch {
		case role.kind == nil:
		case l.err != nil && !isHarmless(l.err, role.kind):
			return source{}, l.err
		case l.complaint != "" && isEssential(role.kind):
			s.omit(role.kind, fmt.Errorf("%s: the support bundle is partial, since its collector could not list %s: %s; %s",
				l.name, role.kind.Resource, l.complaint, bundleAdvice))
		case l.err != nil && role.kind == nodeKind:
			s.omit(nodeKind, l.err)
		case l.err == nil && !role.isErrors:
			s.objects.merge(l.objects)
			if role.kind == podKind {
				listed.Insert(stem(l.path))
			}
			if l.lists["NamespaceList"] > 0 {
				required.Clear() // Only a collector that took all namespaces writes this.
			}
		}
	}
	if missing := required.Union(s.objects.names(namespaceKind)).Difference(listed); len(missing) > 0 {
		s.omit(podKind, fmt.Errorf("%s: the support bundle is partial: it has the pods of %s, and not those of %s; %s",
			name, text.Count(len(listed), "namespace"), text.Some(sets.List(missing), 3), bundleAdvice))
	}
	s.everyNamespace = !s.omits(podKind)
	return s, nil
}

// isHarmless reports whether an error is no sign of damage. The collector leaves an empty
// file for a kind without namespaces that it may not list, and links YAML to its JSON.
func isHarmless(err error, kind *cluster.Kind) bool {
	return errors.Is(err, errEmpty) && !kind.Namespaced || errors.Is(err, errLink) && kind.Group == cluster.VPAKind.Group
}
