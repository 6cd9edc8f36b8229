package usage

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/gob"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"

	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
)

const (
	// MaxShards is fixed, so that a Role can name every ConfigMap.
	MaxShards = 32
	// maxShardSize leaves room for metadata in a ConfigMap's 1 MiB.
	maxShardSize = 1000 << 10
	// maxUnpacked bounds what a damaged shard can make Ebb read.
	maxUnpacked = 64 << 20
)

var errTooLarge = fmt.Errorf("the history does not fit in %d ConfigMaps", MaxShards)

// shardOf returns where a container belongs. With counts that are powers of
// two, a container only ever moves up as the count grows, and down as it shrinks.
func shardOf(key sizing.Key, count int) int {
	return int(crc32.ChecksumIEEE([]byte(key.Workload.String()+"/"+key.Container))>>1) % count
}

func (h *History) split(count int) [][]*record {
	shards := make([][]*record, count)
	for key, r := range h.records {
		shards[shardOf(key, count)] = append(shards[shardOf(key, count)], r)
	}
	return shards
}

// pack returns the history in few shards. It starts from half of the last
// count, which lets a history shrink without packing a large one many times.
func (h *History) pack(lastCount int) ([][]byte, error) {
	for count := max(1, lastCount/2); count <= MaxShards; count *= 2 {
		limit := maxShardSize
		if count < lastCount {
			limit /= 2 // Or a history near the limit would move back and forth.
		}
		packed, err := packAll(h.split(count), limit)
		if !errors.Is(err, errTooLarge) {
			return packed, err
		}
	}
	return nil, errTooLarge
}

func packAll(shards [][]*record, limit int) ([][]byte, error) {
	packed := make([][]byte, len(shards))
	for i, records := range shards {
		var data bytes.Buffer
		// The default level takes several times as long over histograms.
		compressor, err := gzip.NewWriterLevel(&data, gzip.BestSpeed)
		if err != nil {
			return nil, err
		}
		if err := errors.Join(gob.NewEncoder(compressor).Encode(records), compressor.Close()); err != nil {
			return nil, err
		}
		if packed[i] = data.Bytes(); data.Len() > limit {
			return nil, errTooLarge
		}
	}
	return packed, nil
}

func unpack(data []byte) ([]*record, error) {
	decompressor, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	// Only reading to the end tests the checksum.
	plain, err := io.ReadAll(io.LimitReader(decompressor, maxUnpacked))
	if err != nil {
		return nil, err
	}
	var records []*record
	if err := gob.NewDecoder(bytes.NewReader(plain)).Decode(&records); err != nil {
		return nil, err
	}
	for _, r := range records {
		r.CPU, r.Memory = cmp.Or(r.CPU, &series{}), cmp.Or(r.Memory, &series{})
		if slices.ContainsFunc(r.CPU.Slots, func(s slot) bool { return !s.CPU.isValid() }) {
			return nil, errors.New("a histogram is out of range")
		}
	}
	return records, nil
}
