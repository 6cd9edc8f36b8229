package act_test

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// sizedFixture drains two pods that fit on n2 only if the webhook sizes their replacements.
func sizedFixture(t *testing.T, confirm func() error) *fixture {
	s := newFixture(t)
	for _, pod := range s.App("web", "3", "n1", "n1").Pods {
		pod.Spec.Containers[0].Resources.Requests = ct.CPU("1")
	}
	key := sizing.Key{Workload: sizing.Workload{Namespace: "default", Kind: "Deployment", Name: "web"}, Container: "main"}
	s.sizes.Targets.Set(key, sizing.Target{CPU: sizing.Goal{Request: 1000}})
	s.sizes.Webhook = &state.WebhookProof{}
	s.claim()
	s.confirm = confirm
	return s
}

func TestTheWebhookIsCheckedRightBeforeAnEviction(t *testing.T) {
	working := sizedFixture(t, func() error { return nil })
	working.after(time.Second)
	assert.Len(t, working.evictions, 1)

	failing := sizedFixture(t, func() error { return errors.New("no answer") })
	require.Equal(t, ebbv1.Draining, failing.after(time.Second))
	failing.sizes.Webhook = nil
	failing.after(time.Second)
	assert.Empty(t, failing.after(failing.settings.NodeOptimization.WaitBeforeRemoving.Duration+time.Second), "the node is back in service")
	assert.Empty(t, failing.evictions)
}

func TestADrainEvictsNothingDuringARestart(t *testing.T) {
	s := sizedFixture(t, func() error { return nil })
	s.App("api", "100m", "n2")
	require.NoError(t, s.guarded.UpdateState(t.Context(), func(stored *state.State) {
		stored.Restart = &state.Restart{Move: marks.Move{Namespace: "default", Name: "api-0", UID: s.Pods[2].UID}, Since: s.now}
	}))

	assert.Equal(t, ebbv1.Draining, s.after(time.Second))
	assert.Empty(t, s.evictions)
}
