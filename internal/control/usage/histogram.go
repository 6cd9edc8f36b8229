package usage

import (
	"math"
	"slices"
)

// bucketValues are the amounts of CPU that a histogram tells apart, in
// millicores: 1 to 100, and then 200 in each power of ten. Any amount is within
// 1.25% of one of them, and a round amount is one of them.
var bucketValues = func() []int64 {
	const most = 1_000_000
	var values []int64
	for v := int64(1); v < 100; v++ {
		values = append(values, v)
	}
	for decade := int64(100); decade < most; decade *= 10 {
		for v := decade; v < 10*decade; {
			values = append(values, v)
			switch {
			case v < 2*decade:
				v += decade / 50
			case v < 5*decade:
				v += decade / 20
			default:
				v += decade / 10
			}
		}
	}
	return append(values, most)
}()

// bucketOf returns the index of the nearest value.
func bucketOf(millicores int64) int {
	i, _ := slices.BinarySearch(bucketValues, millicores)
	if i == len(bucketValues) || i > 0 && millicores-bucketValues[i-1] < bucketValues[i]-millicores {
		i--
	}
	return i
}

// histogram counts samples of CPU. It spans only the buckets from its lowest sample to its highest.
type histogram struct {
	Lowest int
	// Few counts need more than a byte. Carries names a bucket once for each time that its count has wrapped.
	Counts  []uint8
	Carries []int
}

func (h *histogram) add(millicores int64) {
	bucket := bucketOf(millicores)
	if len(h.Counts) == 0 {
		h.Lowest = bucket
	}
	if from, to := min(h.Lowest, bucket), max(h.Lowest+len(h.Counts), bucket+1); to-from > len(h.Counts) {
		// Unlike append, this leaves no spare capacity.
		wider := make([]uint8, to-from)
		copy(wider[h.Lowest-from:], h.Counts)
		h.Lowest, h.Counts = from, wider
	}
	if h.Counts[bucket-h.Lowest]++; h.Counts[bucket-h.Lowest] == 0 {
		h.Carries = append(h.Carries, bucket)
	}
}

func (h *histogram) isValid() bool {
	outside := func(bucket int) bool { return bucket < 0 || bucket >= len(bucketValues) }
	return !outside(h.Lowest) && h.Lowest+len(h.Counts) <= len(bucketValues) && !slices.ContainsFunc(h.Carries, outside)
}

// distribution holds the time spent in each bucket.
type distribution []float64

// add spreads a length of time over a histogram's samples.
func (d distribution) add(h histogram, seconds float64) {
	const carry = math.MaxUint8 + 1
	samples := carry * len(h.Carries)
	for _, count := range h.Counts {
		samples += int(count)
	}
	each := seconds / float64(max(1, samples))
	for i, count := range h.Counts {
		d[h.Lowest+i] += each * float64(count)
	}
	for _, bucket := range h.Carries {
		d[bucket] += each * carry
	}
}

// percentile returns the least amount that was enough for that share of the time.
func (d distribution) percentile(percent float64) int64 {
	var total, below float64
	for _, seconds := range d {
		total += seconds
	}
	for i, seconds := range d {
		if below += seconds; below > 0 && below*100 >= total*percent {
			return bucketValues[i]
		}
	}
	return 0
}
