package console

import (
	"net/url"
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
}

func (v *visit) constraints() (constraintList, error) {
	s, err := shown(v, v.plan())
	if err != nil {
		return constraintList{}, err
	}
	words := func(f ebbv1.Finding) []string { return []string{string(f.Code), f.Object.String()} }
	var divisions []division[ebbv1.Finding]
	for _, severity := range constraints.Severities {
		word := string(severity)
		divisions = append(divisions, division[ebbv1.Finding]{word, capital(word), word, func(f ebbv1.Finding) bool { return f.Severity == severity }})
	}
	findings := s.constraints.Findings
	l := constraintList{listing: list(v, findings, words, divisions...), Headroom: render.DescribeHeadroom(s.constraints.Headroom)}
	for _, f := range findings {
		code := string(f.Code)
		i := slices.IndexFunc(l.Codes, func(t tab) bool { return t.Label == code })
		if i < 0 {
			i, l.Codes = len(l.Codes), append(l.Codes, tab{Label: code, Link: v.at.link(url.Values{"search": {code}}), IsCurrent: l.Search == code})
		}
		l.Codes[i].Count++
	}
	return l, nil
}
