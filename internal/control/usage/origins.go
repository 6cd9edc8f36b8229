package usage

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
)

// clusterLabels are the usual names for the label that tells a series's cluster.
var clusterLabels = []string{"cluster", "cluster_id", "cluster_name", "k8s_cluster", "k8s_cluster_name", "kube_cluster", "kubernetes_cluster"}

const (
	// cgroupLabel is cAdvisor's, and has the pod's UID.
	cgroupLabel = "id"
	// maxHandover is longer than a pod's series outlive it, once another has its name.
	maxHandover = time.Hour

	pickTheCluster = "pick this cluster's with sizing.prometheus.clusterLabels or --prometheus-cluster-labels"
)

// podCgroup matches the cgroupfs and the systemd driver's paths. A static pod's UID has no dashes.
var podCgroup = regexp.MustCompile(`pod([0-9a-f][0-9a-f_-]{31,35})`)

// origins notices when the series that would be merged for a workload come from several clusters. Two
// scrapers of one cluster differ in other labels, and agree on the cluster's name and on each pod's UID.
type origins struct {
	// isPicked is true if the settings say which series are the cluster's.
	isPicked bool
	names    map[workloadLabel]model.LabelValue
	// lives are by the pod's name, and then by its UID.
	lives map[instance]map[string]span
}

type workloadLabel struct {
	key   sizing.Key
	label string
}

type span struct{ first, last model.Time }

func newOrigins(isPicked bool) *origins {
	return &origins{isPicked: isPicked, names: map[workloadLabel]model.LabelValue{}, lives: map[instance]map[string]span{}}
}

// check takes the answers for each namespace in the order of time.
func (o *origins) check(matrix model.Matrix, owners *owners) error {
	streams := slices.DeleteFunc(slices.Clone(matrix), func(stream *model.SampleStream) bool { return len(stream.Values) == 0 })
	slices.SortFunc(streams, func(a, b *model.SampleStream) int { return cmp.Compare(a.Values[0].Timestamp, b.Values[0].Timestamp) })
	for _, stream := range streams {
		from, key, known := owners.ofSeries(stream.Metric)
		if !known {
			continue
		}
		if err := o.checkNames(key, stream.Metric); err != nil {
			return err
		}
		if !o.isPicked && o.hasTwin(from, stream) {
			return fmt.Errorf("the series come from several clusters, as two pods named %q ran at once: %s", from.pod, pickTheCluster)
		}
	}
	return nil
}

func (o *origins) checkNames(key sizing.Key, series model.Metric) error {
	for _, label := range clusterLabels {
		at, name := workloadLabel{key, label}, series[model.LabelName(label)]
		switch other := o.names[at]; {
		case name == "":
		case other == "":
			o.names[at] = name
		case other != name:
			return fmt.Errorf("the series come from several clusters, with %s=%.100q and %.100q: %s", label, min(name, other), max(name, other), pickTheCluster)
		}
	}
	return nil
}

// hasTwin notes a series, and reports whether another pod has had the same name all the while.
func (o *origins) hasTwin(from instance, stream *model.SampleStream) bool {
	cgroup := podCgroup.FindStringSubmatch(string(stream.Metric[cgroupLabel]))
	if cgroup == nil {
		return false
	}
	if o.lives[from] == nil {
		o.lives[from] = map[string]span{}
	}
	uid, lives := strings.ReplaceAll(cgroup[1], "_", "-"), o.lives[from]
	life := span{stream.Values[0].Timestamp, stream.Values[len(stream.Values)-1].Timestamp}
	// A static pod gets its UID back when its manifest is rolled back.
	if earlier, seen := lives[uid]; seen && life.first.Sub(earlier.last) < maxHandover/2 {
		life = span{earlier.first, max(life.last, earlier.last)}
	}
	lives[uid] = life
	for other, theirs := range lives {
		if other != uid && min(life.last, theirs.last).Sub(max(life.first, theirs.first)) > maxHandover {
			return true
		}
	}
	return false
}

func (o *origins) forget(kept *History, now time.Time) {
	maps.DeleteFunc(o.names, func(at workloadLabel, _ model.LabelValue) bool { return kept.records[at.key] == nil })
	maps.DeleteFunc(o.lives, func(_ instance, lives map[string]span) bool {
		maps.DeleteFunc(lives, func(_ string, life span) bool { return now.Sub(life.last.Time()) > maxHandover })
		return len(lives) == 0
	})
}
