package calls

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"
)

// These tests use client-go's fake clientset, and a fake clock.

const (
	namespace = "ebb"
	// promptly is how soon news must show.
	promptly = 2 * time.Second
)

var (
	polling  = Call{Kind: Polling, Method: "NodeGroupForNode", Code: "OK", Pool: "general", Nodes: []string{"n1"}}
	deletion = Call{Kind: Change, Method: "NodeGroupDeleteNodes", Code: "OK", Pool: "general", Nodes: []string{"n1"}, Delta: -1}
	letGo    = Call{
		Kind: Altered, Method: "NodeGroupForNode", Code: "OK", Pool: "general", Nodes: []string{"n1"},
		Alteration: Alteration{Kind: NodeMinimum, Minimums: Minimums{Real: 2, Pool: 2, Reported: 1}},
	}
)

// sidecar is a running recorder.
type sidecar struct {
	*Recorder
	name string
	stop func()
}

func start(t *testing.T, client *fake.Clientset, name string) sidecar {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	s := sidecar{NewRecorder(client, namespace, logr.Discard()), name, func() {
		cancel()
		running.Wait()
	}}
	running.Go(func() { s.Run(ctx) })
	t.Cleanup(s.stop)
	// Otherwise its first look for news would race with the test's first calls.
	synctest.Wait()
	return s
}

func (s sidecar) answer(call Call, took time.Duration) {
	call.Time, call.Slowest.Duration, call.Server = time.Now(), took, s.name
	s.Record(call)
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func read(t *testing.T, client *fake.Clientset) []Call {
	t.Helper()
	recent, err := Read(t.Context(), client, namespace)
	require.NoError(t, err)
	return recent
}

func summaries(recent []Call) (lines []string) {
	for _, call := range recent {
		lines = append(lines, strings.TrimSpace(fmt.Sprintf("%s x%d %s", call.Kind, call.Count, call.Detail())))
	}
	return lines
}

func writes(client *fake.Clientset) (count int) {
	for _, action := range client.Actions() {
		if action.GetVerb() != "get" {
			count++
		}
	}
	return count
}

func TestNewsIsPromptRepeatsAreSlowAndSilenceWritesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := fake.NewSimpleClientset()
		ebb := start(t, client, "a")
		pass(time.Hour)
		assert.Empty(t, client.Actions())

		began := time.Now().UTC()
		for second := range 300 {
			ebb.answer(polling, time.Duration(second%100)*time.Microsecond)
			ebb.answer(letGo, time.Millisecond)
			pass(time.Second)
		}
		assert.LessOrEqual(t, writes(client), 11)

		for range 2 {
			ebb.answer(deletion, time.Second)
			pass(promptly)
			assert.Equal(t, time.Now().UTC().Add(-promptly), read(t, client)[0].Time)
		}
		recent := read(t, client)
		assert.ElementsMatch(t, []string{"change x1 target -1: n1", "change x1 target -1: n1", "altered x300 n1: reported minimum 1, real 2", "polling x300"}, summaries(recent))
		assert.Contains(t, recent, Call{
			Time: began.Add(299 * time.Second), First: began, Count: 300, Slowest: metav1.Duration{Duration: 99 * time.Microsecond},
			Kind: Polling, Method: polling.Method, Code: "OK", Server: "a",
		})

		client.ClearActions()
		pass(time.Hour)
		assert.Empty(t, client.Actions())
	})
}

func TestRestartsAndASecondEbbShareEntries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := fake.NewSimpleClientset()
		steady := start(t, client, "steady")
		for i := range 40 {
			restarted := start(t, client, fmt.Sprint("pod-", i))
			steady.answer(polling, 0)
			pass(repeatDelay + promptly)
			restarted.answer(polling, 0)
			restarted.stop()
		}

		recent := read(t, client)
		assert.Equal(t, []string{"polling x80"}, summaries(recent))
		assert.Equal(t, "pod-39", recent[0].Server)
	})
}

func TestPollingStartsAfreshEachHourAndTheRestIsKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := fake.NewSimpleClientset()
		ebb := start(t, client, "a")
		for range 3 {
			ebb.answer(polling, 0)
			ebb.answer(letGo, 0)
			pass(foldSpan + time.Minute)
		}
		const altered = "altered x1 n1: reported minimum 1, real 2"
		assert.ElementsMatch(t, []string{"polling x1", altered, altered, altered}, summaries(read(t, client)))
	})
}

