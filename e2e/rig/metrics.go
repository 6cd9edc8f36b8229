package rig

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"
)

const metricsPath = "/apis/metrics.k8s.io/v1beta1"

// MetricsHealth is how well the metrics API answers.
type MetricsHealth string

// The states of the metrics API.
const (
	MetricsComplete MetricsHealth = "complete"
	MetricsEmpty    MetricsHealth = "empty"
	// MetricsPartial leaves out one pod of each app.
	MetricsPartial MetricsHealth = "partial"
	MetricsFailing MetricsHealth = "failing"
)

// Metrics stands in for metrics-server, behind the real API server's aggregation
// layer and RBAC. No container runs, so each uses what it is told to.
type Metrics struct {
	client kubernetes.Interface

	mu       sync.Mutex
	health   MetricsHealth
	milliCPU map[string]int64
	memory   map[string]resource.Quantity
	readings int
}

// StartMetrics registers the stand-in, and waits until the API server passes calls on. It stops when ctx ends.
func (r *Rig) StartMetrics(ctx context.Context) (*Metrics, error) {
	m := &Metrics{client: r.Client, health: MetricsComplete, milliCPU: map[string]int64{}, memory: map[string]resource.Quantity{}}
	address, err := r.ReserveAddress(ctx)
	if err != nil {
		return nil, err
	}
	certificate, err := tls.LoadX509KeyPair(r.path(servingCertFile), r.path(servingKeyFile))
	if err != nil {
		return nil, err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("GET "+metricsPath, serveMetricsDiscovery)
	mux.HandleFunc("GET "+metricsPath+"/pods", m.servePods)
	mux.HandleFunc("GET "+metricsPath+"/nodes", m.serveNodes)
	server := &http.Server{
		Handler: mux, ReadHeaderTimeout: time.Minute,
		TLSConfig: &tls.Config{Certificates: []tls.Certificate{certificate}, MinVersion: tls.VersionTLS13},
	}
	go server.ServeTLS(listener, "", "")              //nolint:errcheck // It serves until it is closed.
	context.AfterFunc(ctx, func() { server.Close() }) //nolint:errcheck // No caller is left to tell.

	if err := r.registerMetrics(ctx, listener.Addr().(*net.TCPAddr).Port); err != nil {
		return nil, fmt.Errorf("registering the metrics API: %w", err)
	}
	return m, r.WaitFor(ctx, "the metrics API", func(ctx context.Context) error {
		return r.Client.Discovery().RESTClient().Get().AbsPath(metricsPath, "pods").Do(ctx).Error()
	})
}

// registerMetrics uses the only kind of Service that can lead to loopback.
func (r *Rig) registerMetrics(ctx context.Context, port int) error {
	service := &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: "metrics-server"},
		Spec:       corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: loopback},
	}
	if _, err := r.Client.CoreV1().Services(metav1.NamespaceSystem).Create(ctx, service, metav1.CreateOptions{}); err != nil {
		return err
	}
	return r.RegisterMetricsAPI(ctx, service.Name, port)
}

// RegisterMetricsAPI has the API server pass the metrics API on to a Service in kube-system.
func (r *Rig) RegisterMetricsAPI(ctx context.Context, service string, port int) error {
	apiService := fmt.Appendf(nil, `{"apiVersion": "apiregistration.k8s.io/v1", "kind": "APIService", "metadata": {"name": "v1beta1.metrics.k8s.io"},
		"spec": {"group": "metrics.k8s.io", "version": "v1beta1", "groupPriorityMinimum": 100, "versionPriority": 100,
		"insecureSkipTLSVerify": true, "service": {"namespace": %q, "name": %q, "port": %d}}}`, metav1.NamespaceSystem, service, port)
	return r.Client.Discovery().RESTClient().Post().AbsPath("/apis/apiregistration.k8s.io/v1/apiservices").
		SetHeader("Content-Type", "application/json").Body(apiService).Do(ctx).Error()
}

