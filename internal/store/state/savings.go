package state

import (
	"context"
	"maps"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/record"
)

const (
	// SavingsConfigMap is apart from the state, which is written for every move.
	SavingsConfigMap = "ebb-savings"
	savingsKey       = "savings.json"
)

var savingsFormat = record.Format[Savings]{Oldest: 1, Version: 1}

// Savings is the account of what Ebb has saved. The zero value is one that has not been opened.
type Savings struct {
	Version int `json:"version"`
	// At is up to when Days are summed. From then on, the Rates hold.
	At time.Time `json:"at,omitzero"`
	// Rates are by pool.
	Rates map[string]ebbv1.SavingRate `json:"rates,omitempty"`
	// Days are by date and pool. Earlier sums the days that have been dropped.
	Days    map[string]map[string]ebbv1.Saved `json:"days,omitempty"`
	Earlier ebbv1.Saved                       `json:"earlier,omitzero"`
	// Leaving has the nodes that count once they go, whose prices nothing else would show once they are gone.
	Leaving     map[string]LeavingNode `json:"leaving,omitempty"`
	LastRemoval time.Time              `json:"lastRemoval,omitzero"`
	// Joined has the nodes that were created from JoinedSince on, and have been counted. All older ones have.
	Joined      []string  `json:"joined,omitempty"`
	JoinedSince time.Time `json:"joinedSince,omitzero"`
}

// Clone returns a copy that shares nothing with the account.
func (s *Savings) Clone() Savings {
	clone := *s
	clone.Rates, clone.Days, clone.Leaving, clone.Joined = maps.Clone(s.Rates), maps.Clone(s.Days), maps.Clone(s.Leaving), slices.Clone(s.Joined)
	for day, pools := range s.Days {
		clone.Days[day] = maps.Clone(pools)
	}
	return clone
}

// LeavingNode has been emptied, or is a machine of a replacement.
type LeavingNode struct {
	PricedNode
	// IsWithdrawn outlasts the replacement, since the machine may be left to its autoscaler.
	IsWithdrawn bool `json:"isWithdrawn,omitempty"`
}

// PricedNode is what is kept of a node that is leaving.
type PricedNode struct {
	Pool        string  `json:"pool"`
	HourlyPrice float64 `json:"hourlyPrice"`
}

func readSavings(configMap *corev1.ConfigMap) (*Savings, error) {
	if configMap == nil || configMap.Data[savingsKey] == "" {
		return &Savings{}, nil
	}
	return decode(savingsFormat, configMap, savingsKey)
}

// Savings asks the API server for the account.
func (s Store) Savings(ctx context.Context) (*Savings, error) {
	configMap, err := s.fetch(ctx, SavingsConfigMap)
	if err != nil {
		return nil, err
	}
	return readSavings(configMap)
}

// UpdateSavings applies edit to the stored account, unless that cannot be read, and returns the result.
func (s Store) UpdateSavings(ctx context.Context, edit func(*Savings)) (account *Savings, err error) {
	_, err = s.write(ctx, SavingsConfigMap, savingsKey, func(configMap *corev1.ConfigMap) (_ []byte, err error) {
		if account, err = readSavings(configMap); err != nil {
			return nil, err
		}
		edit(account)
		account.Version = savingsFormat.Version
		return savingsFormat.Encode(account, []byte(configMap.Data[savingsKey])), nil
	})
	return account, err
}

// SavingsAndStatus adds the status, which says until when the account has been kept. That may be nil.
func (s Store) SavingsAndStatus(ctx context.Context) (*Savings, *Status, error) {
	account, err := s.Savings(ctx)
	if err != nil {
		return nil, nil, err
	}
	configMap, err := s.fetch(ctx, cluster.StatusConfigMap)
	if err != nil {
		return nil, nil, err
	}
	status, err := ReadStatus(configMap)
	return account, status, err
}
