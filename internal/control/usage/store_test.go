package usage

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

var errAway = errors.New("the API server is away")

// configMaps stands in for the API server. The end-to-end tests store a history in the real one.
type configMaps struct {
	corev1client.ConfigMapInterface
	stored map[string]*corev1.ConfigMap
	writes int
	// Writes fail once there have been failAfter, and reads too while away.
	failAfter int
	away      bool
}

func newConfigMaps() *configMaps {
	return &configMaps{stored: map[string]*corev1.ConfigMap{}, failAfter: math.MaxInt}
}

func (c *configMaps) Get(_ context.Context, name string, _ metav1.GetOptions) (*corev1.ConfigMap, error) {
	if c.away {
		return nil, errAway
	} else if c.stored[name] == nil {
		return nil, apierrors.NewNotFound(corev1.Resource("configmaps"), name)
	}
	return c.stored[name], nil
}

func (c *configMaps) put(name string, configMap *corev1.ConfigMap) error {
	if c.writes >= c.failAfter {
		return errAway
	}
	c.writes++
	if c.stored[name] = configMap; configMap == nil {
		delete(c.stored, name)
	}
	return nil
}

func (c *configMaps) Create(_ context.Context, configMap *corev1.ConfigMap, _ metav1.CreateOptions) (*corev1.ConfigMap, error) {
	return configMap, c.put(configMap.Name, configMap)
}

func (c *configMaps) Update(_ context.Context, configMap *corev1.ConfigMap, _ metav1.UpdateOptions) (*corev1.ConfigMap, error) {
	return configMap, c.put(configMap.Name, configMap)
}

func (c *configMaps) Delete(_ context.Context, name string, _ metav1.DeleteOptions) error {
	return c.put(name, nil)
}

func load(t testing.TB, from *configMaps) (*Store, *History) {
	t.Helper()
	store := &Store{ConfigMaps: from}
	history, warnings, err := store.Load(t.Context())
	require.NoError(t, err)
	require.Empty(t, warnings)
	return store, history
}

// busyHistory has every window full, and each container's CPU anywhere from 1m to spread millicores, anew each minute.
func busyHistory(containers int, spread float64) *History {
	random, history := rand.New(rand.NewPCG(1, 2)), NewHistory()
	amounts := make([]int64, 4096)
	for i := range amounts {
		amounts[i] = int64(math.Pow(spread, random.Float64()))
	}
	for i := range containers {
		r := history.record(sizing.Key{Workload: sizing.Workload{Namespace: fmt.Sprint("team-", i%100), Kind: "Deployment", Name: fmt.Sprintf("service-%x", random.Uint64())}, Container: "main"})
		r.Seen = ct.Now.Unix()
		for ago := sizing.CPUWindow + slotLength; ago > 0; ago -= time.Minute {
			r.CPU.addCPU(ct.Now.Add(-ago), time.Minute, amounts[random.IntN(len(amounts))])
		}
		for ago := sizing.MemoryWindow + slotLength; ago > 0; ago -= time.Hour {
			r.Memory.addPeak(ct.Now.Add(-ago), random.Int64N(1<<32))
			r.Memory.cover(ct.Now.Add(-ago), time.Hour)
		}
	}
	return history
}

func heapInUse() uint64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return stats.HeapInuse
}

const (
	manyContainers = 10_000
	heapBudget     = 100 << 20
	widestSpread   = 8000
)

// The benchmark measures the full number. Cost is linear in it, so a twentieth must fit a twentieth.
func TestTheHistoryIsCompact(t *testing.T) {
	const share = 20
	// A higher GOGC, as CI sets for the compiler, leaves spans partly empty by an amount that differs each run.
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	before := heapInUse()
	history := busyHistory(manyContainers/share, widestSpread)
	assert.Less(t, heapInUse()-before, uint64(heapBudget/share))
	packed, err := packAll(history.split(1), MaxShards*maxShardSize/share)
	require.NoError(t, err)
	assert.NotEmpty(t, packed[0])
}

