package console

import (
	"slices"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/constraints"
	"github.com/ebb-autoscaler/ebb/internal/ui/render"
)

type constraintList struct {
	listing[ebbv1.Finding]
	Headroom string
	// Codes sum up a list in which one of them may fill many pages.
	Codes []tab
	// None takes the place of a list without findings.
	None *message
}

func (v *visit) constraints() (constraintList, error) {
	s, err := shown(v, v.plan())
	if err != nil {
		return constraintList{}, err
	}
	v.frame.ListsGaps = true
	l := constraintList{Headroom: render.DescribeHeadroom(s.constraints.Headroom)}
	findings := s.constraints.Findings
	if len(findings) == 0 {
		l.None = new(s.noConstraints())
		return l, nil
	}
	var divisions []division[ebbv1.Finding]
	for _, severity := range constraints.Severities {
		word := string(severity)
		divisions = append(divisions, division[ebbv1.Finding]{word, capital(word), word, func(f ebbv1.Finding) bool { return f.Severity == severity }})
	}
	code := ebbv1.FindingCode(v.query.Get("code"))
	l.listing = list(v, where(findings, func(f ebbv1.Finding) bool { return code == "" || f.Code == code }), wordsOfFinding, divisions...)
	inTab, _ := divide(v, "show", findings, divisions...)
	l.Codes = v.chips(findings, where(inTab, func(f ebbv1.Finding) bool { return mentions(l.Search, wordsOfFinding(f)...) }))
	return l, nil
}

func wordsOfFinding(f ebbv1.Finding) []string { return []string{string(f.Code), f.Object.String()} }

// chips has one for each code of all the findings, which counts the selected ones. The current chip lifts its own choice.
func (v *visit) chips(all, selected []ebbv1.Finding) []tab {
	counts := map[ebbv1.FindingCode]int{}
	for _, f := range selected {
		counts[f.Code]++
	}
	var chips []tab
	for _, f := range all {
		code := string(f.Code)
		if slices.ContainsFunc(chips, func(t tab) bool { return t.Label == code }) {
			continue
		}
		chip := tab{Label: code, Link: v.choosing("code", code), Count: counts[f.Code], IsCurrent: v.query.Get("code") == code}
		if chip.IsCurrent {
			chip.Link = v.choosing("code", "")
		}
		chips = append(chips, chip)
	}
	return chips
}

// noConstraints claims no more than was looked at.
func (s *survey) noConstraints() message {
	switch {
	case len(s.input.Cluster.Pods) == 0:
		return message{Title: "There are no pods to check", Detail: "Constraints are found in the pods that workloads run, and none was read.", Tone: caution}
	case len(s.warnings) > 0:
		return message{Title: "None in what could be read", Detail: "What the warnings above name may hide some.", Tone: caution}
	}
	return message{Title: "No constraints found", Detail: "No workload or pool is set up in a way that is known to get in the way.", Tone: neutral}
}
