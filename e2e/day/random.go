package main

import "math"

const twisterWords = 624

// random is the Mersenne Twister MT19937, seeded and read as Python's random module does it.
// A seed thus gives the same day here as in the scripts that measure other autoscalers.
type random struct {
	state [twisterWords]uint32
	next  int
	// spare is the second of a pair of normal deviates, or nil.
	spare *float64
}

func newRandom(seed uint32) *random {
	r := &random{}
	s := &r.state
	s[0] = 19650218
	for i := uint32(1); i < twisterWords; i++ {
		s[i] = 1812433253*(s[i-1]^s[i-1]>>30) + i
	}
	i := uint32(1)
	mix := func(factor, addend uint32) {
		s[i] = (s[i] ^ (s[i-1]^s[i-1]>>30)*factor) + addend
		if i++; i == twisterWords {
			s[0], i = s[twisterWords-1], 1
		}
	}
	for range twisterWords {
		mix(1664525, seed)
	}
	for range twisterWords - 1 {
		mix(1566083941, -i)
	}
	s[0] = 1 << 31
	return r
}

func (r *random) word() uint32 {
	s, i := &r.state, r.next
	r.next = (i + 1) % twisterWords
	y := s[i]&(1<<31) | s[r.next]&(1<<31-1)
	s[i] = s[(i+397)%twisterWords] ^ y>>1 ^ (y&1)*0x9908b0df
	y = s[i] ^ s[i]>>11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}

// float is uniform in [0, 1).
func (r *random) float() float64 {
	return (float64(r.word()>>5)*(1<<26) + float64(r.word()>>6)) / (1 << 53)
}

// normal has a mean of 0 and a deviation of 1.
func (r *random) normal() float64 {
	if spare := r.spare; spare != nil {
		r.spare = nil
		return *spare
	}
	angle, radius := 2*math.Pi*r.float(), math.Sqrt(-2*math.Log(1-r.float()))
	r.spare = new(radius * math.Sin(angle))
	return radius * math.Cos(angle)
}

// oneOfEight picks any of the values alike.
func (r *random) oneOfEight(values [8]int64) int64 {
	for {
		if i := r.word() >> 28; i < 8 {
			return values[i]
		}
	}
}

// byPercent picks a value by its chance. The chances add up to 100.
func (r *random) byPercent(values []int64, chances []float64) int64 {
	draw := 100 * r.float()
	for i, chance := range chances {
		if draw -= chance; draw < 0 {
			return values[i]
		}
	}
	return values[len(values)-1]
}
