package render

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

type overrideList struct {
	metav1.TypeMeta `json:",inline"`

	Overrides []state.Override `json:"overrides"`
}

// Overrides writes the stored values that win over the settings file.
func (p Printer) Overrides(overrides []state.Override) error {
	list := overrideList{metav1.TypeMeta{APIVersion: settings.APIVersion, Kind: "OverrideList"}, append([]state.Override{}, overrides...)}
	return show(p, list, func(page *page, list overrideList) {
		if len(list.Overrides) == 0 {
			page.linef("Nothing overrides the settings file.")
		}
		page.overrides(list.Overrides)
	})
}

func (p *page) overrides(overrides []state.Override) {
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
