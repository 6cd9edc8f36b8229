package sizing

import (
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
)

const mebibyte = 1 << 20

// dimension is CPU or memory. Amounts are in millicores and bytes.
type dimension struct {
	name corev1.ResourceName
	// step is what recommendations are rounded up to.
	step int64
	// slack is the change that is too small to be worth a resize.
	slack  int64
	window time.Duration
}

var (
	cpu        = dimension{name: corev1.ResourceCPU, step: 1, slack: 10, window: CPUWindow}
	memory     = dimension{name: corev1.ResourceMemory, step: mebibyte, slack: 16 * mebibyte, window: MemoryWindow}
	dimensions = []dimension{cpu, memory}
)

// size is a container's request and limit for one resource. Zero means none.
type size struct{ request, limit int64 }

func (d dimension) amount(q resource.Quantity) int64 {
	if d == cpu {
		return q.MilliValue()
	}
	return q.Value()
}

func (d dimension) in(list corev1.ResourceList) int64 { return d.amount(list[d.name]) }

func (d dimension) quantity(amount int64) resource.Quantity {
	if d == cpu {
		return *resource.NewMilliQuantity(amount, resource.DecimalSI)
	}
	return *resource.NewQuantity(amount, resource.BinarySI)
}

func (d dimension) format(amount int64) string { return new(d.quantity(amount)).String() }

func (d dimension) roundUp(amount int64) int64 { return (amount + d.step - 1) / d.step * d.step }

func (d dimension) goal(t Target) Goal {
	if d == cpu {
		return t.CPU
	}
	return t.Memory
}

// sizeOf takes a missing request to be the limit, as the API server does.
func (d dimension) sizeOf(container *corev1.Container) size {
	s := size{request: d.in(container.Resources.Requests), limit: d.in(container.Resources.Limits)}
	if _, set := container.Resources.Requests[d.name]; !set {
		s.request = s.limit
	}
	return s
}

// resize leaves what does not change spelt as it was.
func (d dimension) resize(container *corev1.Container, to size) {
	if d.sizeOf(container) == to {
		return
	}
	set := func(list *corev1.ResourceList, amount int64) {
		if d.in(*list) == amount {
			return
		}
		if *list == nil {
			*list = corev1.ResourceList{}
		}
		(*list)[d.name] = d.quantity(amount)
	}
	set(&container.Resources.Requests, to.request)
	set(&container.Resources.Limits, to.limit)
}

// restore gives a container back the very entries that the original has, or lacks.
func (d dimension) restore(container, original *corev1.Container) {
	put := func(list, from corev1.ResourceList) {
		if amount, set := from[d.name]; set {
			list[d.name] = amount
		} else {
			delete(list, d.name)
		}
	}
	put(container.Resources.Requests, original.Resources.Requests)
	put(container.Resources.Limits, original.Resources.Limits)
}

// plusPercent rounds up.
func plusPercent(amount, percent int64) int64 { return amount + (amount*percent+99)/100 }
