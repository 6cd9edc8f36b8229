package prices

import (
	"bytes"
	"embed"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"sync"

	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
)

// List is one cloud's on-demand prices for Linux machines, in US dollars.
type List struct {
	ebbv1.PriceList
	// Types are by name.
	Types map[string]*MachineType
}

// MachineType is one line of a [List].
type MachineType struct {
	Name string
	// Shape is zero if the list has only the type's prices.
	Shape
	// Hourly has the price by region.
	Hourly map[string]float64
}

// Shape is what a machine has, before anything is reserved.
type Shape struct {
	Cores, MemoryGiB, GPUs float64
	Architecture           string
}

//go:embed lists/*.csv
var builtIn embed.FS

var lists = map[ebbv1.Cloud]func() *List{ebbv1.AWS: lazily(ebbv1.AWS), ebbv1.Azure: lazily(ebbv1.Azure), ebbv1.Google: lazily(ebbv1.Google)}

func lazily(cloud ebbv1.Cloud) func() *List {
	return sync.OnceValue(func() *List {
		file, err := builtIn.ReadFile("lists/" + string(cloud) + ".csv")
		utilruntime.Must(err)
		list, err := ReadList(cloud, bytes.NewReader(file))
		utilruntime.Must(err) // A test reads every one.
		return list
	})
}

// ListOf returns a cloud's built-in list, which nobody may change.
func ListOf(cloud ebbv1.Cloud) *List { return lists[cloud]() }

// A list's file has its date, its source and a header, and then a line for each type.
const headLines = 3

var shapeColumns = []string{"type", "architecture", "cores", "memoryGiB", "gpus"}

// ReadList reads what [List.Write] wrote.
func ReadList(cloud ebbv1.Cloud, r io.Reader) (*List, error) {
	reader := csv.NewReader(r)
	reader.FieldsPerRecord = -1
	lines, err := reader.ReadAll()
	if err != nil {
		return nil, err
	}
	if len(lines) < headLines || len(lines[0]) != 2 || len(lines[1]) != 2 || len(lines[2]) < len(shapeColumns) {
		return nil, errors.New("want a date, a source and a header")
	}
	list := &List{PriceList: ebbv1.PriceList{Cloud: cloud, Date: lines[0][1], Source: lines[1][1]}, Types: map[string]*MachineType{}}
	for _, line := range lines[headLines:] {
		if list.Types[line[0]], err = readType(line, lines[2]); err != nil {
			return nil, fmt.Errorf("type %s: %w", line[0], err)
		}
	}
	return list, nil
}

func readType(line, header []string) (*MachineType, error) {
	if len(line) != len(header) {
		return nil, fmt.Errorf("it has %d fields, and the header %d", len(line), len(header))
	}
	var errs []error
	number := func(field string) float64 {
		value, err := strconv.ParseFloat(field, 64)
		errs = append(errs, err)
		return value
	}
	t := &MachineType{Name: line[0], Shape: Shape{number(line[2]), number(line[3]), number(line[4]), line[1]}, Hourly: map[string]float64{}}
	for i := len(shapeColumns); i < len(line); i++ {
		if line[i] != "" {
			t.Hourly[header[i]] = number(line[i])
		}
	}
	return t, errors.Join(errs...)
}

// Write writes the list as CSV, with a column for each region.
func (l *List) Write(w io.Writer) error {
	everywhere := sets.New[string]()
	for _, t := range l.Types {
		everywhere.Insert(slices.Collect(maps.Keys(t.Hourly))...)
	}
	regions := sets.List(everywhere)
	number := func(x float64) string { return strconv.FormatFloat(x, 'g', 7, 64) }
	lines := [][]string{{"date", l.Date}, {"source", l.Source}, slices.Concat(shapeColumns, regions)}
	for _, name := range slices.Sorted(maps.Keys(l.Types)) {
		t := l.Types[name]
		line := []string{name, t.Architecture, number(t.Cores), number(t.MemoryGiB), number(t.GPUs)}
		for _, region := range regions {
			if hourly, sold := t.Hourly[region]; sold {
				line = append(line, number(hourly))
			} else {
				line = append(line, "")
			}
		}
		lines = append(lines, line)
	}
	return csv.NewWriter(w).WriteAll(lines)
}
