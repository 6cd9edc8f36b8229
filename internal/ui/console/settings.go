package console

import (
	"slices"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/settings"
)

type settingList struct {
	Groups []settingGroup
	// Others are the overrides that have no control on this page.
	Others    []control
	IsStopped bool
	Problems  []string
	Lock      string
	// File is that of --config. Only a dump's values come from it.
	File string
}

type settingGroup struct {
	Title    string
	Settings []setting
}

type setting struct {
	control
	About      string
	IsDuration bool
	// Caveat says why the setting does not do what it seems to.
	Caveat string
}

func (v *visit) settings() (settingList, error) {
	if v.controlsErr != nil {
		return settingList{}, v.controlsErr
	}
	c := v.controls
	rest := slices.Clone(c.Overrides)
	row := func(key settings.Key, label, about string) setting {
		rest = slices.DeleteFunc(rest, func(o ebbv1.Override) bool { return o.Key == key })
		return setting{
			control: control{ID: string(key), Action: "override", Key: string(key), Label: label, Value: c.inForce.Value(key), IsLocked: v.isDump(), Override: c.override(key)},
			About:   about, IsDuration: key == settings.WaitBeforeRemoving, Caveat: c.caveat(key),
		}
	}
	l := settingList{IsStopped: c.isStopped(), Problems: withoutLoss(c.Problems, c.lost), Lock: v.lockNote(), File: v.config.SettingsFile}
	l.Groups = []settingGroup{
		{"Removing nodes", []setting{
			row(settings.NodeOptimizationEnabled, "Node optimization", "Empties every node whose pods fit elsewhere, and hands it to the autoscaler."),
			row(settings.EvictorEnabled, "Evictor", english.Sprintf("Empties only nodes under %.0f%% requested, and leaves their removal to the autoscaler's own rules. Node optimization, while it is on, takes those nodes first.", 100*c.inForce.Evictor.Threshold)),
			row(settings.EvictorDryRun, "Evictor dry run", "The Evictor only logs the nodes that it would empty."),
			row(settings.WaitBeforeRemoving, "Wait before removing empty nodes", "How long until the autoscaler gets an emptied node, such as `90s` or `10m`."),
		}},
		{"Sizing pods", []setting{
			row(settings.AutomaticallyOptimize, "Automatically optimize", "Gives pods the requests on the Sizes page: new ones through Ebb's webhook, and running ones in place or, "+
				"where a raise cannot be made so and `sizing.allowRestarts` is on, by a restart. Only resizing in place needs the chart's `rbac.allowSizing`. "+
				"Without it, Ebb still sizes new pods, and still restarts those that could never be raised in place."),
		}},
	}
	for _, o := range rest {
		l.Others = append(l.Others, control{Label: string(o.Key), Value: o.Value, IsLocked: v.isDump(), Override: &o})
	}
	return l, nil
}

func (c *controls) caveat(key settings.Key) string {
	s := c.inForce
	acts := key != settings.WaitBeforeRemoving && key != settings.EvictorDryRun && s.Value(key) == "true"
	switch {
	case acts && c.DryRun:
		return "This changes nothing while " + c.dryRunCause() + "."
	case key == settings.EvictorDryRun && s.Evictor.DryRun && !s.Evictor.Enabled:
		return "This has no effect while the Evictor is off."
	case key == settings.EvictorDryRun && s.Evictor.DryRun && s.NodeOptimization.Enabled && !c.DryRun:
		return "This does not stop Node optimization, which still evicts pods."
	case key == settings.AutomaticallyOptimize && c.Running && !c.DryRun && !c.isStopped():
		return c.webhookCaveat()
	}
	return ""
}

// webhookCaveat also serves an operator who is about to switch sizing on.
func (c *controls) webhookCaveat() string {
	p := c.published
	if p.Sizing.Webhook != nil || p.Steering.Works {
		return ""
	}
	caveat := "Ebb's webhook is not known to work. Without it, each new pod starts at its template's size, and no running pod is cut."
	if c.inForce.Steering && p.Steering.Obstacle != "" {
		caveat += " The sidecar says: " + p.Steering.Obstacle + "."
	}
	return caveat
}
