package console

import (
	"net/url"
	"slices"

	"github.com/ebb-autoscaler/ebb/internal/decide/constraints"
	"github.com/ebb-autoscaler/ebb/internal/ui/render"
)

type constraintList struct {
	listing[constraints.Finding]
	Headroom string
	// Codes sum up a list in which one of them may fill many pages.
	Codes []tab
}

func (v *visit) constraints() (constraintList, error) {
	s, err := shown(v, v.plan())
	if err != nil {
		return constraintList{}, err
	}
	words := func(f constraints.Finding) []string { return []string{string(f.Code), f.Object} }
	var divisions []division[constraints.Finding]
	for _, severity := range []constraints.Severity{constraints.Blocking, constraints.Warning, constraints.Info} {
		word := string(severity)
		divisions = append(divisions, division[constraints.Finding]{word, capital(word), word, func(f constraints.Finding) bool { return f.Severity == severity }})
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
