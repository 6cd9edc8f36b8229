package explain

import (
	"fmt"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/holds"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// Fixes returns a plan's summary, and the objects that make its fixes.
func Fixes(v *decide.View) (ebbv1.Summary, []ebbv1.Manifest, error) {
	plan, fixes, err := planWithFixes(v)
	if err != nil {
		return ebbv1.Summary{}, nil, err
	}
	manifests, err := fixes.manifests()
	return plan.Summary, manifests, err
}

// manifests puts those first that free the most.
// It leaves out a change that costs data or service and frees no node.
func (r rankedFixes) manifests() ([]ebbv1.Manifest, error) {
	list := manifestList{seen: map[holds.Cause]bool{}, manifests: []ebbv1.Manifest{}}
	for _, fix := range r.singles {
		if fix.Frees > 0 {
			list.add(fix.change, text.Count(fix.Frees, "node")+".")
		}
	}
	for _, set := range slices.Concat(r.combinations, r.causes) {
		for _, c := range set.changes {
			switch needed := set.needed.Has(c.cause); {
			case needed && len(set.needed) == 1:
				list.add(c, text.Count(set.Frees, "node")+".")
			case needed:
				list.add(c, fmt.Sprintf("%s, as one of %d changes: %s.", text.Count(set.Frees, "node"), len(set.needed), set.Title))
			case !c.cause.Remedy.Loses:
				list.add(c, fmt.Sprintf("0 nodes as things are. It lifts a hold on %s.", text.Count(c.Holds, "node")))
			}
		}
	}
	return list.manifests, list.err
}

type manifestList struct {
	manifests []ebbv1.Manifest
	seen      map[holds.Cause]bool
	err       error
}

// add merges the changes to one object, since a second apply would undo the first.
func (l *manifestList) add(c change, frees string) {
	if c.Fix.Manifest == nil || l.seen[c.cause] || l.err != nil {
		return
	}
	l.seen[c.cause] = true
	next := *c.Fix.Manifest
	i := slices.IndexFunc(l.manifests, func(m ebbv1.Manifest) bool {
		return m.TypeMeta == next.TypeMeta && m.Namespace == next.Namespace && m.Name == next.Name
	})
	if i < 0 {
		next.Annotations = map[string]string{ebbv1.FreesAnnotation: frees, ebbv1.RisksAnnotation: c.Risk}
		l.manifests = append(l.manifests, next)
		return
	}
	first := &l.manifests[i]
	first.Annotations[ebbv1.RisksAnnotation] += " " + c.Risk
	first.Spec, l.err = jsonpatch.MergeMergePatches(first.Spec, next.Spec)
}
