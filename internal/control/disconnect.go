package control

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/ptr"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/act"
	"github.com/ebb-autoscaler/ebb/internal/act/guarded"
	"github.com/ebb-autoscaler/ebb/internal/decide/report"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
	"github.com/ebb-autoscaler/ebb/pools"
)

// Disconnector takes Ebb out of a cluster. It stores the wish first and then
// makes the same guarded writes as a sidecar would, so it can work beside one
// or without, and be interrupted anywhere.
type Disconnector struct {
	Client    kubernetes.Interface
	Namespace string
	// Pools may be nil. Minimums at the cloud are then a running sidecar's to put back.
	Pools   *pools.Cache
	Journal journal.Sink
}

// Footprint returns what [Disconnector.Run] would put back.
func (d Disconnector) Footprint(ctx context.Context) (ebbv1.Footprint, error) {
	seen, err := d.look(ctx, nil)
	if err != nil {
		return ebbv1.Footprint{}, err
	}
	return report.Footprint(seen.View), nil
}

// Run works until the marks are off and the minimums of the named pools are back.
// It returns what is left.
func (d Disconnector) Run(ctx context.Context, restoreMinimums []string) (ebbv1.Footprint, error) {
	client := &guarded.Client{Kubernetes: d.Client, Cache: guarded.Uncached{}, Journal: d.Journal, Store: state.Store{Client: d.Client, Namespace: d.Namespace}}
	config := act.Config{Client: client}
	if d.Pools != nil {
		config.Backend = d.Pools
	}
	executor := act.New(config)
	if err := d.storeWish(ctx, client, restoreMinimums); err != nil {
		return ebbv1.Footprint{}, err
	}
	var (
		left    ebbv1.Footprint
		lastErr error
		// pods is nil when they have to be read again.
		pods []*corev1.Pod
	)
	for {
		seen, err := d.look(ctx, pods)
		switch {
		case ctx.Err() != nil:
			return left, errors.Join(unfinished(left), lastErr)
		case err != nil:
			return left, err
		case seen.State.Disconnected == nil:
			return left, errors.New("someone ran `ebb resume` meanwhile")
		}
		changed, err := executor.Disconnect(ctx, seen.View)
		if seen.State.WebhookRegistered {
			webhookErr := removeWebhook(ctx, client.Store, d.Journal)
			changed, err = changed || webhookErr == nil, errors.Join(err, webhookErr)
		}
		moved, minimumsErr := executor.RestoreMinimums(ctx, seen.View)
		changed, err, left = changed || moved, errors.Join(err, minimumsErr), report.Footprint(seen.View)
		switch {
		case needsOperator(err):
			return left, err
		case err != nil:
			lastErr = err
		}
		readPods := pods == nil
		if pods = nil; changed {
			continue
		}
		switch done, err := d.isDone(ctx, seen, left); {
		case err != nil, done && readPods:
			return left, err
		case done:
			continue
		case len(left.ReleasedPods)+len(left.GatedPods)+len(left.MarkedPods) == 0 && !left.Steering:
			pods = seen.Cluster.Pods
		}
		sleep(ctx, time.Second, nil)
	}
}

// isDone returns an error if what is left can be put back by nobody.
func (d Disconnector) isDone(ctx context.Context, seen sighting, left ebbv1.Footprint) (bool, error) {
	if left.HasMarks() {
		return false, nil
	}
	awaited := slices.DeleteFunc(slices.Clone(left.Minimums), func(m ebbv1.LoweredMinimum) bool { return !seen.State.Disconnected.Restores(m.Pool) })
	return len(awaited) == 0, d.checkSomeoneCanRestore(ctx, seen, awaited)
}

