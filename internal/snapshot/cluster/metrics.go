package cluster

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

// metricsTimeout bounds the wait for an API that the API server only passes calls on to.
const metricsTimeout = 15 * time.Second

// MetricsKinds say what nodes and pods really use. They cannot be watched, and many clusters lack them.
var MetricsKinds = []Kind{
	kind(metricsv1beta1.SchemeGroupVersion.WithKind("NodeMetrics"), "nodes", clusterScoped, func(o *Objects) *[]*metricsv1beta1.NodeMetrics { return &o.NodeMetrics }),
	kind(metricsv1beta1.SchemeGroupVersion.WithKind("PodMetrics"), "pods", namespaced, func(o *Objects) *[]*metricsv1beta1.PodMetrics { return &o.PodMetrics }),
}

// FetchNodeMetrics asks the metrics API what every node is using.
func FetchNodeMetrics(ctx context.Context, client kubernetes.Interface) ([]*metricsv1beta1.NodeMetrics, error) {
	return fetchMetrics[*metricsv1beta1.NodeMetrics](ctx, client, "nodes")
}

func fetchMetrics[T Object](ctx context.Context, client kubernetes.Interface, plural string) ([]T, error) {
	ctx, cancel := context.WithTimeout(ctx, metricsTimeout)
	defer cancel()
	return listJSON[T](ctx, client.Discovery().RESTClient().Get().AbsPath("/apis", metricsv1beta1.SchemeGroupVersion.String(), plural))
}

// Usage is what nodes and pods were last seen to use. The zero value knows nothing.
type Usage struct {
	Nodes map[string]Reading
	Pods  map[types.NamespacedName]Reading
}

// Reading is what one node or pod used at one moment.
type Reading struct {
	At               time.Time
	MilliCPU, Memory int64
}

// NodeReadings indexes the metrics API's answer. It leaves out what cannot be true: nothing runs on no memory.
func NodeReadings(nodes []*metricsv1beta1.NodeMetrics) map[string]Reading {
	readings := make(map[string]Reading, len(nodes))
	for _, node := range nodes {
		reading := Reading{At: node.Timestamp.Time, MilliCPU: node.Usage.Cpu().MilliValue(), Memory: node.Usage.Memory().Value()}
		if reading.Memory > 0 {
			readings[node.Name] = reading
		}
	}
	return readings
}

// PodUsage is what Ebb reads of a PodMetrics. For every pod of a large cluster, the API's own type would take hundreds of megabytes.
type PodUsage struct {
	Pod        types.NamespacedName `json:"metadata"`
	Timestamp  metav1.Time          `json:"timestamp"`
	Window     metav1.Duration      `json:"window"`
	Containers []ContainerUsage     `json:"containers"`
}

// ContainerUsage is one container's part of a [PodUsage].
type ContainerUsage struct {
	Name  string `json:"name"`
	Usage struct {
		// CPU is nil if it was not measured.
		CPU    *resource.Quantity `json:"cpu"`
		Memory resource.Quantity  `json:"memory"`
	} `json:"usage"`
}

// UsageIn converts the API's objects.
func UsageIn(pods ...*metricsv1beta1.PodMetrics) []PodUsage {
	all := make([]PodUsage, len(pods))
	for i, pod := range pods {
		all[i] = PodUsage{Pod: NameOf(pod), Timestamp: pod.Timestamp, Window: pod.Window}
		for _, measured := range pod.Containers {
			container := ContainerUsage{Name: measured.Name}
			container.Usage.Memory = *measured.Usage.Memory()
			if cpu, has := measured.Usage[corev1.ResourceCPU]; has {
				container.Usage.CPU = &cpu
			}
			all[i].Containers = append(all[i].Containers, container)
		}
	}
	return all
}

// PodReadings is like [NodeReadings], for pods.
func PodReadings(pods []PodUsage) map[types.NamespacedName]Reading {
	readings := make(map[types.NamespacedName]Reading, len(pods))
	for _, pod := range pods {
		reading := Reading{At: pod.Timestamp.Time}
		for _, container := range pod.Containers {
			if reading.Memory += container.Usage.Memory.Value(); container.Usage.CPU != nil {
				reading.MilliCPU += container.Usage.CPU.MilliValue()
			}
		}
		if reading.Memory > 0 {
			readings[pod.Pod] = reading
		}
	}
	return readings
}