func TestAFloodIsBoundedAndPushesOutOnlyItsOwnKind(t *testing.T) {
	for name, flood := range map[string]func(i int) Call{
		"polling": func(i int) Call {
			return Call{Kind: Polling, Method: "NodeGroupNodes", Code: "OK", Pool: fmt.Sprint(i)}
		},
		"pools' minimums": func(i int) Call {
			return Call{Kind: Altered, Method: letGo.Method, Code: "OK", Pool: fmt.Sprint(i), Alteration: Alteration{Kind: PoolMinimum}}
		},
		"scale-ups": func(i int) Call {
			return Call{Kind: Change, Method: "NodeGroupIncreaseSize", Code: "OK", Pool: fmt.Sprint(i), Delta: 1}
		},
		// JSON writes each "<" as six bytes.
		"long errors": func(i int) Call {
			return Call{Kind: Failed, Method: "NodeGroupNodes", Code: "Internal", Error: fmt.Sprint(i, strings.Repeat("<", 5000))}
		},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				client := fake.NewSimpleClientset()
				ebb := start(t, client, "a")
				ebb.answer(deletion, 0)
				ebb.answer(letGo, 0)
				ebb.answer(Call{Kind: Failed, Method: "Refresh", Code: "Unavailable", Error: "not read yet"}, 0)
				for i := range 3 * maxWaiting {
					time.Sleep(time.Microsecond)
					ebb.answer(flood(i), 0)
				}
				pass(time.Minute)

				recent := read(t, client)
				assert.LessOrEqual(t, len(recent), callLog.MaxEntries)
				assert.Subset(t, summaries(recent), []string{"change x1 target -1: n1", "altered x1 n1: reported minimum 1, real 2", "failed x1 not read yet"})
				stored, err := client.CoreV1().ConfigMaps(namespace).Get(t.Context(), ConfigMapName, metav1.GetOptions{})
				require.NoError(t, err)
				assert.Less(t, stored.Size(), callLog.MaxBytes+2048)
			})
		})
	}
}

func TestAnEntryNamesItsLatestNodes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := fake.NewSimpleClientset()
		ebb, call := start(t, client, "a"), letGo
		call.Alteration.Minimums.Real = 1
		for i := range 7 {
			call.Nodes = []string{fmt.Sprint("n", i)}
			ebb.answer(call, 0)
			pass(time.Minute)
		}
		assert.Equal(t, []string{"altered x7 n2, n3, n4, n5, n6 and others: reported minimum 1, real 1, rest of the pool 2"}, summaries(read(t, client)))
	})
}

func TestNoCallIsLostOrCountedTwiceInALongOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := fake.NewSimpleClientset()
		var away atomic.Bool
		errAway := errors.New("the API server is away")
		client.PrependReactor("*", "configmaps", func(clienttesting.Action) (bool, runtime.Object, error) { return away.Load(), nil, errAway })
		// The outage begins with a write whose answer is lost.
		client.PrependReactor("create", "configmaps", func(action clienttesting.Action) (bool, runtime.Object, error) {
			away.Store(true)
			return true, nil, errors.Join(client.Tracker().Create(action.GetResource(), action.(clienttesting.CreateAction).GetObject(), namespace), errAway)
		})
		ebb := start(t, client, "a")
		for range 3000 {
			ebb.answer(polling, 0)
			pass(time.Second)
		}
		ebb.answer(deletion, 0)
		away.Store(false)
		pass(time.Minute)

		assert.ElementsMatch(t, []string{"change x1 target -1: n1", "polling x3000"}, summaries(read(t, client)))
	})
}

func TestANewerFormatIsLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		client := fake.NewSimpleClientset(&corev1.ConfigMap{
			ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: ConfigMapName}, Data: map[string]string{"version": "2"},
		})
		start(t, client, "a").answer(deletion, 0)
		pass(time.Minute)

		assert.Zero(t, writes(client))
		_, err := Read(t.Context(), client, namespace)
		require.ErrorContains(t, err, "the list of calls was written by a newer Ebb: ConfigMap ebb/ebb-traces has format 2")
	})
}