// UseAThird has each of the apps' pods use a third of the CPU and memory in its template.
func (m *Metrics) UseAThird(apps ...App) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, app := range apps {
		m.milliCPU[app.Name] = app.MilliCPU / 3
	}
}

// Forget ends the readings of an app's pods.
func (m *Metrics) Forget(app App) {
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.milliCPU, app.Name)
}

// UseMemory sets what a node as a whole uses. Other nodes have no reading.
func (m *Metrics) UseMemory(node, amount string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.memory[node] = resource.MustParse(amount)
}

// SetHealth changes the answers from now on.
func (m *Metrics) SetHealth(health MetricsHealth) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.health = health
}

// Readings counts the calls for pods' usage, failed ones too.
func (m *Metrics) Readings() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.readings
}

func serveMetricsDiscovery(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, &metav1.APIResourceList{
		TypeMeta:     metav1.TypeMeta{APIVersion: "v1", Kind: "APIResourceList"},
		GroupVersion: metricsv1beta1.SchemeGroupVersion.String(),
		APIResources: []metav1.APIResource{{Name: "pods", Namespaced: true, Kind: "PodMetrics", Verbs: []string{"list"}}},
	})
}

func (m *Metrics) serveNodes(w http.ResponseWriter, _ *http.Request) {
	m.mu.Lock()
	defer m.mu.Unlock()
	list := &metricsv1beta1.NodeMetricsList{TypeMeta: metav1.TypeMeta{APIVersion: metricsv1beta1.SchemeGroupVersion.String(), Kind: "NodeMetricsList"}}
	for node, used := range m.memory {
		list.Items = append(list.Items, metricsv1beta1.NodeMetrics{
			ObjectMeta: metav1.ObjectMeta{Name: node}, Timestamp: metav1.Now(), Usage: corev1.ResourceList{corev1.ResourceMemory: used},
		})
	}
	writeJSON(w, list)
}

func (m *Metrics) servePods(w http.ResponseWriter, request *http.Request) {
	pods, err := m.client.CoreV1().Pods(metav1.NamespaceAll).List(request.Context(), metav1.ListOptions{})
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.readings++; err != nil || m.health == MetricsFailing {
		http.Error(w, "the stand-in is failing", http.StatusServiceUnavailable)
		return
	}
	list := &metricsv1beta1.PodMetricsList{TypeMeta: metav1.TypeMeta{APIVersion: metricsv1beta1.SchemeGroupVersion.String(), Kind: "PodMetricsList"}}
	seen := map[string]bool{}
	for i := range pods.Items {
		pod := &pods.Items[i]
		app := pod.Labels[appLabel]
		leftOut := m.health == MetricsEmpty || m.health == MetricsPartial && !seen[app]
		if seen[app] = true; !leftOut && m.milliCPU[app] > 0 {
			list.Items = append(list.Items, usageOf(pod, m.milliCPU[app]))
		}
	}
	writeJSON(w, list)
}

func usageOf(pod *corev1.Pod, milliCPU int64) metricsv1beta1.PodMetrics {
	return metricsv1beta1.PodMetrics{
		ObjectMeta: metav1.ObjectMeta{Namespace: pod.Namespace, Name: pod.Name},
		Timestamp:  metav1.Now(), Window: metav1.Duration{Duration: time.Second},
		Containers: []metricsv1beta1.ContainerMetrics{{Name: pod.Spec.Containers[0].Name, Usage: corev1.ResourceList{
			corev1.ResourceCPU:    *resource.NewMilliQuantity(milliCPU, resource.DecimalSI),
			corev1.ResourceMemory: *resource.NewQuantity(milliCPU*memoryPerMilliCPU, resource.BinarySI),
		}}},
	}
}

func writeJSON[T metav1.APIResourceList | metricsv1beta1.PodMetricsList | metricsv1beta1.NodeMetricsList](w http.ResponseWriter, body *T) {
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(body) // It fails only if the caller has gone.
}
