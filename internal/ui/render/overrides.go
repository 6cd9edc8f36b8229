package render

import (
	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
)

// Overrides writes the stored values that win over the settings file.
func (p Printer) Overrides(overrides []ebbv1.Override) error {
	list := ebbv1.OverrideList{TypeMeta: ebbv1.TypeMeta("OverrideList"), Overrides: append([]ebbv1.Override{}, overrides...)}
	return show(p, list, func(page *page, list ebbv1.OverrideList) {
		if len(list.Overrides) == 0 {
			page.linef("Nothing overrides the settings file.")
		}
		page.overrides(list.Overrides)
	})
}

func (p *page) overrides(overrides []ebbv1.Override) {
	if len(overrides) == 0 {
		return
	}
	rows := make([][]cell, len(overrides))
	for i, o := range overrides {
		rows[i] = cells(string(o.Key), o.Value, orDash(o.File))
	}
	p.gap()
	p.table([]string{"OVERRIDE", "VALUE", "THE FILE SAYS"}, rows)
}
