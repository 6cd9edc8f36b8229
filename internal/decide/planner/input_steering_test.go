package planner_test

import (
	"encoding/json"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/explain"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestACommandSteersAsTheSidecarDoes(t *testing.T) {
	published := func(works bool, age time.Duration) *state.Status {
		return &state.Status{Version: 1, Updated: ct.Now.Add(-age), Steering: ebbv1.SteeringStatus{Works: works}}
	}
	for name, test := range map[string]struct {
		status *state.Status
		off    bool
		want   ebbv1.Steering
	}{
		"no Ebb":            {want: ebbv1.SteeringAssumed},
		"no Ebb, and off":   {off: true, want: ebbv1.SteeringOff},
		"it works":          {status: published(true, 0), want: ebbv1.SteeringProven},
		"it works, and off": {status: published(true, 0), off: true, want: ebbv1.SteeringOff},
		"it does not":       {status: published(false, 0), want: ebbv1.SteeringOff},
		"it worked":         {status: published(true, time.Hour), want: ebbv1.SteeringAssumed},
		"it did not":        {status: published(false, time.Hour), want: ebbv1.SteeringOff},
	} {
		t.Run(name, func(t *testing.T) {
			b, given := &ct.Builder{}, settings.Default()
			b.Node("n1")
			given.Steering = !test.off
			if test.status != nil {
				data, err := json.Marshal(test.status)
				require.NoError(t, err)
				b.ConfigMaps = []*corev1.ConfigMap{{ObjectMeta: ct.Meta("ebb", cluster.StatusConfigMap), Data: map[string]string{"status.json": string(data)}}}
			}

			in, err := decide.InputFrom(b.Cluster(), "ebb", given, ct.Now)
			require.NoError(t, err)
			plan, err := explain.Plan(decide.NewView(in))
			require.NoError(t, err)

			assert.Equal(t, test.want, plan.Steering)
		})
	}
}

func TestAPodBehindEbbsGateNeedsRoom(t *testing.T) {
	s := cutFixture(t)
	s.Pods = nil
	s.App("api", "2", "n1")
	pending := s.Pod("replacement", "3", "")
	pending.Status.NominatedNodeName = "n2"

	pending.Spec.SchedulingGates = []corev1.PodSchedulingGate{marks.Gate(s.view().Namespace)}
	assert.Zero(t, s.removals(decide.Sizes{}))

	pending.Spec.SchedulingGates = []corev1.PodSchedulingGate{{Name: "example.com/queue"}}
	assert.Equal(t, 1, s.removals(decide.Sizes{}))
}
