package storm

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/ebb-autoscaler/ebb/e2e/promises"
	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

// sidecar is an Ebb whose API calls pass a proxy, and which is probed while it runs.
type sidecar struct {
	*rig.Ebb
	proxy   *rig.Proxy
	watcher *promises.Watcher
	// stopProbe is nil while nothing probes it.
	stopProbe func() error
}

func (s *stage) startSidecar(ctx context.Context, user rig.User, webhookAddress string) (*sidecar, error) {
	proxy, err := s.rig.StartProxy(ctx, user)
	if err != nil {
		return nil, err
	}
	ebb, err := s.rig.StartEbb(ctx, rig.EbbOptions{
		User:     user,
		Settings: s.settings,
		Flags:    append(rig.WebhookFlags(webhookAddress, s.webhookService), proxy.Flag(), "--lease-duration="+s.leaseDuration.String()),
	})
	if err != nil {
		return nil, err
	}
	started := &sidecar{Ebb: ebb, proxy: proxy, watcher: s.watcher}
	s.closers = append(s.closers, started.stopProbing)
	return started, started.startProbing(ctx)
}

func (e *sidecar) startProbing(ctx context.Context) (err error) {
	e.stopProbe, err = e.watcher.Probe(ctx, e.Name, e.Address)
	return err
}

func (e *sidecar) stopProbing() error {
	stop := e.stopProbe
	if e.stopProbe = nil; stop == nil {
		return nil
	}
	return stop()
}

func (e *sidecar) kill() error { return errors.Join(e.stopProbing(), e.Kill()) }

func (e *sidecar) revive(ctx context.Context) error {
	return errors.Join(e.Start(), e.startProbing(ctx))
}

// Footprint is what a process takes up.
type Footprint struct {
	Goroutines, HeapBytes, ResidentBytes float64
}

func (e *sidecar) footprint(ctx context.Context) (Footprint, error) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+e.MetricsAddress+"/metrics", nil)
	if err != nil {
		return Footprint{}, err
	}
	request.Close = true // An idle connection would count among the goroutines.
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return Footprint{}, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(response.Body)
	if err := errors.Join(err, response.Body.Close()); err != nil {
		return Footprint{}, fmt.Errorf("reading %s's metrics: %w", e.Name, err)
	}
	var f Footprint
	for name, figure := range map[string]*float64{
		"go_goroutines":                 &f.Goroutines,
		"go_memstats_heap_inuse_bytes":  &f.HeapBytes,
		"process_resident_memory_bytes": &f.ResidentBytes,
	} {
		samples := families[name].GetMetric()
		if len(samples) == 0 {
			return Footprint{}, fmt.Errorf("%s has no metric %s", e.Name, name)
		}
		*figure = samples[0].GetGauge().GetValue()
	}
	return f, nil
}
