package usage

import (
	"regexp"
	"strings"

	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// The API server makes a pod's name from at most generatedBase characters and five random ones.
const (
	generatedBase   = 58
	generatedLength = generatedBase + 5
)

var (
	ordinal      = regexp.MustCompile(`^\d+$`)
	randomSuffix = regexp.MustCompile(`^[a-z0-9]{5}$`)
	// A word such as "agent" is no hash, which keeps the pods of a deleted web-agent away from web.
	templateHash = regexp.MustCompile(`^([a-z]*\d[a-z0-9]*|[b-df-hj-np-tv-xz]+)$`)
)

// owners ties the name of a pod in one namespace to its workload. cAdvisor's
// series outlive their pods and name no owner, so for a pod that is gone this
// goes by how each controller names its pods.
type owners struct {
	pods map[string]sizing.Workload
	// generating holds the controllers that name their pods NAME-xxxxx.
	generating map[string]sizing.Workload
	workloads  map[sizing.Workload]bool
	namespace  string
	// containers counts the instances that the namespace has now.
	containers int
}

func ownersByNamespace(c *cluster.Cluster) map[string]*owners {
	all := map[string]*owners{}
	for workload, pods := range sizing.Workloads(c) {
		o := all[workload.Namespace]
		if o == nil {
			o = &owners{pods: map[string]sizing.Workload{}, generating: map[string]sizing.Workload{}, workloads: map[sizing.Workload]bool{}, namespace: workload.Namespace}
			all[workload.Namespace] = o
		}
		o.add(workload, pods)
	}
	for _, replicaSet := range c.ReplicaSets {
		if owner, owned := cluster.ControllerOf(replicaSet); owned && all[owner.Namespace] != nil {
			all[owner.Namespace].generating[replicaSet.Name] = sizing.Workload{Namespace: owner.Namespace, Kind: owner.Kind, Name: owner.Name}
		}
	}
	return all
}

func (o *owners) add(workload sizing.Workload, pods []*corev1.Pod) {
	o.workloads[workload] = true
	for _, pod := range pods {
		o.pods[pod.Name] = workload
		o.containers += len(sizing.Containers(&pod.Spec))
		if owner, owned := cluster.ControllerOf(pod); owned && owner.Kind != cluster.DeploymentKind.Kind && owner.Kind != cluster.StatefulSetKind.Kind {
			o.generating[owner.Name] = workload
		}
	}
}

// ofSeries returns the container that a series is of.
func (o *owners) ofSeries(series model.Metric) (_ instance, _ sizing.Key, known bool) {
	from := instance{o.namespace, string(series["pod"]), string(series["container"])}
	workload, known := o.of(from.pod)
	return from, sizing.Key{Workload: workload, Container: from.container}, known
}

func (o *owners) of(pod string) (sizing.Workload, bool) {
	workload, known := o.pods[pod]
	if !known {
		workload = o.byName(pod)
		o.pods[pod] = workload
	}
	return workload, workload != sizing.Workload{}
}

func (o *owners) byName(pod string) sizing.Workload {
	base, suffix := cutLast(pod)
	if set, exists := o.named(base, cluster.StatefulSetKind.Kind); exists && ordinal.MatchString(suffix) {
		return set
	}
	if randomSuffix.MatchString(suffix) {
		if workload, exists := o.generating[base]; exists {
			return workload
		}
		parent, revision := cutLast(base)
		if job, exists := o.named(parent, sizing.CronJobKind, cluster.JobKind.Kind); exists && ordinal.MatchString(revision) {
			return job
		}
		if app, exists := o.named(parent, cluster.DeploymentKind.Kind, "Rollout"); exists && templateHash.MatchString(revision) {
			return app
		}
	}
	if len(pod) == generatedLength {
		return o.byTruncatedName(pod[:generatedBase])
	}
	return sizing.Workload{}
}

func (o *owners) named(name string, kinds ...string) (sizing.Workload, bool) {
	for _, kind := range kinds {
		if workload := (sizing.Workload{Namespace: o.namespace, Kind: kind, Name: name}); o.workloads[workload] {
			return workload, true
		}
	}
	return sizing.Workload{}, false
}

// byTruncatedName finds nothing unless exactly one workload fits.
func (o *owners) byTruncatedName(base string) sizing.Workload {
	const longestHash = 10
	var fitting []sizing.Workload
	for workload := range o.workloads {
		rest, prefixed := strings.CutPrefix(base, workload.Name+"-")
		fits := strings.HasPrefix(workload.Name+"-", base) || prefixed && len(rest) <= longestHash && templateHash.MatchString(rest)
		if fits && workload.Kind != sizing.PodKind && workload.Kind != cluster.StatefulSetKind.Kind {
			fitting = append(fitting, workload)
		}
	}
	if len(fitting) != 1 {
		return sizing.Workload{}
	}
	return fitting[0]
}

func cutLast(name string) (before, after string) {
	dash := strings.LastIndexByte(name, '-')
	return name[:max(dash, 0)], name[dash+1:]
}
