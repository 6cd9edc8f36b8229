package render

import (
	"bytes"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// shownChanges is how many changes of one set a table lists, unless it is wide.
const shownChanges = 3

const manifestsHeader = `# Each object says what it frees and what it risks. Delete those that you do not accept.
# Commit the rest, as kustomize resources and patches, or try them with:
#   kubectl apply --server-side --field-manager=ebb-fixes --force-conflicts -f FILE
`

// Fixes writes what would lift a plan's holds: as advice for people, or as the objects that make the changes.
func (p Printer) Fixes(summary ebbv1.Summary, manifests []ebbv1.Manifest) error {
	if p.Format.isTable() {
		return show(p, summary, (*page).fixes)
	}
	if p.Format == JSON {
		return show(p, ebbv1.ManifestList{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "List"}, Items: manifests, Warnings: p.Warnings}, nil)
	}
	// Kustomize takes patches as a stream of documents, and not as a List.
	stream := bytes.NewBufferString(manifestsHeader)
	for _, warning := range p.Warnings {
		fmt.Fprintf(stream, "# Warning: %s\n", text.Safe(warning))
	}
	for _, manifest := range manifests {
		document, err := p.marshal(manifest)
		if err != nil {
			return err
		}
		fmt.Fprintf(stream, "---\n%s", document)
	}
	_, err := stream.WriteTo(p.Out)
	return err
}

func (p *page) fixes(s ebbv1.Summary) {
	if len(s.Causes) == 0 {
		p.linef("Nothing holds a node.")
		return
	}
	p.bestFixes(s, len(s.Fixes)+len(s.FixSets))
	for _, cause := range s.Causes {
		p.heading(fmt.Sprintf("%s (%s)", cause.Title, cause.Changes[0].Code))
		p.linef("  Holds %s. Without that, the plan frees %d more.", text.Count(cause.Holds, "node"), cause.Frees)
		if risk := cause.Changes[0].Risk; risk != "" {
			p.linef("  Risk: %s", risk)
		}
		p.changes("  ", cause.Changes)
	}
	p.gap()
	p.linef("For the budgets and patches as objects: ebb fixes -o yaml")
}

// RankFixes lists the fixes that free a node, alone or together, those that free the most for each change first.
func RankFixes(s ebbv1.Summary) []ebbv1.FixSet {
	var ranked []ebbv1.FixSet
	for _, fix := range s.Fixes {
		if fix.Frees > 0 {
			ranked = append(ranked, ebbv1.FixSet{Title: fix.Title, Changes: []ebbv1.Change{fix.Change}, Holds: fix.Holds, Frees: fix.Frees})
		}
	}
	ranked = append(ranked, s.FixSets...)
	slices.SortStableFunc(ranked, ebbv1.FixSet.Compare)
	return ranked
}

func (p *page) bestFixes(s ebbv1.Summary, limit int) {
	ranked := RankFixes(s)
	for i, set := range ranked[:min(len(ranked), limit)] {
		if i == 0 {
			p.heading("Fixes that would free more")
		}
		p.linef("%2d. %s frees %s", i+1, set.Title, text.Count(set.Frees, "node"))
		if len(set.Changes) == 1 {
			p.linef("    %s", set.Changes[0].Fix)
		} else {
			p.changes("    ", set.Changes)
		}
		var risks []string
		for _, change := range set.Changes {
			if change.Risk != "" && !slices.Contains(risks, change.Risk) {
				risks = append(risks, change.Risk)
				p.linef("    Risk: %s", change.Risk)
			}
		}
	}
}

func (p *page) changes(indent string, changes []ebbv1.Change) {
	for i, change := range changes {
		if i == shownChanges && !p.wide {
			p.linef("%sAnd %d more, which -o wide lists.", indent, len(changes)-i)
			return
		}
		p.linef("%s%s: %s", indent, change.Object, change.Fix)
	}
}
