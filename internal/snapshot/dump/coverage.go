package dump

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// permanentNamespaces cannot be deleted, so a walk over all namespaces meets them.
var permanentNamespaces = []string{metav1.NamespaceDefault, metav1.NamespacePublic, metav1.NamespaceSystem}

// source is what one run of a tool wrote: a file, a folder or a bundle.
type source struct {
	objects   collection
	omissions []omission
	// everyNamespace says that the layout shows a list of pods for each namespace.
	everyNamespace bool
}

// omission is a kind that, by its own layout, a source holds only some of.
type omission struct {
	kind *cluster.Kind
	err  error
	// held are the namespaces in which the source does have the kind.
	held sets.Set[string]
}

func (s *source) omit(kind *cluster.Kind, err error) {
	s.omissions = append(s.omissions, omission{kind: kind, err: err})
}

func (s *source) omits(kind *cluster.Kind) bool {
	return slices.ContainsFunc(s.omissions, func(o omission) bool { return o.kind == kind })
}

// coverage weighs what some sources omit against what the others supply.
type coverage struct {
	omissions []omission
	// supplied has the namespaces of each kind, from the sources that omit none of it.
	supplied       map[*cluster.Kind]sets.Set[string]
	everyNamespace bool
}

func (c *coverage) note(s source) {
	c.everyNamespace = c.everyNamespace || s.everyNamespace
	for _, o := range s.omissions {
		o.held = s.objects.namespaces(o.kind)
		c.omissions = append(c.omissions, o)
	}
	if c.supplied == nil {
		c.supplied = map[*cluster.Kind]sets.Set[string]{nodeKind: {}, podKind: {}, pdbKind: {}}
	}
	for kind, namespaces := range c.supplied {
		if !s.omits(kind) {
			namespaces.Insert(s.objects.namespaces(kind).UnsortedList()...)
		}
	}
}

// check returns the first omission that stands. Other sources make up for one if they
// list the kind afresh, which a file of one more namespace or of a few made-up pods does not.
func (c *coverage) check() error {
	for _, o := range c.omissions {
		if supplied := c.supplied[o.kind]; len(supplied) == 0 || !supplied.IsSuperset(o.held) {
			return o.err
		}
	}
	return nil
}
