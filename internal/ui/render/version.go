package render

import "github.com/ebb-autoscaler/ebb/internal/version"

// Version writes the description of a build.
func (p Printer) Version(info version.Info) error { return show(p, info, (*page).version) }

func (p *page) version(info version.Info) {
	p.linef("Version:    %s", info.Version)
	p.linef("Commit:     %s", orDash(info.Commit))
	p.linef("Scheduler:  %s", orDash(info.Scheduler))
	p.linef("Go:         %s", info.Go)
	p.linef("Platform:   %s", info.Platform)
}
