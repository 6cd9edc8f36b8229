// Package control runs Ebb's loops, and gives the gRPC server its answers.
//
// The two never meet. Every process follows the cluster and answers the
// autoscaler from it, whatever becomes of the loops. Only the holder of the
// Lease plans and drains.
package control

import (
	"cmp"
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"go.opentelemetry.io/otel/trace"
	"go.opentelemetry.io/otel/trace/noop"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/externalgrpc"
	"github.com/ebb-autoscaler/ebb/internal/act/steering"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/calls"
	"github.com/ebb-autoscaler/ebb/internal/store/journal"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/telemetry"
	"github.com/ebb-autoscaler/ebb/internal/webhook"
	"github.com/ebb-autoscaler/ebb/pools"
)

// Config describes a Controller.
type Config struct {
	Client kubernetes.Interface
	// LeaseClient has a rate limit of its own, so that a busy drain cannot cost the Lease.
	LeaseClient kubernetes.Interface
	// Namespace holds Ebb's ConfigMaps and its Lease.
	Namespace string
	// SettingsFile is read instead of the settings ConfigMap, if it is set.
	SettingsFile string
	// AutoscalerNamespace holds the autoscaler's status. The default is Namespace.
	AutoscalerNamespace string
	// Companion is true beside an autoscaler that does not call Ebb.
	Companion bool
	// Pools is run by the caller. A companion can do without.
	Pools *pools.Cache
	// Webhook is nil for an Ebb that serves none.
	Webhook *WebhookConfig
	// Steerer is run by the caller, from before anything else starts.
	Steerer *steering.Steerer
	// Identity names this process in the Lease.
	Identity string
	// LeaseDuration is how long a standby waits for a silent leader. Zero acts without a Lease.
	LeaseDuration time.Duration
	// TracerProvider is optional. It comes from [telemetry.StartTracing].
	TracerProvider trace.TracerProvider
	Logger         logr.Logger
}

// Controller is one Ebb process.
type Controller struct {
	config   Config
	watcher  *cluster.Watcher
	pools    poolSource
	journal  *journal.Recorder
	calls    *calls.Recorder
	metrics  *telemetry.Metrics
	store    state.Store
	settings *settingsSource
	policy   *policy
	admitter *admitter
	readings readings
	// lessons carries what the autoscaler did from an RPC to the stored state.
	lessons chan func(*state.State)
}

// New returns a Controller. It does not contact the API server.
func New(config Config) (*Controller, error) {
	watcher, err := cluster.NewWatcher(config.Client, config.Namespace, cmp.Or(config.AutoscalerNamespace, config.Namespace))
	if err != nil {
		return nil, err
	}
	config.TracerProvider = cmp.Or[trace.TracerProvider](config.TracerProvider, noop.NewTracerProvider())
	c := &Controller{
		config:  config,
		watcher: watcher,
		journal: journal.NewRecorder(config.Client, config.Namespace, config.Logger),
		calls:   calls.NewRecorder(config.Client, config.Namespace, config.Logger),
		store:   state.Store{Client: config.Client, Namespace: config.Namespace, Memory: &state.Memory{}},
		pools:   newPoolSource(config),
		lessons: make(chan func(*state.State), 16),
	}
	c.metrics = telemetry.NewMetrics(c.condition)
	remembering := rememberingWatcher{watcher, c.store.Memory}
	c.settings = newSettingsSource(config, remembering, c.journal)
	c.policy = &policy{cluster: remembering, namespace: config.Namespace, settings: c.settings}
	c.admitter = &admitter{cluster: watcher, settings: c.settings, steerer: config.Steerer}
	if config.Webhook != nil {
		c.admitter.certificates = webhook.NewCertificates(config.Client.CoreV1().Secrets(config.Namespace), config.Webhook.Endpoint)
	}
	return c, watcher.FollowConfigMap(cluster.StateConfigMap, func(configMap *corev1.ConfigMap) { c.store.Memory.See(configMap) })
}

// Policy returns how Ebb changes the back end's answers to the autoscaler.
func (c *Controller) Policy() externalgrpc.Policy { return c.policy }

// Run works until ctx ends. It goes on recording until served returns, which
// should be when the last of the autoscaler's calls has been answered.
func (c *Controller) Run(ctx context.Context, served func() error) error {
	ctx = logr.NewContext(ctx, c.config.Logger)
	// The recorders stop last, to take what the others say as they stop.
	recordingCtx, stopRecording := context.WithCancel(context.WithoutCancel(ctx))
	var recording, working sync.WaitGroup
	recording.Go(func() { c.keepRunning(recordingCtx, "journal", c.journal.Run) })
	recording.Go(func() { c.keepRunning(recordingCtx, "calls", c.calls.Run) })
	working.Go(func() {
		if err := c.watcher.Run(ctx); err != nil {
			c.config.Logger.Error(err, "Cannot follow the cluster, so nothing will be drained")
		}
	})
	working.Go(func() { c.keepRunning(ctx, "settings", c.settings.run) })
	working.Go(func() { c.keepRunning(ctx, "lessons", c.storeLessons) })
	working.Go(func() { c.keepRunning(ctx, "election", c.campaign) })
	if c.config.Webhook != nil {
		working.Go(func() { c.keepRunning(ctx, "admission", c.followCluster) })
		working.Go(func() { c.keepRunning(ctx, "certificate", c.followCertificate) })
	}
	working.Wait()
	defer recording.Wait()
	defer stopRecording()
	return served()
}

// keepRunning starts a loop again whenever it ends or panics.
func (c *Controller) keepRunning(ctx context.Context, name string, loop func(context.Context)) {
	wait.UntilWithContext(ctx, func(ctx context.Context) { c.survive(ctx, name, loop) }, time.Second)
}

// survive keeps a panic from the process, which still has an autoscaler to answer.
func (c *Controller) survive(ctx context.Context, name string, loop func(context.Context)) {
	defer func() {
		if cause := recover(); cause != nil {
			c.config.Logger.Error(fmt.Errorf("%v", cause), "A loop panicked", "loop", name, "stack", string(debug.Stack()))
			c.journal.Record(ebbv1.Event{Kind: ebbv1.EventFailed, Message: fmt.Sprintf("The %s loop panicked and starts again: %v", name, cause)})
		}
	}()
	loop(ctx)
}
