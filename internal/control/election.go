package control

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
)

// LeaseName names the Lease that the acting process holds.
const LeaseName = "ebb"

// campaign waits for the Lease and acts for as long as it is held.
func (c *Controller) campaign(ctx context.Context) {
	// A process that could not act yet must not keep the Lease from one that could.
	for _, ready := range []<-chan struct{}{c.config.Steerer.Swept(), c.watcher.Synced()} {
		select {
		case <-ready:
		case <-ctx.Done():
			return
		}
	}
	if c.config.LeaseDuration == 0 {
		c.lead(ctx)
		return
	}
	won := make(chan context.Context, 1)
	election := c.electionConfig(won)
	elector, err := leaderelection.NewLeaderElector(election)
	if err != nil {
		c.config.Logger.Error(err, "Cannot stand for the Lease")
		return
	}
	// The Lease is renewed until the loop has stopped, so two never act at once.
	electionCtx, resign := context.WithCancel(context.WithoutCancel(ctx))
	resigned := make(chan struct{})
	go func() {
		defer close(resigned)
		elector.Run(electionCtx)
	}()
	defer func() {
		resign()
		<-resigned
		if elector.IsLeader() {
			c.release(context.WithoutCancel(ctx), election.Lock)
		}
	}()

	select {
	case term := <-won:
		term, cancel := context.WithCancel(term)
		defer cancel()
		defer context.AfterFunc(ctx, cancel)()
		c.lead(term)
		c.config.Logger.Info("No longer acting; still answering the autoscaler")
	case <-resigned:
	case <-ctx.Done():
	}
}

// release lets a standby take over at once. The elector's ReleaseOnCancel would
// do it before ending the term, so a leader cut off from the API server would
// go on acting while it tried, past the Lease's end.
func (c *Controller) release(ctx context.Context, lock resourcelock.Interface) {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	record, _, err := lock.Get(ctx)
	if err == nil && record.HolderIdentity == c.config.Identity {
		record.HolderIdentity = ""
		err = lock.Update(ctx, *record)
	}
	if err != nil {
		c.config.Logger.Error(err, "Cannot release the Lease, so it has to run out")
	}
}

func (c *Controller) electionConfig(won chan<- context.Context) leaderelection.LeaderElectionConfig {
	duration := c.config.LeaseDuration
	return leaderelection.LeaderElectionConfig{
		Name: LeaseName,
		Lock: &resourcelock.LeaseLock{
			LeaseMeta:  metav1.ObjectMeta{Namespace: c.config.Namespace, Name: LeaseName},
			Client:     c.config.LeaseClient.CoordinationV1(),
			LockConfig: resourcelock.ResourceLockConfig{Identity: c.config.Identity},
		},
		LeaseDuration: duration,
		RenewDeadline: duration * 2 / 3,
		RetryPeriod:   duration / 8,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(term context.Context) { won <- term },
			OnStoppedLeading: func() {},
		},
	}
}

func (c *Controller) lead(ctx context.Context) {
	c.journal.Record(ebbv1.Event{Kind: ebbv1.EventLeading, Message: c.config.Identity + " is now the one that acts."})
	ctx, end := context.WithCancel(ctx)
	leader := c.metrics.Lead(ctx, c.config.TracerProvider)
	defer func() {
		// Only a panic ends the loop before its context.
		if ctx.Err() == nil {
			leader.Failed()
		}
		end()
	}()
	newLoop(c, leader).run(ctx)
}
