package main

import (
	"fmt"
	"math"
	"time"
)

const (
	steps = 96
	step  = 24 * time.Hour / steps
)

// size is an amount of CPU and memory.
type size struct{ milliCPU, memoryMiB int64 }

var (
	machine = size{15890, 59000}
	// agent is the DaemonSet's pod, and room is what it leaves of a machine.
	agent = size{100, 128}
	room  = size{machine.milliCPU - agent.milliCPU, machine.memoryMiB - agent.memoryMiB}
)

// app is a Deployment, with its replicas in each step.
type app struct {
	name string
	size
	replicas [steps]int64
}

// newDay returns Deployments whose peak fills so many machines. The day begins at the peak.
func newDay(nodes int64, seed uint32) (apps []app) {
	r := newRandom(seed)
	for left := (size{nodes * room.milliCPU, nodes * room.memoryMiB}); left.milliCPU > 0 && left.memoryMiB > 0; {
		a := app{name: fmt.Sprint("app-", len(apps))}
		a.milliCPU = r.byPercent([]int64{50, 100, 250, 500, 1000, 2000, 4000}, []float64{14, 26, 24, 18, 11, 5, 2})
		a.memoryMiB = int64(float64(a.milliCPU*r.oneOfEight([8]int64{1, 2, 2, 4, 4, 4, 6, 8})) * 1.024)
		peak := r.byPercent([]int64{1, 2, 3, 6, 12, 40}, []float64{15, 25, 25, 18, 12, 5})
		if 10*a.milliCPU*peak > nodes*machine.milliCPU {
			continue
		}
		for i := range a.replicas {
			a.replicas[i] = peak
		}
		if peak >= 6 && r.float() < 2.0/3 {
			a.followTheDay(r, peak)
		}
		apps = append(apps, a)
		left = size{left.milliCPU - a.milliCPU*peak, left.memoryMiB - a.memoryMiB*peak}
	}
	return apps
}

// followTheDay goes down to 35% at night, up to two hours early or late and with 8% of noise, as under an HPA.
func (a *app) followTheDay(r *random, peak int64) {
	shift := 16*r.float() - 8
	for i := range a.replicas {
		level := 0.675 + 0.325*math.Cos(2*math.Pi*(float64(i)+shift)/steps)
		a.replicas[i] = max(2, int64(math.RoundToEven(float64(peak)*level*(1+0.08*r.normal()))))
	}
}

// fewestNodeHours is the bound for the first so many steps, by resources alone.
func fewestNodeHours(apps []app, count int) (hours float64) {
	for i := range count {
		var sum size
		for _, a := range apps {
			sum = size{sum.milliCPU + a.milliCPU*a.replicas[i], sum.memoryMiB + a.memoryMiB*a.replicas[i]}
		}
		nodes := max(float64(sum.milliCPU)/float64(room.milliCPU), float64(sum.memoryMiB)/float64(room.memoryMiB))
		hours += math.Ceil(nodes) * step.Hours()
	}
	return hours
}
