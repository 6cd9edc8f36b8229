package control

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/act/steering"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/webhook"
)

// certificatePoll is how often a replica looks for a renewed certificate.
const certificatePoll = 30 * time.Second

// WebhookConfig says where the pod webhook is served.
type WebhookConfig struct {
	// Address is where this process listens, and Endpoint how the API server gets there.
	Address  string
	Endpoint webhook.Endpoint
}

// admitter is every replica's part in the webhook. It works from what the
// cluster holds, so a standby treats a pod as the leader would.
type admitter struct {
	cluster      configMaps
	settings     *settingsSource
	certificates *webhook.Certificates
	steerer      *steering.Steerer
	// snapshot is a few seconds old, since a review cannot wait for a new one.
	snapshot atomic.Pointer[cluster.Cluster]

	mu        sync.Mutex
	published publication
}

// publication is the status ConfigMap, decoded.
type publication struct {
	from *corev1.ConfigMap
	// status is nil if there is none, or it cannot be read.
	status *state.Status
	sizes  decide.Sizes
}

// ListenForWebhook binds the webhook's address, if there is one, and returns
// what serves it. Otherwise it returns nil.
func (c *Controller) ListenForWebhook(ctx context.Context) (serve func(context.Context) error, err error) {
	if c.config.Webhook == nil {
		return nil, nil
	}
	c.config.Steerer.Heed(c.admitter.stored)
	handler := webhook.Handler{Rules: c.admitter.rules, Logger: c.config.Logger.WithName("webhook")}
	server, err := webhook.Listen(ctx, c.config.Webhook.Address, c.admitter.certificates, handler)
	if err != nil {
		return nil, err
	}
	return server.Serve, nil
}

// stored returns the state, or nil while it or the settings are not known.
func (a *admitter) stored() *state.State {
	configMap, known := a.cluster.ConfigMap(cluster.StateConfigMap)
	stored, err := state.Read(configMap)
	if err != nil || !known || errors.Is(a.settings.get().problem, errNotReadYet) {
		return nil
	}
	return stored
}

// uses are what the webhook is wanted for. With none, it is not registered.
type uses struct{ sizing, steering bool }

func (u uses) any() bool { return u.sizing || u.steering }

func (a *admitter) uses() uses { return a.usesIn(a.stored()) }

// usesIn takes a state that may be nil.
func (a *admitter) usesIn(stored *state.State) uses {
	if stored == nil {
		return uses{}
	}
	configured := a.settings.get().Settings
	return uses{sizing: stored.MaySize(configured), steering: stored.MaySteer(configured)}
}

// publication returns what a running leader has published. Older sizes rest on usage that nobody has checked since.
func (a *admitter) publication() publication {
	configMap, _ := a.cluster.ConfigMap(cluster.StatusConfigMap)
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.published.from != configMap {
		a.published = publication{from: configMap}
		if status, err := state.ReadStatus(configMap); err == nil && status != nil {
			if sizes, err := decide.DecodeSizes(status.Sizing); err == nil {
				a.published.status, a.published.sizes = status, sizes
			}
		}
	}
	if !a.published.status.IsRunning(time.Now()) {
		return publication{}
	}
	return a.published
}

func (a *admitter) rules() webhook.Rules {
	var rules webhook.Rules
	stored, snapshot := a.stored(), a.snapshot.Load()
	uses := a.usesIn(stored)
	if uses.sizing && snapshot != nil {
		in := decide.Input{Cluster: snapshot, Settings: a.settings.get().Settings, Sizes: a.publication().sizes}
		rules.Revision, rules.Mutations = revisionOf(in), []webhook.Mutation{in.Admit}
	}
	if uses.steering {
		rules.Revision += steeringRevision
		rules.Effects = []webhook.Effect{func(ctx context.Context, pod *corev1.Pod) error {
			return a.steerer.Admit(ctx, pod, &stored.Steering)
		}}
	}
	return rules
}

// steeringRevision ends the revision of a replica that steers.
const steeringRevision = "+steering"

// revisionOf sums up what could make two replicas size a pod differently for more than a moment.
func revisionOf(in decide.Input) string {
	sum := sha256.New()
	sum.Write(in.Sizes.Digest[:])
	if err := json.NewEncoder(sum).Encode([]any{in.Settings.Sizing.Overrides, in.Cluster.UnreadOf(cluster.SizingKinds)}); err != nil {
		panic(err) // They hold only strings and numbers.
	}
	return hex.EncodeToString(sum.Sum(nil)[:8])
}

// followCluster keeps the snapshot fresh while sizing is on.
func (c *Controller) followCluster(ctx context.Context) {
	select {
	case <-c.watcher.Synced():
	case <-ctx.Done():
	}
	for ctx.Err() == nil {
		started := time.Now()
		var snapshot *cluster.Cluster
		if c.admitter.uses().sizing {
			snapshot = c.watcher.Snapshot()
		}
		c.admitter.snapshot.Store(snapshot)
		sleep(ctx, max(idleTick, 10*time.Since(started)), nil)
	}
}

// followCertificate reads no Secret while the webhook has no use.
func (c *Controller) followCertificate(ctx context.Context) {
	var (
		lastErr  string
		failures int
	)
	for ctx.Err() == nil {
		pause := idleTick
		if c.admitter.uses().any() {
			loadCtx, cancel := context.WithTimeout(ctx, certificatePoll)
			err := c.admitter.certificates.Load(loadCtx, time.Now())
			cancel()
			if err == nil {
				pause, lastErr, failures = certificatePoll, "", 0
			} else {
				if err.Error() != lastErr {
					c.config.Logger.Info("Waiting for the webhook's certificate", "cause", err.Error())
				}
				lastErr, failures = err.Error(), failures+1
				pause = min(certificatePoll, time.Duration(failures)*idleTick)
			}
		}
		sleep(ctx, pause, nil)
	}
}
