package cluster

import (
	"encoding/json"
	"math"
	"net/http"
	"net/http/httptest"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
)

func amounts(text string) corev1.ResourceList {
	amount := resource.MustParse(text)
	return corev1.ResourceList{corev1.ResourceCPU: amount, corev1.ResourceMemory: amount, corev1.ResourcePods: amount, "example.com/gpu": amount}
}

func TestTheCachesCapWhatWouldOverflow(t *testing.T) {
	for _, huge := range []string{"1e99", "1e400", "8Ei", "10P"} {
		node := &corev1.Node{Status: corev1.NodeStatus{Allocatable: amounts(huge)}}
		pod := &corev1.Pod{Spec: corev1.PodSpec{
			Containers:                    []corev1.Container{{Resources: corev1.ResourceRequirements{Requests: amounts(huge)}}},
			TerminationGracePeriodSeconds: new(int64(math.MaxInt64)),
		}}
		for _, object := range []Object{node, pod} {
			_, err := newSharedParts().trim(object)
			require.NoError(t, err)
		}
		for name, request := range pod.Spec.Containers[0].Resources.Requests {
			room := node.Status.Allocatable[name]
			assert.Positive(t, room.MilliValue(), "%s of %s", huge, name)
			assert.Greater(t, request.MilliValue(), room.MilliValue(), "%s of %s", huge, name)
		}
		assert.Positive(t, 2*time.Duration(*pod.Spec.TerminationGracePeriodSeconds)*time.Second)
	}
}

func TestEveryAmountOfAWorkloadIsCapped(t *testing.T) {
	const (
		list      = `{"memory": "1e99"}`
		resources = `"resources": {"requests": ` + list + `, "limits": ` + list + `}`
		spec      = `{"overhead": ` + list + `, ` + resources + `, "containers": [{` + resources + `}], "initContainers": [{` + resources + `}]}`
		status    = `"allocatedResources": ` + list + `, ` + resources
		template  = `{"spec": {"template": {"spec": ` + spec + `}}}`
	)
	for kind, manifest := range map[string]string{
		"Pod":        `{"spec": ` + spec + `, "status": {` + status + `, "containerStatuses": [{` + status + `}], "initContainerStatuses": [{` + status + `}]}}`,
		"Deployment": template, "ReplicaSet": template, "StatefulSet": template, "DaemonSet": template, "Job": template, "ReplicationController": template,
		"ResourceQuota": `{"spec": {"hard": ` + list + `}, "status": {"hard": ` + list + `, "used": ` + list + `}}`,
		"LimitRange":    `{"spec": {"limits": [{"min": ` + list + `, "max": ` + list + `, "default": ` + list + `, "defaultRequest": ` + list + `}]}}`,
		"PodMetrics":    `{"containers": [{"usage": ` + list + `}]}`,
	} {
		object := KindNamed(kind).New()
		require.NoError(t, json.Unmarshal([]byte(manifest), object), kind)
		CapAmounts(object)
		capped, err := json.Marshal(object)
		require.NoError(t, err)
		assert.NotContains(t, string(capped), "1e99", kind)
		assert.Equal(t, strings.Count(manifest, "memory"), strings.Count(string(capped), "memory"), kind)
	}
}

func TestListsAreCappedToo(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, err := w.Write([]byte(map[string]string{
			"pods":  `{"apiVersion": "v1", "kind": "PodList", "items": [{"spec": {"overhead": {"cpu": "1e99"}}}]}`,
			"nodes": `{"items": [{"usage": {"memory": "1e99"}}]}`,
		}[path.Base(r.URL.Path)]))
		assert.NoError(t, err)
	}))
	defer server.Close()
	client := kubernetes.NewForConfigOrDie(&rest.Config{Host: server.URL})

	var objects Objects
	require.NoError(t, fetchKind(t.Context(), client, KindNamed("Pod"), &objects))
	assert.Equal(t, "100G", objects.Pods[0].Spec.Overhead.Cpu().String())

	metrics, err := FetchNodeMetrics(t.Context(), client)
	require.NoError(t, err)
	assert.Equal(t, "128Ti", metrics[0].Usage.Memory().String())
}
