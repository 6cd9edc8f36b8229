package journal

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-logr/logr/funcr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/store/ledger"
)

// These tests use client-go's fake clientset, and a fake clock where they wait.

const namespace = "ebb"

var (
	start   = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)
	errAway = errors.New("the API server is away")
)

// newClient returns a fake that checks resource versions, as the API server does.
func newClient(objects ...runtime.Object) *fake.Clientset {
	client := fake.NewSimpleClientset(objects...)
	version := 0
	client.PrependReactor("update", "configmaps", func(action clienttesting.Action) (bool, runtime.Object, error) {
		next := action.(clienttesting.UpdateAction).GetObject().(*corev1.ConfigMap)
		stored, err := client.Tracker().Get(action.GetResource(), namespace, next.Name)
		if err != nil {
			return true, nil, err
		}
		if stored.(*corev1.ConfigMap).ResourceVersion != next.ResourceVersion {
			return true, nil, apierrors.NewConflict(action.GetResource().GroupResource(), next.Name, errors.New("stale"))
		}
		version++
		next.ResourceVersion = strconv.Itoa(version)
		return false, nil, nil
	})
	return client
}

func list(t *testing.T, client *fake.Clientset) []ebbv1.Event {
	t.Helper()
	entries, err := List(t.Context(), client, namespace)
	require.NoError(t, err)
	return entries
}

func summaries(entries []ebbv1.Event) []string {
	var lines []string
	for _, entry := range entries {
		lines = append(lines, fmt.Sprintf("%s x%d", entry.Message, entry.Count))
	}
	return lines
}

func note(t *testing.T, client *fake.Clientset, message string) {
	t.Helper()
	require.NoError(t, Append(t.Context(), client, namespace, ebbv1.Event{Kind: ebbv1.EventPaused, Message: message}))
}

// settle lets every retry and flush that is due happen.
func settle() {
	<-time.After(time.Minute)
	synctest.Wait()
}

// run starts a recorder, and returns a function that stops it and waits.
func run(t *testing.T, r *Recorder) (stop func()) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	running.Go(func() { r.Run(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

func TestListIsNewestFirst(t *testing.T) {
	client := newClient()
	assert.Empty(t, list(t, client))

	evicted := ebbv1.Event{Time: start.Add(time.Minute), Kind: ebbv1.EventEvicted, Node: "n1", Pod: "shop/web-0", Pool: "general", Message: "to n2", Count: 1}
	require.NoError(t, Append(t.Context(), client, namespace, evicted))
	require.NoError(t, Append(t.Context(), client, namespace, ebbv1.Event{Time: start, Message: "a"}, ebbv1.Event{Time: start, Message: "b"}))

	entries := list(t, client)
	assert.Equal(t, []string{"to n2 x1", "b x1", "a x1"}, summaries(entries))
	assert.Equal(t, evicted, entries[0])
}

func TestRepeatsAreFolded(t *testing.T) {
	at := func(minute time.Duration, kind ebbv1.EventKind, node, message string) ebbv1.Event {
		return ebbv1.Event{Time: start.Add(minute * time.Minute), Kind: kind, Node: node, Message: message}
	}
	for name, tc := range map[string]struct {
		entries []ebbv1.Event
		want    []string
	}{
		"past other subjects":  {[]ebbv1.Event{at(0, ebbv1.EventFailed, "n1", "a"), at(1, ebbv1.EventClaimed, "n2", "b"), at(2, ebbv1.EventFailed, "n1", "a")}, []string{"a x2", "b x1"}},
		"past other messages":  {[]ebbv1.Event{at(0, ebbv1.EventFailed, "n1", "a"), at(1, ebbv1.EventFailed, "n1", "b"), at(2, ebbv1.EventFailed, "n1", "a")}, []string{"a x2", "b x1"}},
		"not past a change":    {[]ebbv1.Event{at(0, ebbv1.EventPaused, "", "a"), at(1, ebbv1.EventResumed, "", "b"), at(2, ebbv1.EventPaused, "", "a")}, []string{"a x1", "b x1", "a x1"}},
		"not after a long gap": {[]ebbv1.Event{at(0, ebbv1.EventLeading, "", "a"), at(61, ebbv1.EventLeading, "", "a")}, []string{"a x1", "a x1"}},
	} {
		t.Run(name, func(t *testing.T) {
			client := newClient()
			require.NoError(t, Append(t.Context(), client, namespace, tc.entries...))
			assert.Equal(t, tc.want, summaries(list(t, client)))
		})
	}
}

func TestAFloodIsBoundedAndSparesRareEntries(t *testing.T) {
	// JSON writes each "<" as six bytes.
	for name, message := range map[string]string{"by count": "moved", "by bytes": strings.Repeat("<", 5000)} {
		t.Run(name, func(t *testing.T) {
			entries := []ebbv1.Event{{Kind: ebbv1.EventMinimumLowered, Message: "rare"}}
			for i := range eventLog.MaxEntries + 100 {
				entries = append(entries, ebbv1.Event{Kind: ebbv1.EventEvicted, Pod: strconv.Itoa(i), Message: message})
			}
			client := newClient()
			require.NoError(t, Append(t.Context(), client, namespace, entries...))

			kept := list(t, client)
			assert.LessOrEqual(t, len(kept), eventLog.MaxEntries)
			assert.Equal(t, entries[len(entries)-1].Pod, kept[0].Pod)
			assert.Equal(t, "rare", kept[len(kept)-1].Message)
			stored, err := client.CoreV1().ConfigMaps(namespace).Get(t.Context(), ConfigMapName, metav1.GetOptions{})
			require.NoError(t, err)
			assert.Less(t, stored.Size(), eventLog.MaxBytes+2048)
		})
	}
}

func TestRivalWritersLoseNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := newClient()
		const writers = 8
		var writing sync.WaitGroup
		for i := range writers {
			writing.Go(func() {
				assert.NoError(t, Append(t.Context(), client, namespace, ebbv1.Event{Message: strconv.Itoa(i)}))
			})
		}
		writing.Wait()
		assert.Len(t, list(t, client), writers)
	})
}

