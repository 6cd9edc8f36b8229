package sizing

import (
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/internal/settings"
)

// Report is what `ebb sizes` prints.
type Report struct {
	metav1.TypeMeta `json:",inline"`
	// Source names where the usage came from.
	Source    string         `json:"source"`
	Summary   Summary        `json:"summary"`
	Workloads []WorkloadSize `json:"workloads"`
	Warnings  []string       `json:"warnings,omitempty"`
	// Targets are for [Fit].
	Targets Targets `json:"-"`
}

// Summary adds up the requests of all pods.
type Summary struct {
	Current     Requests `json:"current"`
	Recommended Requests `json:"recommended"`
	Automatic   Requests `json:"automatic"`
}

// WorkloadSize describes a workload by its newest pod.
type WorkloadSize struct {
	Workload   `json:",inline"`
	Pods       int             `json:"pods"`
	Containers []ContainerSize `json:"containers"`
}

// ContainerSize is the advice for one container.
type ContainerSize struct {
	Name        string   `json:"name"`
	Sidecar     bool     `json:"sidecar,omitempty"`
	Current     Requests `json:"current"`
	Recommended Requests `json:"recommended"`
	// Automatic is what Ebb would set itself. It differs where a recommendation is only advice.
	Automatic Requests        `json:"automatic"`
	Policy    settings.Policy `json:"policy"`
	Evidence  Evidence        `json:"evidence"`
	Reasons   []Reason        `json:"reasons,omitempty"`
}

// Requests of CPU and memory. Zero means none.
type Requests struct {
	CPU    resource.Quantity `json:"cpu"`
	Memory resource.Quantity `json:"memory"`
}

func (r *Requests) add(more Requests) {
	r.CPU.Add(more.CPU)
	r.Memory.Add(more.Memory)
}

// Evidence is the usage behind a recommendation.
type Evidence struct {
	CPU         *Measure     `json:"cpu,omitempty"`
	Memory      *Measure     `json:"memory,omitempty"`
	LastOOMKill *metav1.Time `json:"lastOOMKill,omitempty"`
}

// Measure is the figure that a policy starts from.
type Measure struct {
	// Statistic reads like "p93" or "peak".
	Statistic     string            `json:"statistic"`
	Used          resource.Quantity `json:"used"`
	MarginPercent int64             `json:"marginPercent"`
	// History is the time for which there are samples.
	History      metav1.Duration `json:"history"`
	LatestSample metav1.Time     `json:"latestSample"`
}
