package control

import (
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide/prices"
	"github.com/ebb-autoscaler/ebb/pools"
)

// HourlyPrice answers from the settings, where a price of zero means unknown.
func (p *policy) HourlyPrice(id pools.ID) (price float64, known bool) {
	price = p.settings.get().Pool(string(id)).HourlyPrice
	return price, price > 0
}

// MachinePrice implements [externalgrpc.MachinePricer]. It makes no estimate by size, which is how the expander compares such machines anyway.
func (p *policy) MachinePrice(id pools.ID, labels map[string]string) (price float64, known bool) {
	pricer, node := prices.New(p.settings.get().Settings), &corev1.Node{ObjectMeta: metav1.ObjectMeta{Labels: labels}}
	if price := pricer.InSettings(string(id), node); price > 0 {
		return price, true
	}
	listed, known := pricer.Listed(node)
	return listed.Hourly, known
}
