package clusterapi_test

import (
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	capi "github.com/ebb-autoscaler/ebb/internal/testing/clusterapitest"
	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/conformance"
)

func (f *fixture) declare(capacity map[string]string) {
	for key, value := range capacity {
		f.Annotate(f.Kind, general, capi.Capacity+key, value)
	}
}

func amounts(resources corev1.ResourceList) map[corev1.ResourceName]string {
	texts := map[corev1.ResourceName]string{}
	for name, amount := range resources {
		texts[name] = amount.String()
	}
	return texts
}

func TestAnnotationsWinOverTheTemplates(t *testing.T) {
	f := newFixture(t, capi.MachineDeployment)
	f.Patch(capi.InfraTemplate, general, "status: {capacity: {hugepages-2Mi: 1Gi}, nodeInfo: {architecture: arm64, operatingSystem: windows}}")
	f.Patch(capi.MachineDeployment, general, `
spec:
  template:
    metadata:
      labels:
        node-role.kubernetes.io/worker: ""
        a.node-restriction.kubernetes.io/tier: gold
        node.cluster.x-k8s.io/team: replaced
        notnode.cluster.x-k8s.io/stays: on-the-machine
    spec:
      failureDomain: zone-a
      taints:
      - {key: dedicated, value: replaced, effect: NoSchedule, propagation: Always}
      - {key: dedicated, value: kept, effect: NoExecute, propagation: Always}`)
	f.declare(map[string]string{
		"cpu": "8", "ephemeral-disk": "100Gi", "maxPods": "58", "gpu-type": "amd.com/gpu", "gpu-count": "2",
		"labels": "node.cluster.x-k8s.io/team=search, node.kubernetes.io/instance-type=m1", "taints": "dedicated=search:NoSchedule",
	})

	node, err := f.backend.Template(t.Context(), general)
	require.NoError(t, err)
	assert.Equal(t, map[corev1.ResourceName]string{
		"cpu": "8", "memory": "16Gi", "ephemeral-storage": "100Gi", "pods": "58", "amd.com/gpu": "2", "hugepages-2Mi": "1Gi",
	}, amounts(node.Status.Allocatable))
	assert.Equal(t, map[string]string{
		"kubernetes.io/hostname": "general-template", "kubernetes.io/arch": "arm64", "kubernetes.io/os": "windows",
		"topology.kubernetes.io/zone": "zone-a", "node.kubernetes.io/instance-type": "m1",
		"node-role.kubernetes.io/worker": "", "a.node-restriction.kubernetes.io/tier": "gold", "node.cluster.x-k8s.io/team": "search",
	}, node.Labels)
	assert.Equal(t, []corev1.Taint{
		{Key: "dedicated", Value: "search", Effect: corev1.TaintEffectNoSchedule},
		{Key: "dedicated", Value: "kept", Effect: corev1.TaintEffectNoExecute},
	}, node.Spec.Taints)
}

func TestAnnotationsDoWithoutTheInfrastructureTemplate(t *testing.T) {
	for cause, arrange := range map[string]func(*fixture){
		"not found": func(f *fixture) { f.Delete(capi.InfraTemplate, general) },
		"does not serve": func(f *fixture) {
			f.Patch(f.Kind, general, "spec: {template: {spec: {infrastructureRef: {apiGroup: example.com}}}}")
		},
		"permission denied": func(f *fixture) {
			f.intercept("/testmachinetemplates/", 0, func(w http.ResponseWriter, r *http.Request) bool {
				conformance.Kubernetes().Deny(w, r)
				return true
			})
		},
	} {
		t.Run(cause, func(t *testing.T) {
			f := newFixture(t, capi.MachineDeployment)
			arrange(f)
			f.declare(map[string]string{"cpu": "2"})
			_, err := f.backend.Template(t.Context(), general)
			require.ErrorContains(t, err, cause)

			f.declare(map[string]string{"memory": "8G"})
			node, err := f.backend.Template(t.Context(), general)
			require.NoError(t, err)
			assert.Equal(t, map[corev1.ResourceName]string{"cpu": "2", "memory": "8G", "pods": "110"}, amounts(node.Status.Capacity))
		})
	}
}

func TestAPassingFailureGivesNoPartialTemplate(t *testing.T) {
	f := newFixture(t, capi.MachineDeployment)
	f.declare(map[string]string{"cpu": "2", "memory": "8G"})
	f.pool()
	f.faults.Inject(conformance.Always(conformance.Throttle))
	_, err := f.backend.Template(t.Context(), general)
	require.ErrorContains(t, err, "read the infrastructure template")
}

func TestNoCapacityMeansNoTemplate(t *testing.T) {
	f := newFixture(t, capi.MachineDeployment)
	f.Patch(capi.InfraTemplate, general, "status: null")
	_, err := f.backend.Template(t.Context(), general)
	require.ErrorIs(t, err, pools.ErrUnsupported)
}

func TestABadAnnotationIsNamed(t *testing.T) {
	for key, value := range map[string]string{"memory": "lots", "labels": "team", "taints": "dedicated=search:Never"} {
		f := newFixture(t, capi.MachineDeployment)
		f.declare(map[string]string{key: value})
		_, err := f.backend.Template(t.Context(), general)
		require.ErrorIs(t, err, pools.ErrInvalid)
		require.ErrorContains(t, err, "MachineDeployment fleet/general: the annotation "+capi.Capacity+key)
	}
}

func TestATemplateCostsOneRequest(t *testing.T) {
	f := newFixture(t, capi.MachineDeployment)
	f.pool()
	for range 2 {
		f.faults.Clear()
		_, err := f.backend.Template(t.Context(), general)
		require.NoError(t, err)
	}
	assert.Equal(t, 1, f.faults.Tally().Requests)
}
