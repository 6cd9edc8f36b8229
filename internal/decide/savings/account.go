// Package savings keeps the account of what Ebb has saved, and reports on it.
package savings

import (
	"maps"
	"slices"
	"time"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// Method is how the account is kept, as users read it.
const Method = "A node that Ebb has removed saves its price until a node joins its pool, a pool that Ebb has grown, or any pool within 30 minutes. " +
	"A machine that Ebb has launched counts against that. Growth beyond the saving and nodes that the autoscaler removes by itself count for nothing."

const (
	// joinTime is how long a new node may take to show in a pool.
	joinTime = 20 * time.Minute
	// maxDays and maxEntries bound the account. An entry is one pool's day.
	maxDays    = 400
	maxEntries = 4000
	// dust is a rate that only rounding has left.
	dust = 1e-9
	day  = 24 * time.Hour
)

// IsBehind reports whether a view has anything for [Update] to enter.
func IsBehind(account *state.Savings, v *decide.View) bool {
	return account.At.IsZero() && v.State.Replacement != nil || !maps.Equal(account.Leaving, leaving(account, v)) || len(joined(account, v)) > 0
}

// Update enters the nodes that have come and gone. Doing so twice changes nothing more.
func Update(account *state.Savings, v *decide.View) {
	if account.At.IsZero() {
		account.At, account.JoinedSince = v.Now, v.Now
		if running := v.State.Replacement; running != nil {
			account.JoinedSince = running.Since.Truncate(time.Second) // Creation times have whole seconds.
		}
	}
	// Removals come first, or a node that was bought back meanwhile would pass for growth.
	for name, gone := range account.Leaving {
		if v.Node(name) == nil {
			accrue(account, v.Now)
			adjust(account, gone.Pool, ebbv1.SavingRate{Nodes: 1, HourlyPrice: gone.HourlyPrice})
			account.LastRemoval = v.Now
		}
	}
	for _, n := range joined(account, v) {
		accrue(account, earlier(n.CreationTimestamp.Time, v.Now))
		enterJoin(account, v, n)
		account.Joined = append(account.Joined, n.Name)
	}
	accrue(account, v.Now)
	account.Leaving = leaving(account, v)
	if since := v.Now.Add(-joinTime); since.After(account.JoinedSince) {
		account.JoinedSince = since
	}
	account.Joined = slices.DeleteFunc(account.Joined, func(name string) bool { return v.Node(name) == nil || !isNew(account, v.Node(name)) })
	dropOldDays(account)
}

func earlier(a, b time.Time) time.Time {
	if a.Before(b) {
		return a
	}
	return b
}

// leaving returns the nodes whose drains are over, and the machines that have come to nothing. A node that goes sooner, as a
// spot machine may, is no saving of Ebb's.
func leaving(account *state.Savings, v *decide.View) map[string]state.LeavingNode {
	nodes, running := map[string]state.LeavingNode{}, v.State.Replacement
	for _, n := range v.Nodes {
		entry, known := account.Leaving[n.Name]
		entry.IsWithdrawn = entry.IsWithdrawn && v.WasLaunched(n) || running.Withdraws(n.Name)
		isEmptied := n.Claim != nil && !n.Claim.Step.HasPods() || known && n.ClaimErr != nil
		isUncharged := v.WasLaunched(n) && isNew(account, n) && !slices.Contains(account.Joined, n.Name)
		if !isEmptied && !entry.IsWithdrawn && !running.HasLaunched(n.Name) || isUncharged {
			continue
		}
		if !known {
			entry.PricedNode = state.PricedNode{Pool: n.PoolName(), HourlyPrice: v.PriceOf(n).Hourly}
		}
		if n.Claim != nil {
			entry.Pool = n.Claim.Pool
		}
		nodes[n.Name] = entry
	}
	return nodes
}

func isNew(account *state.Savings, n *decide.Node) bool {
	return !n.CreationTimestamp.Time.Before(account.JoinedSince)
}

// joined returns the nodes that have yet to be counted, the oldest first.
func joined(account *state.Savings, v *decide.View) (nodes []*decide.Node) {
	if account.At.IsZero() {
		return nil
	}
	for _, n := range v.Nodes {
		// While Ebb awaits a machine, it is not known whose a new node is.
		if isNew(account, n) && n.Pool != nil && !v.State.Replacement.Awaits(n.Pool.Name) && !slices.Contains(account.Joined, n.Name) {
			nodes = append(nodes, n)
		}
	}
	slices.SortStableFunc(nodes, func(a, b *decide.Node) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
	return nodes
}

// enterJoin takes back as much of the saving as a new node costs. What is bought beyond that is growth.
func enterJoin(account *state.Savings, v *decide.View, n *decide.Node) {
	price, own := v.PriceOf(n).Hourly, account.Rates[n.Pool.Name].HourlyPrice
	taken := min(price, total(account.Rates).HourlyPrice)
	switch {
	case v.WasLaunched(n):
		taken = price
	case own < 0 || n.CreationTimestamp.Sub(account.LastRemoval) < decide.BuyBackTime:
		// It takes the pods that would have been on another pool's node.
	default:
		taken = min(taken, own)
	}
	if taken > 0 {
		adjust(account, n.Pool.Name, ebbv1.SavingRate{Nodes: -taken / price, HourlyPrice: -taken})
	}
}

func total(rates map[string]ebbv1.SavingRate) (sum ebbv1.SavingRate) {
	for _, pool := range slices.Sorted(maps.Keys(rates)) {
		sum = sum.Plus(rates[pool])
	}
	return sum
}

func adjust(account *state.Savings, pool string, by ebbv1.SavingRate) {
	if account.Rates == nil {
		account.Rates = map[string]ebbv1.SavingRate{}
	}
	rate := account.Rates[pool].Plus(by)
	if account.Rates[pool] = rate; rate.HourlyPrice > -dust && rate.HourlyPrice < dust {
		delete(account.Rates, pool)
	}
}

// accrue sums the rates into the days, up to a time.
func accrue(account *state.Savings, until time.Time) {
	for account.At.Before(until) {
		end := earlier(account.At.Truncate(day).Add(day), until)
		date, hours := account.At.UTC().Format(time.DateOnly), end.Sub(account.At).Hours()
		for pool, rate := range account.Rates {
			if account.Days == nil {
				account.Days = map[string]map[string]ebbv1.Saved{}
			}
			if account.Days[date] == nil {
				account.Days[date] = map[string]ebbv1.Saved{}
			}
			account.Days[date][pool] = account.Days[date][pool].Plus(ebbv1.Saved{NodeHours: rate.Nodes * hours, Amount: rate.HourlyPrice * hours})
		}
		account.At = end
	}
}

func dropOldDays(account *state.Savings) {
	entries := 0
	for i, date := range slices.Backward(slices.Sorted(maps.Keys(account.Days))) {
		if entries += len(account.Days[date]); entries <= maxEntries && i >= len(account.Days)-maxDays {
			continue
		}
		for _, saved := range account.Days[date] {
			account.Earlier = account.Earlier.Plus(saved)
		}
		defer delete(account.Days, date)
	}
}
