package drain_test

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/internal/decide/planner"
	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

type webhookFunc func() error

func (f webhookFunc) Confirm(context.Context, *planner.View) error { return f() }

// sizedScene drains two pods that fit on n2 only if the webhook sizes their replacements.
func sizedScene(t *testing.T, confirm webhookFunc) *scene {
	s := newScene(t)
	for _, pod := range s.App("web", "3", "n1", "n1").Pods {
		pod.Spec.Containers[0].Resources.Requests = ct.CPU("1")
	}
	key := sizing.Key{Workload: sizing.Workload{Namespace: "default", Kind: "Deployment", Name: "web"}, Container: "main"}
	s.sizes.Targets.Set(key, sizing.Target{CPU: sizing.Goal{Request: 1000}})
	s.sizes.Webhook = &state.WebhookProof{}
	s.claim()
	s.drainer.Webhook = confirm
	return s
}

func TestTheWebhookIsCheckedRightBeforeAnEviction(t *testing.T) {
	working := sizedScene(t, func() error { return nil })
	working.after(time.Second)
	assert.Len(t, working.evictions, 1)

	failing := sizedScene(t, func() error { return errors.New("no answer") })
	require.Equal(t, marks.Draining, failing.after(time.Second))
	failing.sizes.Webhook = nil
	assert.Empty(t, failing.after(time.Second), "the node is back in service")
	assert.Empty(t, failing.evictions)
}

func TestADrainEvictsNothingDuringARestart(t *testing.T) {
	s := sizedScene(t, func() error { return nil })
	require.NoError(t, s.drainer.UpdateState(t.Context(), func(s *state.State) { s.Restart = &state.Restart{Pod: "default/api-0"} }))

	assert.Equal(t, marks.Draining, s.after(time.Second))
	assert.Empty(t, s.evictions)
}
