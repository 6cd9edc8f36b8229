package journal

import (
	"context"
	"reflect"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	events "k8s.io/client-go/tools/record"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/ledger"
)

// Recorder writes the sidecar's entries in the background. It is safe for concurrent use.
type Recorder struct {
	writer      *ledger.Writer[ebbv1.Event]
	broadcaster events.EventBroadcaster
	events      events.EventRecorder
	log         logr.Logger
}

// NewRecorder returns a recorder for the log in a namespace. Call [Recorder.Run] once.
func NewRecorder(client kubernetes.Interface, namespace string, log logr.Logger) *Recorder {
	broadcaster := events.NewBroadcaster(events.WithContext(logr.NewContext(context.Background(), log)))
	broadcaster.StartRecordingToSink(&corev1client.EventSinkImpl{Interface: client.CoreV1().Events(corev1.NamespaceAll)})
	return &Recorder{
		writer:      eventLog.NewWriter(client, namespace, log),
		broadcaster: broadcaster,
		events:      broadcaster.NewRecorder(scheme.Scheme, corev1.EventSource{Component: "ebb"}).WithLogger(log),
		log:         log,
	}
}

// Record logs an entry, queues it for the event log and emits a Kubernetes
// Event on each object that is not nil. It never waits for the API server.
func (r *Recorder) Record(entry ebbv1.Event, about ...cluster.Object) {
	entry = completed(entry, time.Now())
	r.logLine(entry)
	for _, object := range about {
		if object != nil && !reflect.ValueOf(object).IsNil() {
			r.events.Event(object, eventType(entry.Kind), string(entry.Kind), entry.Message)
		}
	}
	r.writer.Add(entry)
}

// Store only queues an entry. It is for what has a log line of its own.
func (r *Recorder) Store(entry ebbv1.Event) {
	r.writer.Add(completed(entry, time.Now()))
}

func (r *Recorder) logLine(entry ebbv1.Event) {
	log := r.log.WithValues("event", entry.Kind)
	for _, field := range []struct{ key, value string }{{"node", entry.Node}, {"pod", entry.Pod}, {"pool", entry.Pool}} {
		if field.value != "" {
			log = log.WithValues(field.key, field.value)
		}
	}
	log.Info(entry.Message)
}

// Run writes queued entries until ctx ends, and then once more.
func (r *Recorder) Run(ctx context.Context) {
	defer r.broadcaster.Shutdown()
	r.writer.Run(ctx)
}
