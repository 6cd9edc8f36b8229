package machines_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/machines"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func advise(t *testing.T, b *ct.Builder, options machines.Options, pools ...settings.Pool) (*ebbv1.MachineAdvice, error) {
	t.Helper()
	s := settings.Default()
	s.NodeOptimization.RolloutRoom, s.Pools = false, pools
	in, err := decide.InputFrom(b.Cluster(), cluster.DefaultNamespace, s, ct.Now)
	require.NoError(t, err)
	return machines.Advise(in, options)
}

func onlyPool(t *testing.T, b *ct.Builder, options machines.Options) ebbv1.PoolMachines {
	t.Helper()
	advice, err := advise(t, b, options)
	require.NoError(t, err)
	require.Len(t, advice.Pools, 1)
	return advice.Pools[0]
}

func TestTheAnswerIsComparedWithTodayAndWithRemovalAlone(t *testing.T) {
	var b ct.Builder
	b.Misshapen(4)
	b.Pods = b.Pods[:3]

	pool := onlyPool(t, &b, machines.Options{Types: []string{" C6i.xlarge"}})

	assert.InDelta(t, 4*0.252, pool.Today.HourlyPrice, 1e-9)
	assert.InDelta(t, 3*0.252, pool.RemovalAlone.HourlyPrice, 1e-9)
	require.Len(t, pool.Answers, 1)
	assert.Equal(t, map[string]int{"r6i.xlarge": 1, "c6i.xlarge": 2}, pool.Answers[0].Machines)
	require.Len(t, pool.Answers[0].Create, 1)
	group := pool.Answers[0].Create[0]
	assert.Equal(t, "eksctl create nodegroup --config-file general-c6i-xlarge-1a.yaml", group.Command)
	assert.Contains(t, group.Manifest, "- us-east-1a\n")
	assert.Equal(t, "3920m", group.Node.Allocatable.Cpu().String())
}

func TestByDefaultNoTypeIsOlderBurstableSpotOrOfAnotherArchitecture(t *testing.T) {
	var b ct.Builder
	b.Misshapen(9)
	pool := onlyPool(t, &b, machines.Options{})
	require.Len(t, pool.Answers, 1)
	assert.Less(t, pool.Answers[0].HourlyPrice, 0.75*pool.Today.HourlyPrice)
	for name := range pool.Answers[0].Machines {
		assert.Regexp(t, `^[cmr][6-9][ai]\.`, name)
	}
}

func TestSpotAndArmNameThePodsThatCannotFollow(t *testing.T) {
	var b ct.Builder
	apps := b.Misshapen(4)
	apps[0].With(ct.Selects(corev1.LabelArchStable, "amd64"))
	apps[1].With(ct.Selects(cluster.CapacityTypeLabel, cluster.OnDemandCapacity))
	b.NodePool("r6i.xlarge")

	answers := onlyPool(t, &b, machines.Options{Spot: true, Architecture: "arm64"}).Answers

	require.Len(t, answers, 3)
	const selects = "selects other nodes, or does not tolerate their taints"
	assert.Equal(t, []ebbv1.LeftBehind{{Pod: "default/app1-0", Cause: selects}}, answers[1].CannotFollow)
	assert.Contains(t, answers[2].CannotFollow, ebbv1.LeftBehind{Pod: "default/app0-0", Cause: selects})
	assert.True(t, answers[1].IsEstimate)
	require.Len(t, answers[1].Create, 1)
	assert.Regexp(t, `(?s)kind: NodePool.*WhenEmpty.*- spot\n`, answers[1].Create[0].Manifest)
}

func TestOtherTypesArePricedInThePoolsOwnCurrency(t *testing.T) {
	var b ct.Builder
	b.Misshapen(3)
	advice, err := advise(t, &b, machines.Options{Types: []string{"c6i.xlarge"}}, settings.Pool{Name: "general", HourlyPrice: 25.2})
	require.NoError(t, err)
	assert.InDelta(t, 25.2+2*17, advice.Total.Answers[0].HourlyPrice, 1e-3)
}

func TestAMisspeltNameIsAnError(t *testing.T) {
	var b ct.Builder
	b.Misshapen(2)
	_, err := advise(t, &b, machines.Options{Families: []string{"m6x"}})
	require.ErrorContains(t, err, `the family "m6x"`)
	_, err = advise(t, &b, machines.Options{Types: []string{"m6i.xlarg"}})
	require.ErrorContains(t, err, `the type "m6i.xlarg"`)
}
