package ledger

import (
	"encoding/json"
	"slices"
)

// maxWriters is far more than can have a write in doubt at one time.
const maxWriters = 16

// log is what is stored.
type log[E any] struct {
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
func (b Book[E]) merge(l *log[E], added batch[E]) error {
	writer := progress{ID: added.writer}
	if i := slices.IndexFunc(l.Writers, func(p progress) bool { return p.ID == added.writer }); i >= 0 {
		writer = l.Writers[i]
		l.Writers = slices.Delete(l.Writers, i, i+1)
	}
	for _, r := range added.records {
		if r.Number > writer.Last {
			writer.Last = r.Number
			b.add(l, r.Entry)
		}
	}
	l.Writers = append(l.Writers[max(0, len(l.Writers)+1-maxWriters):], writer)
	return b.trim(l)
}

func (b Book[E]) add(l *log[E], entry E) {
	entry, replaced := b.Fold(l.Records, entry)
	if replaced >= 0 {
		l.Records = slices.Delete(l.Records, replaced, replaced+1)
	}
	l.Last++
	l.Records = append(l.Records, Record[E]{Number: l.Last, Entry: entry})
}

func (b Book[E]) trim(l *log[E]) error {
	sizes, total := make([]int, len(l.Records)), 0
	for i, r := range l.Records {
		encoded, err := json.Marshal(r)
		if err != nil {
			return err
		}
		sizes[i] = len(encoded) + len(",")
		total += sizes[i]
	}
	for len(l.Records) > b.MaxEntries || total > b.MaxBytes {
		i := b.leastMissed(l.Records)
		total -= sizes[i]
		l.Records, sizes = slices.Delete(l.Records, i, i+1), slices.Delete(sizes, i, i+1)
	}
	return nil
}

// leastMissed returns the index of the oldest record of the largest group.
func (b Book[E]) leastMissed(records []Record[E]) int {
	counts, most := map[string]int{}, 0
	for i := range records {
		group := b.GroupOf(records[i].Entry)
		counts[group]++
		most = max(most, counts[group])
	}
	return slices.IndexFunc(records, func(r Record[E]) bool { return counts[b.GroupOf(r.Entry)] == most })
}

// since returns the entries with a number above the given one, oldest first.
func (b Book[E]) since(l *log[E], number uint64) []E {
	var entries []E
	for _, r := range l.Records {
		if r.Number > number {
			entries = append(entries, r.Entry)
		}
	}
	slices.SortStableFunc(entries, func(x, y E) int { return b.TimeOf(x).Compare(b.TimeOf(y)) })
	return entries
}
