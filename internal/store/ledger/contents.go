package ledger

import (
	"encoding/json"
	"slices"
)

// maxWriters is far more than can have a write in doubt at one time.
const maxWriters = 16

// contents is what is stored.
type contents[E any] struct {
	// ID tells this log from one that was deleted, whose numbers start again.
	ID string `json:"id"`
	// Last is the number of the newest record.
	Last    uint64      `json:"last"`
	Writers []progress  `json:"writers"`
	Records []Record[E] `json:"records"`
}

// progress notes how far a writer has got, so that it can safely send a batch
// again when it does not know whether the first write arrived.
type progress struct {
	ID   string `json:"id"`
	Last uint64 `json:"last"`
}

// batch is one writer's entries, under that writer's own numbers.
type batch[E any] struct {
	writer  string
	records []Record[E]
}

// merge adds the batch's entries that the log has not had yet.
func (l Log[E]) merge(c *contents[E], added batch[E]) {
	writer := progress{ID: added.writer}
	if i := slices.IndexFunc(c.Writers, func(p progress) bool { return p.ID == added.writer }); i >= 0 {
		writer = c.Writers[i]
		c.Writers = slices.Delete(c.Writers, i, i+1)
	}
	for _, r := range added.records {
		if r.Number > writer.Last {
			writer.Last = r.Number
			l.add(c, r.Entry)
		}
	}
	c.Writers = append(c.Writers[max(0, len(c.Writers)+1-maxWriters):], writer)
}

func (l Log[E]) add(c *contents[E], entry E) {
	entry, replaced := l.Fold(c.Records, entry)
	if replaced >= 0 {
		c.Records = slices.Delete(c.Records, replaced, replaced+1)
	}
	c.Last++
	c.Records = append(c.Records, Record[E]{Number: c.Last, Entry: entry})
}

func (l Log[E]) trim(c *contents[E]) error {
	var all, proper Size
	bytes := make(map[uint64]int, len(c.Records))
	count := func(r Record[E], sign int) {
		all = Size{all.Entries + sign, all.Bytes + sign*bytes[r.Number]}
		if !l.isFiller(r) {
			proper = Size{proper.Entries + sign, proper.Bytes + sign*bytes[r.Number]}
		}
	}
	drop := func(i int) {
		count(c.Records[i], -1)
		c.Records = slices.Delete(c.Records, i, i+1)
	}
	for _, r := range c.Records {
		encoded, err := json.Marshal(r)
		if err != nil {
			return err
		}
		bytes[r.Number] = len(encoded) + len(",")
		count(r, 1)
	}
	for proper.Entries > l.MaxEntries || proper.Bytes > l.MaxBytes {
		drop(l.oldestOfLargestGroup(c.Records))
	}
	for all.Entries > l.MaxEntries+l.Reserve.Entries || all.Bytes > l.MaxBytes+l.Reserve.Bytes {
		drop(l.leastMissed(c.Records))
	}
	return nil
}

func (l Log[E]) isFiller(r Record[E]) bool { return l.Filler != nil && l.Filler(r.Entry) }

// leastMissed returns the index of the record to drop first.
func (l Log[E]) leastMissed(records []Record[E]) int {
	if i := slices.IndexFunc(records, l.isFiller); i >= 0 {
		return i
	}
	return l.oldestOfLargestGroup(records)
}

// oldestOfLargestGroup leaves filler out.
func (l Log[E]) oldestOfLargestGroup(records []Record[E]) int {
	counts, most := map[string]int{}, 0
	for _, r := range records {
		if !l.isFiller(r) {
			group := l.GroupOf(r.Entry)
			counts[group]++
			most = max(most, counts[group])
		}
	}
	return slices.IndexFunc(records, func(r Record[E]) bool { return !l.isFiller(r) && counts[l.GroupOf(r.Entry)] == most })
}

// since returns the entries with a number above the given one, oldest first.
func (l Log[E]) since(records []Record[E], number uint64) []E {
	var entries []E
	for _, r := range records {
		if r.Number > number {
			entries = append(entries, r.Entry)
		}
	}
	slices.SortStableFunc(entries, func(x, y E) int { return l.TimeOf(x).Compare(l.TimeOf(y)) })
	return entries
}
