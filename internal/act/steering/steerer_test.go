package steering

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/go-logr/logr"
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
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

var theirGate = corev1.PodSchedulingGate{Name: "example.com/queue"}

func newPod() *corev1.Pod {
	return &corev1.Pod{ObjectMeta: metav1.ObjectMeta{
		Namespace: "shop", Name: "db-1", UID: "new",
		OwnerReferences: []metav1.OwnerReference{{APIVersion: "apps/v1", Kind: "StatefulSet", Name: "db", Controller: new(true)}},
	}}
}

// offer stores a ticket for newPod, edited, and returns it as a cache had it before the edit.
func offer(t *testing.T, edit func(*state.State)) (*Steerer, *state.Steering) {
	owner, _ := cluster.ControllerOf(newPod())
	known := state.Ticket{Replaces: "old", Owner: owner, Name: "db-1", To: "n2", Expires: time.Now().Add(time.Hour)}
	client := fake.NewSimpleClientset()
	_, err := state.Store{Client: client, Namespace: "ebb"}.Update(t.Context(), func(s *state.State) {
		s.Steering.Offer(known)
		edit(s)
	})
	require.NoError(t, err)
	return New(client, "ebb", logr.Discard()), &state.Steering{Tickets: []state.Ticket{known}}
}

func isGatedOnAdmission(t *testing.T, s *Steerer, pod *corev1.Pod, known *state.Steering) bool {
	require.NoError(t, s.Admit(t.Context(), pod, known))
	return marks.IsGatedBy(pod, "ebb")
}

func TestOnlyTheAwaitedPodIsGated(t *testing.T) {
	s, known := offer(t, func(*state.State) {})
	for name, edit := range map[string]func(*corev1.Pod){
		"another owner":     func(p *corev1.Pod) { p.OwnerReferences[0].Name = "web" },
		"another namespace": func(p *corev1.Pod) { p.Namespace = "bank" },
		"another ordinal":   func(p *corev1.Pod) { p.Name = "db-2" },
		"bound":             func(p *corev1.Pod) { p.Spec.NodeName = "n1" },
		"queued":            func(p *corev1.Pod) { p.Spec.SchedulingGates = []corev1.PodSchedulingGate{theirGate} },
	} {
		pod := newPod()
		edit(pod)
		assert.False(t, isGatedOnAdmission(t, s, pod, known), name)
	}

	pod := newPod()
	require.True(t, isGatedOnAdmission(t, s, pod, known))
	assert.Equal(t, "n2", marks.SteeredOf(pod).To)

	require.NoError(t, s.Admit(t.Context(), pod, known))
	assert.Len(t, pod.Spec.SchedulingGates, 1, "when it comes by again")
	pod.Spec.NodeName = "n1"
	assert.False(t, isGatedOnAdmission(t, s, pod, known), "once a later webhook has bound it")
}

func TestTheStoredTicketDecides(t *testing.T) {
	for name, edit := range map[string]func(*state.State){
		"withdrawn": func(s *state.State) { s.Steering.Withdraw(s.Steering.Tickets[0].Owner) },
		"expired":   func(s *state.State) { s.Steering.Tickets[0].Expires = time.Now().Add(-time.Second) },
		"closed":    func(s *state.State) { s.Steering.Close(time.Now()) },
		"paused":    func(s *state.State) { s.Paused = &ebbv1.Pause{} },
	} {
		s, known := offer(t, edit)
		assert.False(t, isGatedOnAdmission(t, s, newPod(), known), name)
	}
}

func TestAReplicaThatIsCutOffGatesNothing(t *testing.T) {
	s, known := offer(t, func(*state.State) {})
	s.client.(*fake.Clientset).PrependReactor("get", "configmaps", func(clienttesting.Action) (bool, runtime.Object, error) {
		return true, nil, assert.AnError
	})
	pod := newPod()

	require.ErrorIs(t, s.Admit(t.Context(), pod, known), assert.AnError)

	assert.Equal(t, newPod(), pod)
}

