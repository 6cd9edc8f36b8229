package kit

import (
	"cmp"
	"fmt"
	"strconv"

	"github.com/ebb-autoscaler/ebb/pools"
)

// Bounds are the sizes between which the autoscaler may keep a pool.
type Bounds struct{ Min, Max int }

// Size is a number of machines as an operator wrote it in a tag, label or flag.
type Size struct {
	// Name says in an error where that was, as in "its min tag".
	Name string
	Text string
}

// ParseBounds reads a minimum and a maximum.
func ParseBounds(minimum, maximum Size) (Bounds, error) {
	least, minErr := minimum.parse()
	most, maxErr := maximum.parse()
	if err := cmp.Or(minErr, maxErr); err != nil {
		return Bounds{}, err
	}
	if least > most {
		return Bounds{}, fmt.Errorf("the minimum, %d, is above the maximum, %d", least, most)
	}
	return Bounds{Min: least, Max: most}, nil
}

func (s Size) parse() (int, error) {
	switch size, err := strconv.Atoi(s.Text); {
	case s.Text == "":
		return 0, fmt.Errorf("%s is missing", s.Name)
	case err != nil || size < 0:
		return 0, fmt.Errorf("%s is %q, not a number of machines", s.Name, s.Text)
	default:
		return size, nil
	}
}

// CheckShrink says why a pool's target cannot fall by so many machines, or returns nil.
func CheckShrink(id pools.ID, target, by, minimum int) error {
	if by > 0 && target-by < minimum {
		return fmt.Errorf("%w: pool %q has a target of %d, and %d fewer would take it below its minimum of %d",
			pools.ErrOutOfBounds, id, target, by, minimum)
	}
	return nil
}