func (d Disconnector) storeWish(ctx context.Context, client *guarded.Client, restoreMinimums []string) error {
	var isNew bool
	err := client.UpdateState(ctx, func(s *state.State) {
		if isNew = s.Disconnected == nil; isNew {
			s.Disconnected = &ebbv1.Disconnection{Since: time.Now().UTC()}
		}
		s.Disconnected.RestoreMinimums = restoreMinimums
		s.Steering.Close(time.Now().UTC())
	})
	if err == nil && isNew {
		d.Journal.Record(ebbv1.Event{Kind: ebbv1.EventDisconnected, Message: "All work is stopped until `ebb resume`."})
	}
	return err
}

// EndEarlier ends a disconnection that is older than the settings ConfigMap, as an
// uninstall's is after the next install. A later one stays, and so does any pause.
func (d Disconnector) EndEarlier(ctx context.Context) (ended bool, err error) {
	installed, err := d.configMap(ctx, cluster.SettingsConfigMap)
	if err != nil {
		return false, err
	}
	if installed == nil {
		return false, fmt.Errorf("namespace %s has no ConfigMap %s, so Ebb's chart is not installed there", d.Namespace, cluster.SettingsConfigMap)
	}
	_, err = state.Store{Client: d.Client, Namespace: d.Namespace}.Update(ctx, func(s *state.State) {
		// The API server keeps whole seconds.
		if ended = s.Disconnected != nil && !s.Disconnected.Since.Truncate(time.Second).After(installed.CreationTimestamp.Time); ended {
			s.Disconnected = nil
		}
	})
	if err != nil || !ended {
		return false, err
	}
	d.Journal.Record(ebbv1.Event{Kind: ebbv1.EventResumed, Message: "Ebb has been installed again, which ends the disconnection. Pauses and switches stay as they are."})
	return true, nil
}

func (d Disconnector) checkSomeoneCanRestore(ctx context.Context, seen sighting, minimums []ebbv1.LoweredMinimum) error {
	var errs []error
	for _, minimum := range minimums {
		var obstacle string
		switch pool := seen.Pool(minimum.Pool); { // One that is at the cloud is listed.
		case !minimum.AtCloud:
		case d.Pools == nil && (pool.Reported != nil || !d.sidecarIsRunning(ctx, seen)):
			obstacle = "no running Ebb can reach the cloud. Run this again with the --backend flags of `ebb run`"
		case !pool.MinimumLowerable:
			obstacle = "the back end cannot change it as the pool now is. Mend the pool's state or limits at the cloud, and run this again"
		}
		if obstacle != "" {
			errs = append(errs, fmt.Errorf("cannot put back the minimum of pool %s to %d: %s, or pass --keep-minimums", minimum.Pool, minimum.Original, obstacle))
		}
	}
	return errors.Join(errs...)
}

func (d Disconnector) sidecarIsRunning(ctx context.Context, seen sighting) bool {
	// One that stops cleanly gives up the Lease, long before its status looks old.
	lease, err := d.Client.CoordinationV1().Leases(d.Namespace).Get(ctx, LeaseName, metav1.GetOptions{})
	return seen.published.IsRunning(seen.Now) && (err != nil || ptr.Deref(lease.Spec.HolderIdentity, "") != "")
}

// needsOperator tells a failure that waiting will not mend.
func needsOperator(err error) bool {
	return apierrors.IsForbidden(err) || apierrors.IsUnauthorized(err) || pools.IsLastingRefusal(err)
}

func unfinished(left ebbv1.Footprint) error {
	var names []string
	for _, node := range slices.Concat(left.ClaimedNodes, left.MarkedNodes) {
		names = append(names, "node "+node)
	}
	for _, pod := range slices.Concat(left.ReleasedPods, left.GatedPods, left.MarkedPods) {
		names = append(names, "pod "+pod)
	}
	for _, minimum := range left.Minimums {
		names = append(names, "the minimum of pool "+minimum.Pool)
	}
	if left.Steering {
		names = append(names, "the steering of a replacement")
	}
	if left.Webhook {
		names = append(names, "the webhook")
	}
	if len(names) == 0 {
		return errors.New("the time ran out before the cluster could be checked: run this again")
	}
	return fmt.Errorf("the time ran out with %s still to put back: read `ebb events`, and run this again", text.Some(names, 10))
}