func TestOnlyTheFirstStoredPodTakesTheTicket(t *testing.T) {
	s, known := offer(t, func(s *state.State) { s.Steering.Tickets[0].Name = "" })
	known.Tickets[0].Name = ""
	neverStored, first, second := newPod(), newPod(), newPod()
	second.Name, second.UID = "db-2", "newer"
	for _, pod := range []*corev1.Pod{neverStored, second, first} {
		require.True(t, isGatedOnAdmission(t, s, pod, known))
	}

	for _, pod := range []*corev1.Pod{first, second} {
		create(t, s, pod)
		require.NoError(t, s.sweep(t.Context(), s.steer))
	}

	stored, err := s.store().Get(t.Context())
	require.NoError(t, err)
	assert.Equal(t, first.UID, stored.Steering.Tickets[0].Holder)
	assert.Equal(t, "n2", storedPod(t, s).Status.NominatedNodeName)
	second, err = s.client.CoreV1().Pods("shop").Get(t.Context(), "db-2", metav1.GetOptions{})
	require.NoError(t, err)
	assert.Empty(t, second.Status.NominatedNodeName)
	assert.Empty(t, second.Spec.SchedulingGates)
	assert.False(t, isGatedOnAdmission(t, s, newPod(), known), "a later pod, while the cache lags")
}

func TestAFloodOfReviewsMakesOneCallAtATime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, known := offer(t, func(*state.State) {})
		client, answer := s.client.(*fake.Clientset), make(chan struct{})
		client.ClearActions()
		client.PrependReactor("get", "configmaps", func(clienttesting.Action) (bool, runtime.Object, error) {
			<-answer
			return false, nil, nil
		})
		var reviews sync.WaitGroup
		for range 50 {
			reviews.Go(func() {
				pod := newPod()
				if assert.NoError(t, s.Admit(t.Context(), pod, known)) {
					assert.True(t, marks.IsGatedBy(pod, "ebb"))
				}
			})
		}
		synctest.Wait()
		close(answer)
		reviews.Wait()

		assert.Len(t, client.Actions(), 1)
	})
}

func TestAPodThatWasGatedForAnEarlierTicketDoesNotTakeTheNext(t *testing.T) {
	s, _ := offer(t, func(*state.State) {})
	pod := newPod()
	marks.GatePod(pod, "ebb", marks.Steered{Stamp: "earlier", To: "n3"})
	create(t, s, pod)

	require.NoError(t, s.sweep(t.Context(), s.steer))

	stored, err := s.store().Get(t.Context())
	require.NoError(t, err)
	assert.True(t, stored.Steering.Tickets[0].IsOpen())
	assert.Empty(t, storedPod(t, s).Spec.SchedulingGates)
}

func TestAProcessThatIsStoppingGatesNothing(t *testing.T) {
	s, known := offer(t, func(*state.State) {})
	s.stop(t.Context())
	assert.False(t, isGatedOnAdmission(t, s, newPod(), known))
}

func create(t *testing.T, s *Steerer, pod *corev1.Pod) {
	_, err := s.client.CoreV1().Pods(pod.Namespace).Create(t.Context(), pod, metav1.CreateOptions{})
	require.NoError(t, err)
}

func storedPod(t *testing.T, s *Steerer) *corev1.Pod {
	pod, err := s.client.CoreV1().Pods("shop").Get(t.Context(), "db-1", metav1.GetOptions{})
	require.NoError(t, err)
	return pod
}

func TestTheGateComesOffWithOrWithoutANomination(t *testing.T) {
	for name, test := range map[string]struct {
		stamp   string
		age     time.Duration
		others  []corev1.PodSchedulingGate
		refusal error
		want    string
	}{
		"accepted":                {stamp: "ours", want: "n2"},
		"refused":                 {stamp: "ours", refusal: apierrors.NewForbidden(corev1.Resource("pods"), "db-1", errors.New("by a policy"))},
		"behind another gate":     {stamp: "ours", others: []corev1.PodSchedulingGate{theirGate}},
		"copied from another pod": {stamp: "earlier"},
		"left from an old plan":   {stamp: "ours", age: time.Hour},
	} {
		t.Run(name, func(t *testing.T) {
			s, _ := offer(t, func(s *state.State) {
				s.Steering.Tickets[0].Stamp, s.Steering.Tickets[0].TakenAt = "ours", time.Now().Add(-test.age)
			})
			pod := newPod()
			pod.Spec.SchedulingGates = test.others
			marks.GatePod(pod, "ebb", marks.Steered{Stamp: test.stamp, To: "a-node-of-its-own-choosing"})
			create(t, s, pod)
			s.client.(*fake.Clientset).PrependReactor("patch", "pods", func(action clienttesting.Action) (bool, runtime.Object, error) {
				return test.refusal != nil && action.GetSubresource() == "status", nil, test.refusal
			})

			require.NoError(t, s.sweep(t.Context(), s.steer))

			assert.ElementsMatch(t, test.others, storedPod(t, s).Spec.SchedulingGates)
			assert.Equal(t, test.want, storedPod(t, s).Status.NominatedNodeName)
		})
	}
}

