package control

import (
	"context"
	"fmt"
	"strings"
	"time"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// proofPatience is how long drains wait for a webhook that is about to be proven,
// as after a start. An unsteered drain would spend room that the packed plan needs.
const proofPatience = 15 * time.Second

// steeringAccess is the outcome of asking whether Ebb may make steering's writes.
type steeringAccess struct{ err error }

func (k *webhookKeeper) checkSteeringAccess(ctx context.Context) {
	k.access.Store(&steeringAccess{k.config.Steerer.CheckAccess(ctx)})
}

// steering says whether plans may count on it. It does not wait for the keeper to notice a switch.
func (k *webhookKeeper) steering(stored *state.State, configured *settings.Settings, now time.Time) ebbv1.SteeringStatus {
	proof, problem := k.health.verdict()
	var obstacle string
	switch access, bar := k.access.Load(), stored.Steering.Barred; {
	case !configured.Steering:
		obstacle = "it is switched off"
	case k.config.Webhook == nil:
		obstacle = errNoWebhook.Error()
	case !stored.MaySteer(configured):
		obstacle = "there is no webhook in a dry run, or while work is stopped"
	case bar.IsActive(now):
		obstacle = fmt.Sprintf("it rests until %s, after this: %s", text.Time(bar.Until), strings.TrimSuffix(bar.Cause, "."))
	case problem != nil:
		obstacle = problem.Error()
	case proof == nil || access == nil:
		obstacle = "the webhook is not yet known to work"
	case access.err != nil:
		obstacle = access.err.Error()
	}
	return ebbv1.SteeringStatus{Works: obstacle == "", Obstacle: obstacle}
}

// followSteering notes what this pass can count on, and since when a proof has been awaited.
func (l *loop) followSteering(stored *state.State, configured *settings.Settings, now time.Time) {
	l.steering = l.webhook.steering(stored, configured, now)
	switch proof, _ := l.webhook.health.verdict(); {
	case l.steering.Works || l.config.Webhook == nil || !stored.MaySteer(configured) || proof != nil && l.webhook.access.Load() != nil:
		l.proofDue = time.Time{}
	case l.proofDue.IsZero():
		l.proofDue = now.Add(proofPatience)
	}
}
