package savings_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/savings"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// books keeps the account of a cluster whose nodes cost 2 in pool general, and 1 in pool cheap. It opens at noon.
type books struct {
	ct.Builder
	t       *testing.T
	now     time.Time
	state   state.State
	account state.Savings
}

func newBooks(t *testing.T) *books {
	b := &books{t: t, now: ct.Now}
	for _, name := range []string{"a", "b", "c"} {
		b.Node(name)
	}
	return b
}

// update goes through the stored form, as after a restart.
func (b *books) update() {
	s := settings.Default()
	s.Pools = []settings.Pool{{Name: "general", HourlyPrice: 2}, {Name: "cheap", HourlyPrice: 1}}
	in, err := decide.InputFrom(b.Cluster(), cluster.DefaultNamespace, s, b.now)
	require.NoError(b.t, err)
	in.State = &b.state
	if v := decide.NewView(in); savings.IsBehind(&b.account, v) {
		savings.Update(&b.account, v)
		require.False(b.t, savings.IsBehind(&b.account, v))
	}
	stored, err := json.Marshal(b.account)
	require.NoError(b.t, err)
	b.account = state.Savings{}
	require.NoError(b.t, json.Unmarshal(stored, &b.account))
}

func (b *books) wait(d time.Duration) { b.now = b.now.Add(d) }

func (b *books) claim(name string, step ebbv1.DrainStep) {
	node := b.Cluster().Node(name)
	marks.Claim{Namespace: cluster.DefaultNamespace, By: ebbv1.NodeOptimization, Pool: "general"}.Take(node, b.now)
	claim, err := marks.ClaimOf(node)
	require.NoError(b.t, err)
	claim.Enter(node, step, b.now)
	b.update()
}

func (b *books) delete(name string) {
	b.Nodes = slices.DeleteFunc(b.Nodes, func(n *corev1.Node) bool { return n.Name == name })
	b.update()
}

func (b *books) remove(name string) {
	b.claim(name, ebbv1.Waiting)
	b.delete(name)
}

func (b *books) join(name, pool string) {
	node := b.Node(name)
	node.CreationTimestamp, node.Labels[cluster.PoolLabel] = metav1.NewTime(b.now), pool
	b.update()
}

func (b *books) report() ebbv1.SavingsReport { return savings.Report(&b.account, time.Time{}, b.now) }

func TestWhatTenHoursSave(t *testing.T) {
	for name, c := range map[string]struct {
		then func(*books)
		want ebbv1.Saved
	}{
		"nothing else":                 {func(*books) {}, ebbv1.Saved{NodeHours: 10, Amount: 20}},
		"bought back":                  {func(b *books) { b.wait(time.Hour); b.join("d", "general") }, ebbv1.Saved{NodeHours: 1, Amount: 2}},
		"bought back and removed anew": {func(b *books) { b.join("d", "general"); b.wait(time.Hour); b.remove("d") }, ebbv1.Saved{NodeHours: 9, Amount: 18}},
		"growth is no loss":            {func(b *books) { b.join("d", "general"); b.join("e", "general") }, ebbv1.Saved{}},
		"bought back in another pool":  {func(b *books) { b.join("d", "cheap") }, ebbv1.Saved{Amount: 10}},
		"another pool grows later":     {func(b *books) { b.wait(time.Hour); b.join("d", "cheap") }, ebbv1.Saved{NodeHours: 10, Amount: 20}},
		"the autoscaler removes one":   {func(b *books) { b.delete("b") }, ebbv1.Saved{NodeHours: 10, Amount: 20}},
		"one is lost in mid-drain":     {func(b *books) { b.claim("b", ebbv1.Draining); b.delete("b") }, ebbv1.Saved{NodeHours: 10, Amount: 20}},
		"bought back while no Ebb ran": {func(b *books) {
			b.claim("b", ebbv1.Waiting)
			b.Nodes = b.Nodes[1:]
			b.Node("e").CreationTimestamp = metav1.NewTime(b.now)
			b.join("d", "general")
		}, ebbv1.Saved{}},
		"a machine that is withdrawn": {func(b *books) {
			b.state.NoteLaunched("d", b.now)
			b.state.Replacement = &state.Replacement{Phase: ebbv1.Withdrawing, Launches: []state.Launch{{Node: "d"}}}
			b.join("d", "cheap")
			b.state.Replacement = nil
			b.update()
			b.wait(time.Hour)
			b.delete("d")
		}, ebbv1.Saved{NodeHours: 9, Amount: 19}},
		"a replacement": {func(b *books) {
			b.wait(4 * time.Hour)
			b.state.NoteLaunched("d", b.now)
			b.join("d", "cheap")
			b.wait(time.Hour)
			b.remove("b")
		}, ebbv1.Saved{NodeHours: 9, Amount: 24}},
	} {
		b := newBooks(t)
		b.remove("a")
		c.then(b)
		b.now = ct.Now.Add(10 * time.Hour)
		assert.Equal(t, c.want, b.report().Saved, name)
	}
}

func TestAReportIsByDayAndCanStartLater(t *testing.T) {
	b := newBooks(t)
	b.remove("a")
	b.wait(40 * time.Hour)
	var days []string
	for _, day := range b.report().Days {
		days = append(days, fmt.Sprint(day.Day, " ", day.Pools["general"].Amount))
	}
	assert.Equal(t, []string{"2026-03-02 24", "2026-03-03 48", "2026-03-04 8"}, days)
	assert.InDelta(t, 56, savings.Report(&b.account, b.now.Add(-24*time.Hour), b.now).Amount, 0)
}

func TestYearsTakeBoundedSpaceAndKeepTheirTotal(t *testing.T) {
	b := newBooks(t)
	b.remove("a")
	b.wait(1000 * 24 * time.Hour)
	b.remove("b")
	assert.Len(t, b.account.Days, 400)
	assert.Equal(t, b.report().Days[0].Day, b.report().Since.Format(time.DateOnly))
	assert.Equal(t, ebbv1.Saved{NodeHours: 24000, Amount: 48000}, savings.Total(&b.account, b.now))
}
