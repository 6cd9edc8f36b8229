package main

// Times are in minutes.
const (
	hour = 60
	day  = 24 * hour
	week = 7 * day
)

// request is an amount of CPU and memory, in millicores and MiB.
type request struct{ cpu, memory float64 }

// sample is what a container uses in one step.
type sample struct {
	request
	// starts is true if a new pod starts with this sample, and starting for as long as its start-up period lasts.
	starts, starting bool
	missing          bool
}

// series is the life of one replica.
type series struct {
	samples []sample
	// step is the time between samples. Rules are scored only after warmUp, which is whole days.
	step, warmUp int
	template     request
}

func (s series) missing() (count int) {
	for _, sample := range s.samples {
		if sample.missing {
			count++
		}
	}
	return count
}
