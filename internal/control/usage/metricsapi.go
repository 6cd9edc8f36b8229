package usage

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// maxReadingAge is how old the metrics API's own reading may be.
const maxReadingAge = 5 * time.Minute

// ReadMetricsAPI returns what every pod is using.
func ReadMetricsAPI(ctx context.Context, client kubernetes.Interface) ([]cluster.PodUsage, error) {
	result := client.Discovery().RESTClient().Get().
		AbsPath("/apis", metricsv1beta1.SchemeGroupVersion.String(), "pods").SetHeader("Accept", runtime.ContentTypeJSON).Do(ctx)
	body, err := result.Raw()
	var list struct {
		Items []cluster.PodUsage `json:"items"`
	}
	switch {
	case apierrors.IsNotFound(err):
		return nil, errors.New("the cluster has no metrics API: install metrics-server, or set sizing.prometheus.url")
	case err != nil:
		err = result.Error() // It has the server's own words.
	default:
		err = json.Unmarshal(body, &list)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the metrics API: %w", err)
	}
	return list.Items, nil
}

// reading is what one instance is using.
type reading struct {
	// since is the start of the time over which the CPU was measured.
	since             time.Time
	millicores, bytes int64
}

// readingsOf leaves out what cannot be true: no running container uses no memory.
func readingsOf(pods []cluster.PodUsage, now time.Time) map[instance]reading {
	readings := make(map[instance]reading, len(pods))
	for i := range pods {
		pod := &pods[i]
		for _, container := range pod.Containers {
			if container.Usage.CPU == nil {
				continue
			}
			r := reading{pod.Timestamp.Add(-pod.Window.Duration), container.Usage.CPU.MilliValue(), container.Usage.Memory.Value()}
			if r.millicores >= 0 && 0 < r.bytes && r.bytes <= maxBytes && now.Sub(pod.Timestamp.Time) <= maxReadingAge {
				readings[instance{pod.Pod.Namespace, pod.Pod.Name, container.Name}] = r
			}
		}
	}
	return readings
}

// busiest merges the replicas of one container in one reading.
type busiest struct {
	millicores, bytes int64
	// serving is true if some replica is, and warm if one of those is past its start-up.
	serving, warm bool
	partial       bool
}

// Sample takes in one answer of the metrics API, and reports whether it held anything of use.
//
// While a replica is missing, the others can show that more memory is needed,
// but not that less of anything is: the busiest may be the missing one.
func (h *History) Sample(c *cluster.Cluster, s *settings.Sizing, pods []cluster.PodUsage, now time.Time) bool {
	readings, merged := readingsOf(pods, now), map[sizing.Key]busiest{}
	startup, interval := s.StartupPeriod.Duration, s.SampleInterval.Duration
	for replica := range replicasIn(c) {
		b := merged[replica.key]
		if r, read := readings[replica.instance]; read {
			b.bytes, b.serving = max(b.bytes, r.bytes), b.serving || replica.serving
			if startup > 0 && r.since.Sub(replica.started) < startup {
				h.record(replica.key).Starts.addPeak(now, max(1, r.millicores))
			} else if replica.serving {
				b.millicores, b.warm = max(b.millicores, r.millicores), true
			}
		} else if replica.owesSample(2*interval, now) {
			b.partial = true
		}
		merged[replica.key] = b
	}
	for key, b := range merged {
		r := h.record(key)
		r.Seen, r.CPU.Partial, r.Memory.Partial = now.Unix(), b.partial, b.partial
		if b.bytes > 0 {
			r.Memory.addPeak(now, b.bytes)
		}
		if b.serving && !b.partial {
			r.Memory.cover(now, interval)
		}
		if b.warm && !b.partial {
			r.CPU.addCPU(now, interval, b.millicores)
		}
	}
	h.notePressure(c, readings, now)
	return len(readings) > 0
}
