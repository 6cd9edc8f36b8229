package demand_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	autoscalingv2 "k8s.io/api/autoscaling/v2"

	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/demand"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// timeline plays a Deployment of 1-CPU pods through time, as the leader would record it.
type timeline struct {
	t        *testing.T
	settings *settings.Settings
	state    state.State
	history  state.DemandHistory
	now      time.Time
	// general and other are the replicas in those pools, and pending those with no node.
	general, other, pending int
	desired                 int32
}

func newTimeline(t *testing.T) *timeline {
	l := &timeline{t: t, settings: settings.Default(), now: ct.Now}
	return l
}

func (l *timeline) view() *decide.View {
	b := &ct.Builder{}
	b.Node("n1")
	b.Node("n2").Labels[cluster.PoolLabel] = "other"
	b.DaemonPod("1", "n1")
	nodes := make([]string, l.general+l.other+l.pending)
	for i := range l.general + l.other {
		if nodes[i] = "n1"; i >= l.general {
			nodes[i] = "n2"
		}
	}
	b.App("web", "1", nodes...)
	b.HPAs = append(b.HPAs, &autoscalingv2.HorizontalPodAutoscaler{
		ObjectMeta: ct.Meta("default", "web"),
		Spec:       autoscalingv2.HorizontalPodAutoscalerSpec{ScaleTargetRef: autoscalingv2.CrossVersionObjectReference{APIVersion: "apps/v1", Kind: "Deployment", Name: "web"}},
		Status:     autoscalingv2.HorizontalPodAutoscalerStatus{CurrentReplicas: 4, DesiredReplicas: l.desired},
	})
	in, err := decide.InputFrom(b.Cluster(), cluster.DefaultNamespace, l.settings, l.now)
	require.NoError(l.t, err)
	in.State, in.Demand = &l.state, l.history
	return decide.NewView(in)
}

// run has pool general keep each of the replica counts for so long.
func (l *timeline) run(each time.Duration, replicas ...int) {
	for _, l.general = range replicas {
		for range 10 {
			l.history, l.now = demand.Record(l.view()), l.now.Add(each/10)
		}
	}
}

type outlook struct {
	cpus    int64
	sign    demand.Sign
	falling bool
}

func (l *timeline) outlook() outlook {
	v := l.view()
	o := demand.Predict(v).Pools[v.Pool("general")]
	return outlook{o.Rise.MilliCPU / 1000, o.Sign, o.IsFalling}
}

func TestOutlook(t *testing.T) {
	const hour, minute = time.Hour, time.Minute
	for name, test := range map[string]struct {
		play func(*timeline)
		want outlook
	}{
		"no history":              {func(l *timeline) { l.general = 4 }, outlook{}},
		"still":                   {func(l *timeline) { l.run(30*hour, 4) }, outlook{}},
		"just fallen":             {func(l *timeline) { l.run(3*hour, 9); l.run(10*minute, 4) }, outlook{}},
		"falling":                 {func(l *timeline) { l.run(hour, 9, 7, 5) }, outlook{falling: true}},
		"one step up":             {func(l *timeline) { l.run(3*hour, 4); l.run(hour, 9) }, outlook{}},
		"growing":                 {func(l *timeline) { l.run(50*minute, 2, 2, 4, 7); l.general = 9 }, outlook{cpus: 2, sign: demand.Growing}},
		"swinging":                {func(l *timeline) { l.run(15*minute, 4, 7, 4) }, outlook{cpus: 3, sign: demand.Swinging}},
		"swinging fast":           {func(l *timeline) { l.run(minute, 4, 7, 4, 7, 4) }, outlook{cpus: 3, sign: demand.Swinging}},
		"at the peak":             {func(l *timeline) { l.run(15*minute, 7, 4, 7) }, outlook{}},
		"an old peak":             {func(l *timeline) { l.run(20*minute, 4, 7, 4, 4, 4, 4) }, outlook{falling: true}},
		"yesterday":               {func(l *timeline) { l.run(hour, 4, 9); l.run(22*hour+30*minute, 4) }, outlook{cpus: 5, sign: demand.Yesterday}},
		"later yesterday":         {func(l *timeline) { l.run(hour, 4, 9); l.run(20*hour, 4) }, outlook{}},
		"an HPA":                  {func(l *timeline) { l.general, l.desired = 4, 7 }, outlook{cpus: 3, sign: demand.ScaleOut}},
		"an HPA whose pods exist": {func(l *timeline) { l.general, l.pending, l.desired = 4, 3, 7 }, outlook{}},
		"pods that were pending": {func(l *timeline) {
			l.run(15*minute, 4)
			l.pending = 2
			l.run(15*minute, 4)
			l.pending = 0
		}, outlook{cpus: 2, sign: demand.Swinging}},
		"pods that change pools": {func(l *timeline) {
			for _, l.other = range []int{4, 1, 4} {
				l.run(15*minute, 8-l.other)
			}
		}, outlook{}},
		"an old peak, after a buy-back": {func(l *timeline) {
			l.run(20*minute, 4, 7, 4, 4, 4, 4)
			l.state.EditPool("general", func(p *state.Pool) { p.BuyBacks = []time.Time{l.now.Add(-2 * hour)} })
		}, outlook{cpus: 3, sign: demand.Swinging, falling: true}},
		"an old peak, after an undone drain": {func(l *timeline) {
			l.run(20*minute, 4, 7, 4, 4, 4, 4)
			l.state.BackOffFrom("n1", state.BackOff{}, minute, l.now.Add(-2*hour))
		}, outlook{cpus: 3, sign: demand.Swinging, falling: true}},
		"short timers": {func(l *timeline) {
			l.settings.NodeOptimization.WaitBeforeRemoving.Duration = 5 * time.Second
			l.settings.AutoscalerProfile.ScaleDownUnneededTime, l.settings.AutoscalerProfile.ScaleDownDelayAfterAdd = 10*time.Second, 10*time.Second
			l.run(20*time.Second, 4, 7, 4, 4, 4, 4)
		}, outlook{falling: true}},
		"switched off": {func(l *timeline) {
			l.run(15*minute, 4, 7, 4)
			l.settings.NodeOptimization.AnticipateDemand = false
		}, outlook{}},
	} {
		t.Run(name, func(t *testing.T) {
			l := newTimeline(t)
			test.play(l)
			assert.Equal(t, test.want, l.outlook())
		})
	}
}

func TestTheHistoryIsBounded(t *testing.T) {
	l := newTimeline(t)
	for i := range 400 {
		l.run(10*time.Minute, 1+i%7)
	}
	assert.InDelta(t, 24, len(l.history.Cluster.Recent), 4)
	assert.InDelta(t, 24, len(l.history.Cluster.Hourly), 2)
}

func TestStillDemandLeavesTheHistoryAsItIs(t *testing.T) {
	l := newTimeline(t)
	l.run(time.Minute, 4)
	first := l.history
	l.run(48*time.Hour, 4)
	assert.Equal(t, first, l.history)
	assert.False(t, demand.HasFallen(l.view()))

	l.run(time.Hour, 3)
	assert.True(t, demand.HasFallen(l.view()))
	l.run(4*time.Hour, 3)
	assert.False(t, demand.HasFallen(l.view()))
}

func TestAPodThatIsMovingIsNoFall(t *testing.T) {
	l := newTimeline(t)
	l.run(time.Hour, 4)
	l.general = 3
	v := l.view()
	v.InFlight.Moves = []marks.Move{{}}
	assert.Equal(t, l.history, demand.Record(v))
}
