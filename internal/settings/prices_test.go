package settings

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestAShareIsANumberOrAPercentage(t *testing.T) {
	for _, typed := range []string{"0.25", ".25", "25%", `"25 %"`, `"0.25"`} {
		assert.InDelta(t, 0.75, mustParse(t, "prices: {discount: "+typed+"}").Prices.Discount.Rest(), 1e-9, typed)
	}
}

func TestBadPrices(t *testing.T) {
	const large = "{name: large, cpu: 4, memory: 16Gi, hourlyPrice: 1}"
	for input, want := range map[string]string{
		"prices: {discount: 25}":                                          "prices.discount: want a share from 0 to below 1",
		"prices: {spotDiscount: 100%}":                                    "prices.spotDiscount: want a share from 0 to below 1",
		"prices: {machineTypes: [{name: large, cpu: 4, memory: 16Gi}]}":   "prices.machineTypes[0].hourlyPrice: want a price from a billionth",
		"prices: {machineTypes: [{name: large, cpu: 4, hourlyPrice: 1}]}": "prices.machineTypes[0].memory: every type needs its memory",
		"prices: {machineTypes: [" + large + ", " + large + "]}":          `type "large" is already listed`,
		"pools: [{name: general, hourlyPrice: 1e308}]":                    "pools[0].hourlyPrice: want 0, or a price from a billionth to a billion",
		"pools: [{name: general, spotHourlyPrice: 1e-320}]":               "pools[0].spotHourlyPrice: want 0, or a price",
		"replacement: {minSaving: 0}":                                     "replacement.minSaving: want a share above 0",
	} {
		_, err := Parse("settings", []byte(input))
		assert.ErrorContains(t, err, want, input)
	}
}
