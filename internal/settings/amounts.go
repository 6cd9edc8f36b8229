package settings

import (
	"errors"
	"regexp"

	"k8s.io/apimachinery/pkg/api/resource"
)

// Amounts of CPU and memory. Zero means unset.
type Amounts struct {
	// CPU is an amount of CPU, of at least "1m".
	CPU Millicores `json:"cpu,omitempty"`
	// Memory is an amount of memory, of at least "1M".
	Memory Bytes `json:"memory,omitempty"`
}

// Millicores is an amount of CPU, written as a Kubernetes quantity.
type Millicores int64

// MarshalText implements [encoding.TextMarshaler].
func (m Millicores) MarshalText() ([]byte, error) {
	return []byte(resource.NewMilliQuantity(int64(m), resource.DecimalSI).String()), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (m *Millicores) UnmarshalText(text []byte) error {
	q, ok := parseQuantity(text, "1m", "10k")
	if !ok {
		return errors.New("want an amount of CPU from 1m to 10k, such as 250m or 2")
	}
	*m = Millicores(q.MilliValue())
	return nil
}

// Bytes is an amount of memory, written as a Kubernetes quantity.
type Bytes int64

// MarshalText implements [encoding.TextMarshaler].
func (b Bytes) MarshalText() ([]byte, error) {
	return []byte(resource.NewQuantity(int64(b), resource.BinarySI).String()), nil
}

// UnmarshalText implements [encoding.TextUnmarshaler]. It refuses "512m" and
// "512", which are valid quantities and never what was meant.
func (b *Bytes) UnmarshalText(text []byte) error {
	q, ok := parseQuantity(text, "1M", "1Pi")
	if !ok {
		return errors.New("want an amount of memory from 1M to 1Pi, such as 512Mi or 2Gi")
	}
	*b = Bytes(q.Value())
	return nil
}

// hugeExponent finds a number that the library would take for ever to spell out.
var hugeExponent = regexp.MustCompile(`[eE][-+]?\d{3}`)

func parseQuantity(text []byte, least, most string) (resource.Quantity, bool) {
	if hugeExponent.Match(text) {
		return resource.Quantity{}, false
	}
	q, err := resource.ParseQuantity(string(text))
	return q, err == nil && q.Cmp(resource.MustParse(least)) >= 0 && q.Cmp(resource.MustParse(most)) <= 0
}
