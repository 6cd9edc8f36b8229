package cluster

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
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

func fetchMetrics[T Object](ctx context.Context, client kubernetes.Interface, resource string) ([]T, error) {
	ctx, cancel := context.WithTimeout(ctx, metricsTimeout)
	defer cancel()
	return listJSON[T](ctx, client.Discovery().RESTClient().Get().AbsPath("/apis", metricsv1beta1.SchemeGroupVersion.String(), resource))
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

func (r *Reading) add(used corev1.ResourceList) {
	r.MilliCPU, r.Memory = r.MilliCPU+used.Cpu().MilliValue(), r.Memory+used.Memory().Value()
}

// NodeReadings indexes the metrics API's answer. It leaves out what cannot be true: nothing runs on no memory.
func NodeReadings(nodes []*metricsv1beta1.NodeMetrics) map[string]Reading {
	readings := make(map[string]Reading, len(nodes))
	for _, node := range nodes {
		reading := Reading{At: node.Timestamp.Time}
		if reading.add(node.Usage); reading.Memory > 0 {
			readings[node.Name] = reading
		}
	}
	return readings
}

// PodReadings is like [NodeReadings], for pods.
func PodReadings(pods []*metricsv1beta1.PodMetrics) map[types.NamespacedName]Reading {
	readings := make(map[types.NamespacedName]Reading, len(pods))
	for _, pod := range pods {
		reading := Reading{At: pod.Timestamp.Time}
		for _, container := range pod.Containers {
			reading.add(container.Usage)
		}
		if reading.Memory > 0 {
			readings[NameOf(pod)] = reading
		}
	}
	return readings
}
