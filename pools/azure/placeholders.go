package azure

import (
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/rand"

	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

// placeholderLifetime is ample: the autoscaler deletes a failed launch in its next loop.
const placeholderLifetime = 15 * time.Minute

// launchFailures stands in for the machines that a failed growth never made.
type launchFailures struct {
	// uncounted waits for the next listing to show how many machines are missing.
	uncounted    []failedGrowth
	placeholders []machine
	expires      time.Time
}

type failedGrowth struct {
	delta, wanted int
	cause         errorDetail
}

func (f *launchFailures) note(growth failedGrowth) { f.uncounted = append(f.uncounted, growth) }

func (f *launchFailures) placeholdersFor(g *group, now time.Time) []machine {
	if !now.Before(f.expires) {
		f.placeholders = nil
	}
	if len(g.sets) == 0 {
		return nil
	}
	for _, growth := range f.uncounted {
		for range min(growth.delta, growth.wanted-g.staying()-len(f.placeholders)) {
			id := providerID(g.sets[0].id + "/virtualMachines/unlaunched-" + rand.String(10))
			f.placeholders = append(f.placeholders, machine{placeholder: true, Instance: kit.Placeholder(id, growth.cause.launchError())})
		}
		f.expires = now.Add(placeholderLifetime)
	}
	f.uncounted = nil
	return f.placeholders
}

func (f *launchFailures) drop(dropped []machine) {
	f.placeholders = slices.DeleteFunc(f.placeholders, func(kept machine) bool {
		return slices.ContainsFunc(dropped, func(m machine) bool { return m.ID == kept.ID })
	})
}