// The bubble's clock is virtual, so this holds the 2 s on a machine of any speed.
func TestAGateComesOffWithinTwoSecondsThoughTheWatchIsDeaf(t *testing.T) {
	for name, test := range map[string]struct{ byAnother, stopping bool }{
		"gated by this replica":    {},
		"gated by one that died":   {byAnother: true},
		"stored during a shutdown": {stopping: true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				s, known := offer(t, func(*state.State) {})
				s.client.(*fake.Clientset).PrependWatchReactor("pods", clienttesting.DefaultWatchReactor(watch.NewFake(), nil))
				admitter := s
				if test.byAnother {
					admitter = New(s.client, "ebb", logr.Discard())
					s.Heed(func() *state.State {
						stored, _ := state.Store{Client: s.client, Namespace: "ebb"}.Get(t.Context())
						return stored
					})
				}
				ctx, stop := context.WithCancel(t.Context())
				var running sync.WaitGroup
				running.Go(func() { s.Run(ctx) })
				defer running.Wait()
				defer stop()
				synctest.Wait()

				pod := newPod()
				require.True(t, isGatedOnAdmission(t, admitter, pod, known))
				if test.stopping {
					stop()
				}
				time.Sleep(time.Second)
				create(t, s, pod)
				time.Sleep(2 * time.Second)

				assert.Empty(t, storedPod(t, s).Spec.SchedulingGates)
			})
		})
	}
}

func TestAGateFromBeforeTheStartIsOffOnceSwept(t *testing.T) {
	s, known := offer(t, func(*state.State) {})
	pod := newPod()
	require.True(t, isGatedOnAdmission(t, New(s.client, "ebb", logr.Discard()), pod, known))
	create(t, s, pod)
	var running sync.WaitGroup
	t.Cleanup(running.Wait)

	running.Go(func() { s.Run(t.Context()) })
	<-s.Swept()

	assert.Empty(t, storedPod(t, s).Spec.SchedulingGates)
	assert.Empty(t, storedPod(t, s).Status.NominatedNodeName, "its plan may be of any age")
}

func TestAnotherEbbsGateStays(t *testing.T) {
	pod := newPod()
	marks.GatePod(pod, "production", marks.Steered{To: "n2"})
	client := fake.NewSimpleClientset(pod)
	s := New(client, "trial", logr.Discard())

	require.NoError(t, s.sweep(t.Context(), s.steer))

	assert.Len(t, client.Actions(), 1, "the list")
}

func TestEachOwnerHasATicketOfItsOwn(t *testing.T) {
	other := newPod()
	other.OwnerReferences[0].Name = "cache"
	owner, _ := cluster.ControllerOf(other)
	second := state.Ticket{Replaces: "another", Owner: owner, To: "n3", Expires: time.Now().Add(time.Hour)}
	s, known := offer(t, func(s *state.State) { require.True(t, s.Steering.Offer(second)) })
	known.Offer(second)

	first := newPod()
	require.True(t, isGatedOnAdmission(t, s, first, known))
	require.True(t, isGatedOnAdmission(t, s, other, known))

	assert.Equal(t, []string{"n2", "n3"}, []string{marks.SteeredOf(first).To, marks.SteeredOf(other).To})
	s.awaited.noteSeen(other)
	assert.True(t, s.awaited.mayYetCome(), "the first has not been stored yet")
}
