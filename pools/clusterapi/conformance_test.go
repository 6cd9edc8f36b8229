package clusterapi_test

import (
	"strings"
	"testing"

	capi "github.com/ebb-autoscaler/ebb/internal/testing/clusterapitest"
	"github.com/ebb-autoscaler/ebb/pools/conformance"
)

func TestConformance(t *testing.T) {
	for kind, version := range map[capi.Kind]capi.Version{
		capi.MachineDeployment: capi.V1Beta2,
		capi.MachineSet:        capi.V1Beta1,
		capi.MachinePool:       capi.V1Beta2,
	} {
		t.Run(string(kind), func(t *testing.T) {
			t.Parallel()
			conformance.Run(t, conformance.Suite{
				Start: func(t *testing.T, setup conformance.Setup) conformance.Cloud {
					if strings.HasSuffix(t.Name(), "/LargeCluster") && kind != capi.MachineDeployment {
						t.Skip("every kind is read by the same lists")
					}
					return start(t, setup, version, kind).Cloud
				},
				Cannot: capi.Limits,
			})
		})
	}
}
