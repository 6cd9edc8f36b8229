package control

import (
	"testing"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/pools"
)

func TestPricesComeFromTheSettings(t *testing.T) {
	file, _ := settingsFile(t, "pools: [{name: general, hourlyPrice: 0.77}, {name: batch, minSize: 1}]")
	p := &policy{settings: (&standIn{}).settings(file)}

	for id, want := range map[pools.ID]float64{"general": 0.77, "batch": 0, "absent": 0} {
		price, known := p.HourlyPrice(id)
		assert.InDelta(t, want, price, 0, id)
		assert.Equal(t, id == "general", known, id)
	}
}

func TestAMachineOfAPoolWithNoPriceHasItsListPrice(t *testing.T) {
	file, _ := settingsFile(t, "pools: [{name: general, hourlyPrice: 0.77}]")
	p := &policy{settings: (&standIn{}).settings(file)}
	m5 := map[string]string{corev1.LabelInstanceTypeStable: "m5.large", corev1.LabelTopologyRegion: "us-east-1"}

	for id, want := range map[pools.ID]float64{"general": 0.77, "batch": 0.096} {
		price, _ := p.MachinePrice(id, m5)
		assert.InDelta(t, want, price, 0, id)
	}
	_, known := p.MachinePrice("batch", nil)
	assert.False(t, known)
}
