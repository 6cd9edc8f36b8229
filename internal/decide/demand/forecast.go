package demand

import (
	"maps"
	"slices"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/simulator"
)

// Sign is what points to more demand, worded to follow "because".
type Sign string

// The signs.
const (
	Swinging  Sign = "its requests have lately been higher"
	Growing   Sign = "its requests keep growing"
	Yesterday Sign = "its requests rose at this hour yesterday"
	ScaleOut  Sign = "a HorizontalPodAutoscaler wants more replicas"
)

// Outlook is where a pool's demand is heading.
type Outlook struct {
	// Rise is how much more CPU and memory its pods are likely to request soon, and Sign is the main cause.
	Rise simulator.Resources
	Sign Sign
	// IsFalling is true if its peak is lower than it was, so that a node may soon be spare.
	IsFalling bool
}

// Forecast is the outlook of every pool. In the zero value, demand stands still.
type Forecast struct {
	Pools map[*decide.Pool]Outlook
	// AveragePod is the unit in which room is counted, so that crumbs count for nothing.
	AveragePod simulator.Resources
}

// Predict returns the view's forecast.
func Predict(v *decide.View) Forecast {
	if !v.Settings.NodeOptimization.AnticipateDemand {
		return Forecast{}
	}
	scaleOuts := scaleOuts(v)
	if len(scaleOuts) == 0 && len(v.Demand.Pools) == 0 {
		return Forecast{}
	}
	now := measure(v)
	pods := max(now.cluster.Pods, 1)
	f := Forecast{
		Pools:      map[*decide.Pool]Outlook{},
		AveragePod: simulator.Resources{MilliCPU: now.cluster.MilliCPU / pods, Memory: now.cluster.Memory / pods, Pods: 1},
	}
	for _, p := range v.Pools {
		r := reader{now: v.Now, window: window(v.Settings)}
		r.lookBack = min(r.window<<min(setbacks(v, p), windowsKept), windowsKept*r.window)
		// Pods that only change pools, as Ebb's own moves make them, are no change in demand.
		trend := r.read(v.Demand.Pools[p.Name], now.pools[p]).within(r.read(v.Demand.Cluster, now.cluster))
		f.Pools[p] = trend.outlook(scaleOuts[p], f)
	}
	return f
}

// IsMoving reports whether any pool's demand is expected to rise, or is falling.
func (f Forecast) IsMoving() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(f.Pools)), func(o Outlook) bool { return o.Sign != "" || o.IsFalling })
}

// PodsIn returns how many average pods it takes to request so much.
func (f Forecast) PodsIn(requests simulator.Resources) int64 {
	podsIn := func(amount, each int64) int64 {
		if each == 0 {
			return 0
		}
		return (amount + each - 1) / each
	}
	return max(podsIn(requests.MilliCPU, f.AveragePod.MilliCPU), podsIn(requests.Memory, f.AveragePod.Memory))
}

// PodsWithin returns how many average pods fit in one node's free room.
func (f Forecast) PodsWithin(free simulator.Resources) int64 {
	pods := free.Pods
	if each := f.AveragePod.MilliCPU; each > 0 {
		pods = min(pods, free.MilliCPU/each)
	}
	if each := f.AveragePod.Memory; each > 0 {
		pods = min(pods, free.Memory/each)
	}
	return max(pods, 0)
}

// setbacks counts the pool's nodes that were lately bought back or put back in service.
func setbacks(v *decide.View, p *decide.Pool) (count int) {
	since := v.Now.Add(-windowsKept * window(v.Settings))
	for _, at := range p.Stored.BuyBacks {
		if at.After(since) {
			count++
		}
	}
	for _, n := range p.Members {
		if v.State.BackOffs[n.Name].Until.After(since) {
			count++
		}
	}
	return count
}

func (t trend) outlook(scaleOut simulator.Resources, f Forecast) Outlook {
	of := func(amount func(movement) int64) simulator.Resources {
		return simulator.Resources{MilliCPU: amount(t.cpu), Memory: amount(t.memory) * mebibyte}
	}
	lately := Swinging
	if f.PodsIn(of(func(m movement) int64 { return m.growth })) > f.PodsIn(of(func(m movement) int64 { return m.swing })) {
		lately = Growing
	}
	// The signs may all be of the same rise, so they do not add up.
	var o Outlook
	for _, other := range []Outlook{
		{Sign: lately, Rise: of(func(m movement) int64 { return m.swing + m.growth })},
		{Sign: Yesterday, Rise: of(func(m movement) int64 { return m.yesterday })},
		{Sign: ScaleOut, Rise: scaleOut},
	} {
		if f.PodsIn(other.Rise) > f.PodsIn(o.Rise) {
			o = other
		}
	}
	o.IsFalling = t.isFalling() && (o.Sign == "" || o.Sign == Swinging)
	return o
}
