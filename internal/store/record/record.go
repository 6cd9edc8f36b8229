// Package record reads and writes the JSON that Ebb keeps in annotations and ConfigMaps, across releases.
package record

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// Format is how one kind of record is stored: as a JSON object with a "version".
type Format[T any] struct {
	// Oldest and Version span the versions that this Ebb reads.
	Oldest, Version int
	// Migrate returns a merge patch that brings an earlier release's record to today's shape, or nil for none. It may be nil.
	Migrate func(data []byte) (patch []byte, err error)
}

var errNewer = errors.New("it is left alone: use the newer Ebb that wrote it")

// IsDamaged reports whether an error of [Format.Decode] means that no Ebb could read the record. A newer Ebb's is not damaged.
func IsDamaged(err error) bool { return err != nil && !errors.Is(err, errNewer) }

// Decode reads a record, unless a newer Ebb wrote it.
func (f Format[T]) Decode(data []byte) (*T, error) {
	value, _, err := f.open(data)
	return value, err
}

func (f Format[T]) open(data []byte) (value *T, migrated []byte, err error) {
	var header struct {
		Version int `json:"version"`
	}
	switch err := json.Unmarshal(data, &header); {
	case err != nil:
		return nil, nil, err
	case header.Version > f.Version:
		return nil, nil, fmt.Errorf("it has format version %d and this Ebb reads up to %d, so %w", header.Version, f.Version, errNewer)
	case header.Version < f.Oldest:
		return nil, nil, fmt.Errorf("it has format version %d, which no Ebb writes", header.Version)
	}
	if f.Migrate != nil {
		patch, err := f.Migrate(data)
		if patch != nil {
			data, err = jsonpatch.MergePatch(data, patch)
		}
		if err != nil {
			return nil, nil, err
		}
	}
	value = new(T)
	if err := json.Unmarshal(data, value); err != nil {
		return nil, nil, err
	}
	return value, data, nil
}

// Encode writes a record in place of the stored one, which may be empty. It changes only what differs, and so
// keeps the fields that a newer Ebb has added, unless they are in a list that has changed or an object that has gone.
func (f Format[T]) Encode(value *T, stored []byte) []byte {
	plain, known := marshal(value), []byte("{}")
	if before, migrated, err := f.open(stored); err == nil {
		known, stored = marshal(before), migrated
	} else {
		stored = known
	}
	patch, err := jsonpatch.CreateMergePatch(known, plain)
	utilruntime.Must(err) // Both are JSON objects.
	// A patch misses what was typed by hand in another form, such as "Paused" for "paused".
	if patched, err := jsonpatch.MergePatch(stored, patch); err == nil {
		if read, err := f.Decode(patched); err == nil && bytes.Equal(marshal(read), plain) {
			return patched
		}
	}
	return plain
}

func marshal[T any](value *T) []byte {
	data, err := json.Marshal(value)
	utilruntime.Must(err) // Records hold only strings, numbers and times.
	return data
}