func BenchmarkTenThousandContainers(b *testing.B) {
	for _, spread := range []float64{200, widestSpread} {
		b.Run(fmt.Sprintf("up to %.0fm", spread), func(b *testing.B) {
			before := heapInUse()
			history := busyHistory(manyContainers, spread)
			heap, stored := heapInUse()-before, newConfigMaps()
			store, _ := load(b, stored)
			for b.Loop() {
				require.NoError(b, store.Save(b.Context(), history))
			}
			total, largest := 0, 0
			for _, shard := range stored.stored {
				total, largest = total+len(shard.BinaryData[historyKey]), max(largest, len(shard.BinaryData[historyKey]))
			}
			require.Less(b, heap, uint64(heapBudget))
			b.ReportMetric(float64(heap)/mebibyte, "heap-MiB")
			b.ReportMetric(float64(total)/mebibyte, "stored-MiB")
			b.ReportMetric(float64(largest)/1024, "largest-KiB")
			b.ReportMetric(float64(len(stored.stored)), "ConfigMaps")
		})
	}
}

// padded returns a history whose records do not compress, as a cheap way to fill shards.
func padded(containers int) *History {
	random, history := rand.New(rand.NewPCG(1, 2)), NewHistory()
	for range containers {
		name := make([]byte, 20<<10)
		for i := range name {
			name[i] = byte(random.Uint32()) //nolint:gosec // Any byte will do.
		}
		history.record(sizing.Key{Container: string(name)})
	}
	return history
}

func TestASaveThatIsCutShortLosesNoContainer(t *testing.T) {
	few, many := padded(20), padded(120)
	for name, tc := range map[string]struct {
		from, to *History
		shards   int
	}{"growing": {few, many, 4}, "shrinking": {many, few, 2}} {
		t.Run(name, func(t *testing.T) {
			original := newConfigMaps()
			require.NoError(t, (&Store{ConfigMaps: original}).Save(t.Context(), tc.from))
			for writes := range 5 {
				stored := &configMaps{stored: maps.Clone(original.stored), failAfter: writes}
				store, _ := load(t, stored)
				err := store.Save(t.Context(), tc.to)
				_, history := load(t, stored)
				for key := range few.records {
					require.NotNil(t, history.records[key], "after %d writes", writes)
				}
				if require.Equal(t, writes == 4, err == nil); err == nil {
					assert.Len(t, stored.stored, tc.shards)
					assert.Len(t, history.records, len(tc.to.records))
				}
			}
		})
	}
}

func TestSaveOnlyWritesOneShard(t *testing.T) {
	stored, history := newConfigMaps(), padded(120)
	store := &Store{ConfigMaps: stored}
	require.NoError(t, store.Save(t.Context(), history))
	history.record(webMain).Kill.Level, stored.writes = 7, 0
	require.NoError(t, store.SaveOnly(t.Context(), history, []sizing.Key{webMain}))
	assert.Equal(t, 1, stored.writes)
	_, loaded := load(t, stored)
	assert.EqualValues(t, 7, loaded.records[webMain].Kill.Level)
}

func TestAShardThatIsDamagedOrNewer(t *testing.T) {
	stored := newConfigMaps()
	store := &Store{ConfigMaps: stored}
	require.NoError(t, store.Save(t.Context(), padded(1)))
	shard := stored.stored[ShardName(0)]

	shard.BinaryData[historyKey][5000] ^= 1
	history, warnings, err := store.Load(t.Context())
	require.NoError(t, err)
	assert.Empty(t, history.records)
	require.Len(t, warnings, 1)
	assert.Contains(t, warnings[0], "ebb-usage-0 is damaged")

	shard.Data[versionKey] = "2"
	_, _, err = store.Load(t.Context())
	require.ErrorContains(t, err, "ebb-usage-0 has format 2")
	require.ErrorContains(t, store.Save(t.Context(), history), "ebb-usage-0 has format 2")
	assert.Same(t, shard, stored.stored[ShardName(0)])
}
