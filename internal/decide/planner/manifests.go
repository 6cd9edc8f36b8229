package planner

import (
	"fmt"
	"slices"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"

	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/internal/verdict"
)

// The annotations on a fix's object. They are outside any pod template, so they restart nothing.
const (
	FreesAnnotation = "ebb.dev/frees"
	RisksAnnotation = "ebb.dev/risks"
)

// Manifests returns the objects that make the fixes, those that free the most first.
// It leaves out a change that costs data or service and frees no node.
func (s Summary) Manifests() ([]verdict.Manifest, error) {
	list := manifestList{seen: map[hold]bool{}, manifests: []verdict.Manifest{}}
	for _, fix := range s.Fixes {
		if fix.Frees > 0 {
			list.add(fix.Change, text.Count(fix.Frees, "node")+".")
		}
	}
	for _, set := range slices.Concat(s.FixSets, s.Causes) {
		for _, change := range set.Changes {
			switch needed := set.needed.Has(change.hold()); {
			case needed && len(set.needed) == 1:
				list.add(change, text.Count(set.Frees, "node")+".")
			case needed:
				list.add(change, fmt.Sprintf("%s, as one of %d changes: %s.", text.Count(set.Frees, "node"), len(set.needed), set.Title))
			case !change.remedy.Loses:
				list.add(change, fmt.Sprintf("0 nodes as things are. It lifts a hold on %s.", text.Count(change.Holds, "node")))
			}
		}
	}
	return list.manifests, list.err
}

type manifestList struct {
	manifests []verdict.Manifest
	seen      map[hold]bool
	err       error
}

// add merges the changes to one object, since a second apply would undo the first.
func (l *manifestList) add(change Change, frees string) {
	if change.manifest == nil || l.seen[change.hold()] || l.err != nil {
		return
	}
	l.seen[change.hold()] = true
	next := *change.manifest
	i := slices.IndexFunc(l.manifests, func(m verdict.Manifest) bool {
		return m.TypeMeta == next.TypeMeta && m.Namespace == next.Namespace && m.Name == next.Name
	})
	if i < 0 {
		next.Annotations = map[string]string{FreesAnnotation: frees, RisksAnnotation: change.Risk}
		l.manifests = append(l.manifests, next)
		return
	}
	first := &l.manifests[i]
	first.Annotations[RisksAnnotation] += " " + change.Risk
	first.Spec, l.err = jsonpatch.MergeMergePatches(first.Spec, next.Spec)
}
