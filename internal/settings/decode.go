package settings

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v3"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/yamltree"
)

const (
	maxListLength = 1000
	// maxValueBytes is the longest path. Values are published, and quoted in events and warnings.
	maxValueBytes = 4096
	// maxDuration is as good as for ever, and leaves room for sums.
	maxDuration = 10 * 365 * 24 * time.Hour
)

// decode fills a field from a YAML node. Unlike the library's own decoder it
// goes on after a problem, and notes the line of every value for validation.
func decode(r *report, node *yaml.Node, field reflect.Value, at path) {
	if node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	if yamltree.IsNull(node) {
		return // The default stays.
	}
	if field.Kind() == reflect.Pointer {
		field.Set(reflect.New(field.Type().Elem()))
		field = field.Elem()
	}
	if wrapped, ok := reflect.TypeAssert[*metav1.Duration](field.Addr()); ok {
		field = reflect.ValueOf(&wrapped.Duration).Elem()
	}
	switch {
	case field.Kind() == reflect.Struct:
		decodeMapping(r, node, keysOf(field), at)
	case field.Kind() == reflect.Slice:
		decodeList(r, node, field, at)
	case node.Kind != yaml.ScalarNode:
		r.add(node.Line, at, "want a single value")
	default:
		if err := decodeScalar(node.Value, field); err != nil {
			r.add(node.Line, at, fmt.Sprintf("%v, not %.60q", err, node.Value))
		}
	}
}

func decodeMapping(r *report, node *yaml.Node, keys []key, at path) {
	if node.Kind != yaml.MappingNode {
		r.add(node.Line, at, `want "key: value" pairs`)
		return
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if r.full() {
			return
		}
		name, value := pair[0], pair[1]
		i := slices.IndexFunc(keys, func(k key) bool { return k.answersTo(name.Value) })
		if i < 0 {
			r.add(name.Line, at, fmt.Sprintf("unknown key %.60q; %s", name.Value, unknownKeyHint(name.Value, keys)))
			continue
		}
		child := at.child(keys[i].name)
		if first, seen := r.lines[child]; seen {
			r.add(name.Line, child, fmt.Sprintf("already set on line %d", first))
			continue
		}
		r.lines[child] = name.Line
		decode(r, value, keys[i].field, child)
	}
}

func decodeList(r *report, node *yaml.Node, list reflect.Value, at path) {
	switch {
	case node.Kind != yaml.SequenceNode:
		r.add(node.Line, at, "want a list")
		return
	case len(node.Content) > maxListLength:
		r.add(node.Line, at, fmt.Sprintf("want at most %d entries", maxListLength))
		return
	}
	if !list.IsNil() {
		list.Set(reflect.MakeSlice(list.Type(), 0, len(node.Content))) // A list replaces its default.
	}
	for i, entry := range node.Content {
		r.lines[at.index(i)] = entry.Line
		r.require(!yamltree.IsNull(entry), at.index(i), "the entry is empty")
		list.Set(reflect.Append(list, reflect.Zero(list.Type().Elem())))
		decode(r, entry, list.Index(i), at.index(i))
	}
}

// decodeScalar ignores quotes, because Azure prints numbers and switches as strings.
func decodeScalar(text string, field reflect.Value) (err error) {
	if len(text) > maxValueBytes {
		return fmt.Errorf("want at most %d bytes", maxValueBytes)
	}
	switch target := field.Addr().Interface().(type) {
	case encoding.TextUnmarshaler:
		err = target.UnmarshalText([]byte(text))
	case *bool:
		*target, err = parseSwitch(text)
	case *time.Duration:
		*target, err = parseDuration(text)
	case *float64:
		*target, err = parseNumber(text)
	case *int:
		*target, err = parseInteger[int](text)
	case *int32:
		*target, err = parseInteger[int32](text)
	default:
		if field.Kind() != reflect.String {
			return fmt.Errorf("cannot read a %s", field.Type())
		}
		field.SetString(text)
	}
	return err
}

func parseSwitch(text string) (bool, error) {
	var on *bool
	if err := (&yaml.Node{Kind: yaml.ScalarNode, Value: text}).Decode(&on); err != nil || on == nil {
		return false, errors.New("want true or false")
	}
	return *on, nil
}

func parseDuration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	switch {
	case err != nil:
		return 0, errors.New("want a duration such as 90s, 10m or 1h30m")
	case d < 0:
		return 0, errors.New("want a duration of 0s or more")
	}
	return min(d, maxDuration), nil
}

func parseNumber(text string) (float64, error) {
	number, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
		return 0, errors.New("want a number such as 0.5")
	}
	return number, nil
}

// parseInteger goes through a float, because Helm writes a million as 1e+06.
func parseInteger[T int | int32](text string) (T, error) {
	number, err := parseNumber(text)
	switch {
	case err != nil || number != math.Trunc(number):
		return 0, errors.New("want a whole number")
	case number < math.MinInt32 || number > math.MaxInt32:
		return 0, errors.New("want a number that fits in 32 bits")
	}
	return T(number), nil
}
