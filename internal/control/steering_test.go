package control

import (
	"errors"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestPlansCountOnSteeringOnlyWithEveryProof(t *testing.T) {
	type fixture struct {
		*loop
		stored     *state.State
		configured *settings.Settings
	}
	for name, test := range map[string]struct {
		edit     func(fixture)
		obstacle string
		// waits is true when drains give the proof time to come.
		waits bool
	}{
		"proven":     {edit: func(fixture) {}},
		"off":        {edit: func(s fixture) { s.configured.Steering = false }, obstacle: "switched off"},
		"no webhook": {edit: func(s fixture) { s.config.Webhook = nil }, obstacle: "--webhook-service"},
		"dry run":    {edit: func(s fixture) { s.configured.DryRun = true }, obstacle: "dry run"},
		"barred":     {edit: func(s fixture) { s.stored.Steering.Barred = state.Bar("A pod missed its node.", ct.Now) }, obstacle: "after this: A pod missed its node"},
		"no right":   {edit: func(s fixture) { s.webhook.access.Store(&steeringAccess{errors.New("no right")}) }, obstacle: "no right"},
		"starting":   {edit: func(s fixture) { s.webhook.health.forget(nil) }, obstacle: "not yet", waits: true},
		"failing":    {edit: func(s fixture) { s.webhook.health.note(errors.New("no answer")) }, obstacle: "no answer", waits: true},
	} {
		t.Run(name, func(t *testing.T) {
			c := &Controller{config: Config{Webhook: &WebhookConfig{}}}
			s := fixture{&loop{Controller: c, webhook: newWebhookKeeper(c)}, &state.State{}, settings.Default()}
			s.webhook.access.Store(&steeringAccess{})
			s.webhook.health.vouch()
			s.webhook.health.note(nil)
			test.edit(s)

			s.followSteering(s.stored, s.configured, ct.Now)

			assert.Equal(t, test.obstacle == "", s.steering.Works)
			assert.Contains(t, s.steering.Obstacle, test.obstacle)
			assert.Equal(t, test.waits, ct.Now.Before(s.proofDue))
			later := ct.Now.Add(proofPatience + time.Second)
			s.followSteering(s.stored, s.configured, later)
			assert.False(t, later.Before(s.proofDue), "the wait ends")
		})
	}
}