func TestAWriteThatLosesARaceIsTriedAgain(t *testing.T) {
	client := newClient()
	note(t, client, "first")
	stale, err := client.CoreV1().ConfigMaps(namespace).Get(t.Context(), ConfigMapName, metav1.GetOptions{})
	require.NoError(t, err)
	note(t, client, "rival")
	var served atomic.Bool
	client.PrependReactor("get", "configmaps", func(clienttesting.Action) (bool, runtime.Object, error) { return !served.Swap(true), stale, nil })

	note(t, client, "late")

	assert.Equal(t, []string{"late x1", "rival x1", "first x1"}, summaries(list(t, client)))
}

func TestALogThatCannotBeReadIsLeftAlone(t *testing.T) {
	for want, data := range map[string]map[string]string{
		"written by a newer Ebb: ConfigMap ebb/ebb-events has format 2": {"version": "2", "log.json": "{}"},
		"is damaged; delete it": {"version": "1", "log.json": "{"},
	} {
		client := newClient(&corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: ConfigMapName}, Data: data})

		require.ErrorContains(t, Append(t.Context(), client, namespace, ebbv1.Event{}), want)
		_, err := List(t.Context(), client, namespace)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, Follow(t.Context(), client, namespace, Filter{}, func(ebbv1.Event) error { return nil }), want)

		stored, err := client.CoreV1().ConfigMaps(namespace).Get(t.Context(), ConfigMapName, metav1.GetOptions{})
		require.NoError(t, err)
		assert.Equal(t, data, stored.Data)
	}
}

func TestRecordLogsStoresAndEmitsEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := newClient()
		emitted := make(chan *corev1.Event, 10)
		client.PrependReactor("create", "events", func(action clienttesting.Action) (bool, runtime.Object, error) {
			event := action.(clienttesting.CreateAction).GetObject().(*corev1.Event)
			emitted <- event
			return true, event, nil
		})
		logged := make(chan string, 10)
		r := NewRecorder(client, namespace, funcr.New(func(_, line string) { logged <- line }, funcr.Options{}))
		defer run(t, r)()

		node := &corev1.Node{ObjectMeta: metav1.ObjectMeta{Name: "n1"}}
		pod := &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: "web-0"}}
		r.Record(ebbv1.Event{Kind: ebbv1.EventUndone, Node: "n1", Message: "timed out"}, node, (*corev1.Node)(nil), pod)
		settle()

		assert.Equal(t, []string{"timed out x1"}, summaries(list(t, client)))
		require.Len(t, logged, 1)
		assert.Contains(t, <-logged, `"msg"="timed out" "event"="Undone" "node"="n1"`)
		require.Len(t, emitted, 2)
		for _, kind := range []string{"Node", "Pod"} {
			event := <-emitted
			assert.Equal(t, []string{kind, "Warning", "Undone", "timed out"}, []string{event.InvolvedObject.Kind, event.Type, event.Reason, event.Message})
		}
	})
}

func TestRecorderRidesOutAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := newClient()
		var away atomic.Bool
		away.Store(true)
		client.PrependReactor("*", "configmaps", func(clienttesting.Action) (bool, runtime.Object, error) { return away.Load(), nil, errAway })
		r := NewRecorder(client, namespace, logr.Discard())
		defer run(t, r)()

		r.Record(ebbv1.Event{Kind: ebbv1.EventClaimed, Message: "rare"})
		for i := range 2 * ledger.MaxWaiting {
			r.Record(ebbv1.Event{Kind: ebbv1.EventEvicted, Pod: strconv.Itoa(i)})
		}
		settle()
		away.Store(false)
		settle()

		entries := list(t, client)
		require.Len(t, entries, ledger.MaxWaiting)
		assert.Equal(t, "rare", entries[ledger.MaxWaiting-1].Message)
	})
}

func TestAWriteWhoseAnswerIsLostCountsOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := newClient()
		client.PrependReactor("create", "configmaps", func(action clienttesting.Action) (bool, runtime.Object, error) {
			created := action.(clienttesting.CreateAction).GetObject()
			return true, nil, errors.Join(client.Tracker().Create(action.GetResource(), created, namespace), errAway)
		})
		r := NewRecorder(client, namespace, logr.Discard())
		defer run(t, r)()

		r.Record(ebbv1.Event{Kind: ebbv1.EventRemoved, Message: "once"})
		settle()

		assert.Equal(t, []string{"once x1"}, summaries(list(t, client)))
	})
}

func TestShutdownWritesWhatIsLeft(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := newClient()
		r := NewRecorder(client, namespace, logr.Discard())
		stop := run(t, r)
		r.Record(ebbv1.Event{Message: "first"})
		synctest.Wait()
		r.Record(ebbv1.Event{Message: "last"})
		synctest.Wait()
		require.Len(t, list(t, client), 1)

		stop()

		assert.Equal(t, []string{"last x1", "first x1"}, summaries(list(t, client)))
	})
}

func TestFollowShowsEachEntryOnce(t *testing.T) {
	client := newClient()
	watches := make(chan watch.Interface, 10)
	client.PrependWatchReactor("configmaps", func(action clienttesting.Action) (bool, watch.Interface, error) {
		w, err := client.Tracker().Watch(action.GetResource(), namespace)
		watches <- w
		return true, w, err
	})
	note(t, client, "a")
	note(t, client, "b")

	ctx, cancel := context.WithCancel(t.Context())
	shown, done := make(chan ebbv1.Event, 10), make(chan error)
	go func() {
		done <- Follow(ctx, client, namespace, Filter{}, func(entry ebbv1.Event) error {
			shown <- entry
			return nil
		})
	}()
	assert.Equal(t, []string{"a x1", "b x1"}, summaries([]ebbv1.Event{<-shown, <-shown}))
	first := <-watches

	note(t, client, "b")
	assert.Equal(t, []string{"b x2"}, summaries([]ebbv1.Event{<-shown}))

	expired := apierrors.NewResourceExpired("too old").Status()
	first.(*watch.RaceFreeFakeWatcher).Error(&expired)
	note(t, client, "while no watch was open")
	assert.Equal(t, "while no watch was open", (<-shown).Message)
	<-watches

	require.NoError(t, client.CoreV1().ConfigMaps(namespace).Delete(ctx, ConfigMapName, metav1.DeleteOptions{}))
	note(t, client, "in a new log")
	assert.Equal(t, "in a new log", (<-shown).Message)

	cancel()
	require.NoError(t, <-done)
	assert.Empty(t, shown)
}

func TestFollowStopsOnErrors(t *testing.T) {
	client := newClient()
	note(t, client, "a")
	errClosed := errors.New("closed pipe")
	require.ErrorIs(t, Follow(t.Context(), client, namespace, Filter{}, func(ebbv1.Event) error { return errClosed }), errClosed)

	client.PrependReactor("list", "configmaps", func(clienttesting.Action) (bool, runtime.Object, error) { return true, nil, errAway })
	require.ErrorIs(t, Follow(t.Context(), client, namespace, Filter{}, func(ebbv1.Event) error { return nil }), errAway)
}
