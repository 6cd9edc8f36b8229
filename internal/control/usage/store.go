package usage

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
)

// The format of a shard's ConfigMap.
const (
	formatVersion = 1
	versionKey    = "version"
	historyKey    = "history.gob.gz"
)

// ShardName names one of the [MaxShards] ConfigMaps that can hold the history.
func ShardName(index int) string { return "ebb-usage-" + strconv.Itoa(index) }

// Store keeps a History in ConfigMaps.
type Store struct {
	ConfigMaps corev1client.ConfigMapInterface
	// count is the number of shards that may exist, and settled is true if every container is in its own.
	count   int
	settled bool
}

// Load reads the history. A damaged shard is left out with a warning: that
// only makes the history thinner, and a thin history undoes no raise.
func (s *Store) Load(ctx context.Context) (_ *History, warnings []string, _ error) {
	history, count := NewHistory(), 0
	for index := range MaxShards {
		configMap, err := s.get(ctx, index)
		if err != nil {
			return nil, nil, fmt.Errorf("reading the stored usage: %w", err)
		} else if configMap == nil {
			continue
		}
		count = 1 << bits.Len(uint(index))
		records, err := unpack(configMap.BinaryData[historyKey])
		if err != nil {
			warnings = append(warnings, fmt.Sprintf("the usage in ConfigMap %s is damaged and left out: %v", configMap.Name, err))
		}
		for _, r := range records {
			// A save that was cut short leaves some containers in two shards.
			if held := history.records[r.Key]; held == nil || held.Seen < r.Seen {
				history.records[r.Key] = r
			}
		}
	}
	s.count, s.settled = count, false
	return history, warnings, nil
}

// get returns nil for a shard that does not exist, and an error for one that a newer Ebb wrote.
func (s *Store) get(ctx context.Context, index int) (*corev1.ConfigMap, error) {
	configMap, err := s.ConfigMaps.Get(ctx, ShardName(index), metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if version, err := strconv.Atoi(configMap.Data[versionKey]); err == nil && version > formatVersion {
		return nil, fmt.Errorf("ConfigMap %s has format %d, and this Ebb reads up to %d: upgrade it", configMap.Name, version, formatVersion)
	}
	return configMap, nil
}

// Save writes the whole history, which must have come from Load. A container
// reaches its new shard before it leaves its old one, so a kill loses none.
func (s *Store) Save(ctx context.Context, history *History) error {
	packed, err := history.pack(s.count)
	if err != nil {
		return fmt.Errorf("storing the usage: %w", err)
	}
	order := slices.All(packed)
	if len(packed) >= s.count {
		order = slices.Backward(packed)
	}
	s.count, s.settled = max(s.count, len(packed)), false
	for index, data := range order {
		if err := s.write(ctx, index, data); err != nil {
			return err
		}
	}
	for index := len(packed); index < s.count; index++ {
		if err := s.ConfigMaps.Delete(ctx, ShardName(index), metav1.DeleteOptions{}); err != nil && !apierrors.IsNotFound(err) {
			return fmt.Errorf("storing the usage: %w", err)
		}
	}
	s.count, s.settled = len(packed), true
	return nil
}

// SaveOnly writes no more than it takes to store the given containers.
func (s *Store) SaveOnly(ctx context.Context, history *History, keys []sizing.Key) error {
	if !s.settled {
		return s.Save(ctx, history)
	}
	for index, records := range history.split(s.count) {
		if !slices.ContainsFunc(keys, func(key sizing.Key) bool { return shardOf(key, s.count) == index }) {
			continue
		}
		packed, err := packAll([][]*record{records}, maxShardSize)
		if errors.Is(err, errTooLarge) {
			return s.Save(ctx, history)
		} else if err != nil {
			return err
		}
		if err := s.write(ctx, index, packed[0]); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) write(ctx context.Context, index int, data []byte) error {
	shard := &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: ShardName(index)},
		Data:       map[string]string{versionKey: strconv.Itoa(formatVersion)},
		BinaryData: map[string][]byte{historyKey: data},
	}
	stored, err := s.get(ctx, index)
	switch {
	case err != nil:
	case stored == nil:
		_, err = s.ConfigMaps.Create(ctx, shard, metav1.CreateOptions{})
	default:
		shard.ObjectMeta = stored.ObjectMeta
		_, err = s.ConfigMaps.Update(ctx, shard, metav1.UpdateOptions{})
	}
	if err != nil {
		return fmt.Errorf("storing the usage: %w", err)
	}
	return nil
}
