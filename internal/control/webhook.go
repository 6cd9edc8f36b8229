package control

import (
	"context"
	"errors"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/webhook"
)

const (
	// probeInterval is the time between probes of a webhook that works, or that has long failed.
	probeInterval = 10 * time.Second
	// keeperTimeout bounds one round of the keeper, and so the age of its evidence.
	keeperTimeout = 15 * time.Second
	// A replica gets catchUpTries probes, a catchUpPause apart, to see new sizes.
	catchUpTries = 5
	catchUpPause = 300 * time.Millisecond
)

var errNoWebhook = errors.New("`ebb run` has neither --webhook-service nor --webhook-url")

// webhookKeeper is the leader's part in the webhook: the certificate, the
// registration, and the evidence that it works.
type webhookKeeper struct {
	*Controller
	registration webhook.Registration
	// registered is true once this term has registered the webhook, whatever the state has said since.
	registered bool

	// probing is held from a probe to its verdict.
	probing sync.Mutex
	health  webhookHealth
	// access is nil until it has been checked.
	access atomic.Pointer[steeringAccess]
}

func newWebhookKeeper(c *Controller) *webhookKeeper {
	return &webhookKeeper{Controller: c, registration: webhook.Registration{Client: c.config.Client, Namespace: c.config.Namespace}}
}

// inherit checks the last leader's evidence, so that a drain under way is not undone for the lack of any.
func (k *webhookKeeper) inherit(ctx context.Context) {
	last := k.admitter.publication()
	worked := last.sizes.Webhook != nil || last.status != nil && last.status.Steering.Works
	if worked && k.config.Webhook != nil && k.admitter.uses().any() {
		k.admitter.snapshot.Store(k.watcher.Snapshot())
		k.health.vouch()
		k.round(ctx)
	}
}

func (k *webhookKeeper) run(ctx context.Context) {
	for ctx.Err() == nil {
		uses, pause := k.admitter.uses(), k.round(ctx)
		for end := time.Now().Add(pause); ctx.Err() == nil && time.Now().Before(end) && k.admitter.uses() == uses; {
			sleep(ctx, settingsPoll, nil)
		}
	}
}

// round returns the pause before the next.
func (k *webhookKeeper) round(ctx context.Context) time.Duration {
	ctx, cancel := context.WithTimeout(ctx, keeperTimeout)
	defer cancel()
	stored := k.admitter.stored()
	uses := k.admitter.usesIn(stored)
	switch {
	case stored == nil:
		k.health.forget(nil)
		return idleTick
	case !uses.sizing && (!uses.steering || k.config.Webhook == nil):
		// Steering is on by default, so the lack of a webhook is no fault.
		k.health.forget(k.unregister(ctx, stored))
		return probeInterval
	case k.config.Webhook == nil:
		k.health.forget(errors.Join(errNoWebhook, k.unregister(ctx, stored)))
		return probeInterval
	}
	if uses.steering {
		k.checkSteeringAccess(ctx)
	}
	namespaces, err := k.register(ctx, stored)
	if err == nil {
		k.health.cover(namespaces)
		_, _ = k.probe(ctx) // The health has the outcome.
	} else {
		k.judge(ctx, err)
	}
	return k.health.pause()
}

func (k *webhookKeeper) register(ctx context.Context, stored *state.State) (*metav1.LabelSelector, error) {
	authorities, err := k.admitter.certificates.Renew(ctx, time.Now())
	if err != nil {
		return nil, err
	}
	if !stored.WebhookRegistered {
		var stopped bool
		_, err := k.store.Update(ctx, func(s *state.State) {
			stopped = s.IsStopped()
			s.WebhookRegistered = s.WebhookRegistered || !stopped
		})
		if err != nil {
			return nil, err
		}
		if stopped {
			return nil, errors.New("work has just been stopped")
		}
	}
	k.registered = true
	return k.registration.Ensure(ctx, k.config.Webhook.Endpoint, authorities)
}

func (k *webhookKeeper) unregister(ctx context.Context, stored *state.State) error {
	if !stored.WebhookRegistered && !k.registered {
		return nil
	}
	if err := removeWebhook(ctx, k.store, k.journal); err != nil {
		return err
	}
	k.registered = false
	return nil
}

// removeWebhook takes the registration away before the record of it.
func removeWebhook(ctx context.Context, store state.Store, log journal.Sink) error {
	if err := (webhook.Registration{Client: store.Client, Namespace: store.Namespace}).Remove(ctx); err != nil {
		return err
	}
	var wasOnRecord bool
	_, err := store.Update(ctx, func(s *state.State) { wasOnRecord, s.WebhookRegistered = s.WebhookRegistered, false })
	if err == nil && wasOnRecord {
		log.Record(ebbv1.Event{Kind: ebbv1.EventWebhookRemoved, Message: "The webhook is removed, so new pods are neither sized nor steered."})
	}
	return err
}

// probe returns the revision with which the webhook answers, once that is this replica's own.
func (k *webhookKeeper) probe(ctx context.Context) (revision string, err error) {
	k.probing.Lock()
	defer k.probing.Unlock()
	for try := 1; ; try++ {
		revision, err = k.registration.Probe(ctx)
		if err != nil || revision != "" && revision == k.admitter.rules().Revision {
			break
		}
		if try == catchUpTries {
			err = errors.New("the replica that answers has other sizes or settings than the leader")
			break
		}
		sleep(ctx, catchUpPause, nil)
	}
	k.judge(ctx, err)
	return revision, err
}

func (k *webhookKeeper) judge(ctx context.Context, outcome error) {
	uses := k.admitter.uses()
	if news := k.health.note(outcome); !news || errors.Is(ctx.Err(), context.Canceled) || !uses.any() {
		return
	}
	if outcome == nil {
		k.journal.Record(ebbv1.Event{Kind: ebbv1.EventWebhookWorking, Message: "The API server reaches the webhook."})
		return
	}
	var losses []string
	if uses.steering {
		losses = append(losses, "No replacement is steered")
	}
	if uses.sizing {
		losses = append(losses, "Plans use the templates' sizes, and no pod is cut or restarted")
	}
	k.journal.Record(ebbv1.Event{Kind: ebbv1.EventWebhookNotWorking, Message: strings.Join(losses, ". ") + ": " + outcome.Error() + "."})
}

// Confirm implements [move.Webhook].
func (k *webhookKeeper) Confirm(ctx context.Context, view *decide.View) error {
	revision, err := k.probe(ctx)
	if err == nil && view.CountsOnWebhook() && strings.TrimSuffix(revision, steeringRevision) != revisionOf(view.Input) {
		return errors.New("the sizes have just changed")
	}
	return err
}
