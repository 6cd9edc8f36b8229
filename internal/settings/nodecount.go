package settings

import (
	"encoding/json"
	"errors"
	"math"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
)

// NodeCount is a number of nodes, or a percentage of a cluster's. The zero value is unset.
type NodeCount string

// Of returns the count for a cluster. A percentage rounds up.
func (c NodeCount) Of(nodes int) int {
	count, _ := intstr.GetScaledValueFromIntOrPercent(new(intstr.Parse(string(c))), nodes, true) // An unset one counts as 0.
	return count
}

// MarshalJSON writes a number as a number.
func (c NodeCount) MarshalJSON() ([]byte, error) { return json.Marshal(intstr.Parse(string(c))) }

// UnmarshalJSON reads a number or a string.
func (c *NodeCount) UnmarshalJSON(data []byte) error {
	var value intstr.IntOrString
	if err := json.Unmarshal(data, &value); err != nil {
		return err
	}
	return c.UnmarshalText([]byte(value.String()))
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (c *NodeCount) UnmarshalText(text []byte) error {
	digits, isPercentage := strings.CutSuffix(string(text), "%")
	count, err := parseInteger[int](strings.TrimSpace(digits))
	if err != nil || count < 1 || count > math.MaxInt32 || isPercentage && count > 100 {
		return errors.New("want a whole number above 0, or a percentage from 1% to 100%")
	}
	if *c = NodeCount(strconv.Itoa(count)); isPercentage {
		*c += "%"
	}
	return nil
}

// AwaitingRemoval returns how many nodes of a cluster may be out of service.
func (o NodeOptimization) AwaitingRemoval(nodes int) int {
	if o.MaxAwaitingRemoval == "" {
		return max(10, NodeCount("10%").Of(nodes)) + o.MaxConcurrentDrains.Of(nodes) - 1
	}
	return o.MaxAwaitingRemoval.Of(nodes)
}
