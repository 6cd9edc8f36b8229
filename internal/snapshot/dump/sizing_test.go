package dump

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

const guardsYAML = `---
{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {containers: [{name: main}]}}
---
{apiVersion: v1, kind: LimitRange, metadata: {name: l}, spec: {limits: [{type: Container, min: {cpu: 50m}}]}}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata: {name: h}
spec:
  metrics:
  - {type: External, external: {metric: {name: PRIVATE}}}
  - {type: Resource, resource: {name: cpu, target: {type: Utilization, averageUtilization: 60}}}
status: {currentMetrics: [{type: External, external: {metric: {name: PRIVATE}}}]}
---
apiVersion: autoscaling.k8s.io/v1
kind: VerticalPodAutoscaler
metadata: {name: v, annotations: {note: PRIVATE}}
spec: {targetRef: {kind: Deployment, name: web}, updatePolicy: {updateMode: "Off"}}
`

func TestASnapshotKeepsWhatGuardsASize(t *testing.T) {
	snapshot := written(t, Redact(mustRead(t, nodeYAML+guardsYAML), "ebb"), YAML)
	assert.NotContains(t, snapshot, "PRIVATE")

	c := cluster.New(mustRead(t, snapshot))
	assert.Equal(t, "50m", c.LimitRanges[0].Spec.Limits[0].Min.Cpu().String())
	assert.EqualValues(t, 60, *c.HPAs[0].Spec.Metrics[1].Resource.Target.AverageUtilization)
	assert.Equal(t, "web", c.VPAs[0].Spec.TargetRef.Name)
	assert.False(t, c.VPAs[0].ChangesPods())
	assert.Empty(t, SizingWarnings(c))
}

func TestSizingWarnsOfADumpWithoutGuards(t *testing.T) {
	objects, err := ReadWorkloads([]string{Stdin}, strings.NewReader(guardsYAML))
	require.NoError(t, err)
	objects.HPAs, objects.VPAs = nil, nil
	assert.Equal(t, []string{
		"the dump lacks HorizontalPodAutoscalers and VerticalPodAutoscalers, so the sizes assume that the cluster has none. " +
			"Add the output of: kubectl get horizontalpodautoscalers -A -o json; kubectl get verticalpodautoscalers -A -o json",
	}, SizingWarnings(cluster.New(objects)))
}

func TestAnOldHPAKeepsItsMetrics(t *testing.T) {
	metrics := mustRead(t, nodeYAML+`---
apiVersion: autoscaling/v1
kind: HorizontalPodAutoscaler
metadata:
  name: h
  annotations: {autoscaling.alpha.kubernetes.io/metrics: '[{"type": "Resource", "resource": {"name": "memory", "targetAverageUtilization": 70}}]'}
spec: {targetCPUUtilizationPercentage: 50}
`).HPAs[0].Spec.Metrics
	require.Len(t, metrics, 2)
	assert.Equal(t, corev1.ResourceMemory, metrics[0].Resource.Name)
	assert.Equal(t, corev1.ResourceCPU, metrics[1].Resource.Name)
}
