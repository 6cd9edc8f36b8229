package offers

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/prices"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

const (
	// largestCores bounds what the loss of one machine takes with it, unless the pool's own are larger.
	largestCores = 32
	// currentGeneration is the oldest on AWS and Azure that stands in for a burstable type.
	currentGeneration = 5
)

// Type is a type of machine whose shape is known.
type Type struct {
	Name string
	// Cloud is empty for one of the settings.
	Cloud ebbv1.Cloud
	prices.Shape
}

// TypesBeside returns the types that could stand beside a node: those of the settings, and those that its cloud sells in its region.
func TypesBeside(v *decide.View, model *decide.Node) (types []Type) {
	for _, own := range v.Settings.Prices.MachineTypes {
		shape := prices.Shape{Cores: float64(own.CPU) / 1000, MemoryGiB: float64(own.Memory) / gibibyte, Architecture: cluster.PlatformOf(model.Node).Architecture}
		if list, _ := prices.Find(own.Name); list == nil {
			types = append(types, Type{Name: own.Name, Shape: shape})
		}
	}
	list, _ := prices.Find(cluster.InstanceType(model.Node))
	if list == nil {
		return types
	}
	for _, name := range slices.Sorted(maps.Keys(list.Types)) {
		if t := list.Types[name]; t.Cores > 0 && t.Hourly[cluster.Region(model.Node)] > 0 {
			types = append(types, Type{name, list.Cloud, t.Shape})
		}
	}
	return types
}

// typeOf returns a node's own type. Its shape is zero if that is not known.
func typeOf(v *decide.View, n *decide.Node) Type {
	name := cluster.InstanceType(n.Node)
	if list, t := prices.Find(name); t != nil {
		return Type{t.Name, list.Cloud, t.Shape}
	}
	own, _ := v.Settings.Prices.MachineType(name)
	return Type{Name: name, Shape: prices.Shape{Cores: float64(own.CPU) / 1000, MemoryGiB: float64(own.Memory) / gibibyte}}
}

var azureSize = regexp.MustCompile(`^Standard_([A-Z]+)[0-9]+(?:-[0-9]+)?(.*)$`)

// Family is a type's name without its size: m6i, Dsv5 or n2.
func (t Type) Family() string {
	if parts := azureSize.FindStringSubmatch(t.Name); parts != nil {
		return parts[1] + strings.ReplaceAll(parts[2], "_", "")
	}
	return t.Name[:strings.IndexAny(t.Name+".", ".-")]
}

// ordinaryNames match the types for steady, general work, and not the burstable, bare-metal or specialized ones.
var ordinaryNames = map[ebbv1.Cloud]*regexp.Regexp{
	ebbv1.AWS:    regexp.MustCompile(`^[cmr](?P<generation>\d+)[agi]?(?P<traits>[a-z]*)\.\d*x?large$`),
	ebbv1.Azure:  regexp.MustCompile(`^Standard_[DEF]\d+[alp]*(?P<traits>d?)l?s_v(?P<generation>\d+)$`),
	ebbv1.Google: regexp.MustCompile(`^(?:[cnt]|(?P<traits>e))(?P<generation>\d)[ad]?-(?:standard|highcpu|highmem)-\d+$`),
}

var burstableNames = regexp.MustCompile(`^(?:t\d[a-z]?\.|Standard_B|e2-(?:micro|small|medium)$)`)

// isBurstable is true of a type whose cores are shared, and so not as good as others.
func (t Type) isBurstable() bool { return t.Cloud != "" && burstableNames.MatchString(t.Name) }

// lineage is what a type's name says of its processor and its disks.
type lineage struct {
	generation int
	traits     string
}

func (t Type) lineage() (_ lineage, isOrdinary bool) {
	names := ordinaryNames[t.Cloud]
	if names == nil || !names.MatchString(t.Name) {
		return lineage{}, false
	}
	parts := names.FindStringSubmatch(t.Name)
	generation, _ := strconv.Atoi(parts[names.SubexpIndex("generation")]) // It is digits.
	return lineage{generation, parts[names.SubexpIndex("traits")]}, true
}

// StandsInFor reports whether a node's pods can be expected to run as well on this type, core for core: it is of the same
// family, or else as new and with the same local disks and network.
func (t Type) StandsInFor(v *decide.View, model *decide.Node) bool {
	own := typeOf(v, model)
	switch {
	case t.Cores > max(own.Cores, largestCores) || strings.Contains(t.Name, "metal") || t.isBurstable():
		return false
	case t.Cloud == "" || t.Family() == own.Family():
		return true
	}
	is, isOrdinary := t.lineage()
	was, wasOrdinary := own.lineage()
	if own.isBurstable() && t.Cloud != ebbv1.Google {
		was, wasOrdinary = lineage{generation: currentGeneration}, true
	}
	if t.Cloud == ebbv1.Google {
		// Later generations attach other kinds of disk.
		return isOrdinary && wasOrdinary && is.generation == was.generation && (is.traits == "" || is.traits == was.traits)
	}
	return isOrdinary && wasOrdinary && is.generation >= was.generation && is.traits == was.traits
}

// Cheapest keeps, of the offers that differ only in their type and price, the cheapest.
func Cheapest(offers []*decide.Offer) []*decide.Offer {
	type shape struct {
		pool, only         *decide.Pool
		zone, architecture string
		isSpot             bool
		milliCPU, memory   int64
	}
	seen := map[shape]bool{}
	slices.SortStableFunc(offers, func(a, b *decide.Offer) int { return cmp.Compare(a.Price.Hourly, b.Price.Hourly) })
	return slices.DeleteFunc(offers, func(o *decide.Offer) bool {
		capacity := o.Template.Status.Capacity
		key := shape{o.Pool, o.Only, o.Zone(), cluster.PlatformOf(o.Template).Architecture, cluster.IsSpot(o.Template), capacity.Cpu().MilliValue(), capacity.Memory().Value()}
		defer func() { seen[key] = true }()
		return seen[key]
	})
}
