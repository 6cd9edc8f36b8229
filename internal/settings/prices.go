package settings

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
)

// These are ample in any currency, and keep sums and ratios of prices finite.
const (
	minHourlyPrice = 1e-9
	maxHourlyPrice = 1e9
)

// Prices adjusts the built-in list prices.
type Prices struct {
	// Discount is what you pay less than the list price of an on-demand machine, as under a savings plan.
	Discount Fraction `json:"discount"`
	// SpotDiscount is how much less than the list price a spot machine is taken to cost.
	SpotDiscount Fraction `json:"spotDiscount"`
	// MachineTypes are those that no built-in list has, or has at another price. No discount applies to their on-demand
	// prices.
	MachineTypes []MachineType `json:"machineTypes,omitempty"`
}

// MachineType describes one type of machine.
type MachineType struct {
	// Name is the value of the label "node.kubernetes.io/instance-type". Each may be listed once.
	// Default: required.
	Name string `json:"name"`
	// CPU is what the machine has, before anything is reserved.
	// Default: required.
	CPU Millicores `json:"cpu"`
	// Memory is what the machine has, before anything is reserved.
	// Default: required.
	Memory Bytes `json:"memory"`
	// HourlyPrice is the price of one on-demand machine.
	// Default: required.
	HourlyPrice float64 `json:"hourlyPrice"`
}

// MachineType returns the named entry.
func (p Prices) MachineType(name string) (_ MachineType, found bool) {
	if i := slices.IndexFunc(p.MachineTypes, func(t MachineType) bool { return t.Name == name }); i >= 0 {
		return p.MachineTypes[i], true
	}
	return MachineType{}, false
}

// Replacement moves pods to cheaper machines.
type Replacement struct {
	// Enabled lets Ebb launch machines in place of dearer ones. It needs node optimization and steering.
	Enabled bool `json:"enabled"`
	// MinSaving is how much less the new machines must cost than the nodes that go. It must be above 0.
	MinSaving Fraction `json:"minSaving"`
	// LaunchTimeout withdraws a machine that is not Ready, with its DaemonSets' pods, this long after Ebb asked for it.
	// It must be above 0.
	LaunchTimeout metav1.Duration `json:"launchTimeout"`
	// BackOff is how long Ebb launches no machine of a type that has failed. It doubles with each further failure, and
	// must be above 0.
	BackOff metav1.Duration `json:"backOff"`
}

// Fraction is a share below 1, written as "0.1" or as "10%".
type Fraction float64

// Rest returns what is left of a whole.
func (f Fraction) Rest() float64 { return 1 - float64(f) }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (f *Fraction) UnmarshalText(text []byte) error {
	digits, isPercentage := strings.CutSuffix(string(text), "%")
	share, err := parseNumber(strings.TrimSpace(digits))
	if isPercentage {
		share /= 100
	}
	if err != nil || share < 0 || share >= 1 {
		return errors.New("want a share from 0 to below 1, such as 0.1 or 10%")
	}
	*f = Fraction(share)
	return nil
}

// UnmarshalJSON reads a number or a string.
func (f *Fraction) UnmarshalJSON(data []byte) error {
	return f.UnmarshalText([]byte(strings.Trim(string(data), `"`)))
}

const wantPrice = "want 0, or a price from a billionth to a billion"

func isPrice(x float64) bool { return x == 0 || minHourlyPrice <= x && x <= maxHourlyPrice }

func (p Prices) validate(r *report, at path) {
	firstLine := map[string]int{}
	for i, t := range p.MachineTypes {
		entry := at.child("machineTypes").index(i)
		r.require(t.Name != "" && len(validation.IsValidLabelValue(t.Name)) == 0, entry.child("name"), "want the value of a node's instance-type label")
		r.require(t.CPU > 0, entry.child("cpu"), "every type needs its CPU")
		r.require(t.Memory > 0, entry.child("memory"), "every type needs its memory")
		r.require(t.HourlyPrice > 0 && isPrice(t.HourlyPrice), entry.child("hourlyPrice"), "want a price from a billionth to a billion")
		if line, seen := firstLine[t.Name]; seen {
			r.require(false, entry.child("name"), fmt.Sprintf("type %.60q is already listed on line %d", t.Name, line))
			continue
		}
		firstLine[t.Name] = r.lines[entry]
	}
}

func (p Replacement) validate(r *report, at path) {
	r.require(p.MinSaving > 0, at.child("minSaving"), "want a share above 0, or machines could be swapped back and forth")
	r.require(p.LaunchTimeout.Duration > 0, at.child("launchTimeout"), wantPositiveDuration)
	r.require(p.BackOff.Duration > 0, at.child("backOff"), wantPositiveDuration)
}
