package resize_test

import (
	"context"
	"encoding/json"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"
	"k8s.io/client-go/kubernetes/fake"
	clienttesting "k8s.io/client-go/testing"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/act"
	"github.com/ebb-autoscaler/ebb/internal/act/guarded"
	"github.com/ebb-autoscaler/ebb/internal/act/resize"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

const mebibyte = 1 << 20

// fixture drives a Resizer by a clock of its own, with a stand-in for the API server.
// It has no kubelet and no controller. The end-to-end tests resize on the real thing.
type fixture struct {
	*ct.Builder
	t        *testing.T
	now      time.Time
	settings *settings.Settings
	sizes    decide.Sizes
	web      ct.App
	client   *fake.Clientset
	store    state.Store
	resizer  *resize.Resizer
	executor *act.Executor

	// The errors with which the API server answers a resize, an eviction and a probe.
	resizeErr, evictErr, probeErr error
	resized, evicted              []string
	entries                       []ebbv1.Event
}

// newFixture has the nodes n1 and n2, and a web pod of 1 CPU and 1000Mi on each of the named ones.
func newFixture(t *testing.T, nodes ...string) *fixture {
	s := &fixture{Builder: &ct.Builder{}, t: t, now: ct.Now, settings: settings.Default(), client: fake.NewSimpleClientset()}
	s.settings.Sizing.AutomaticallyOptimize, s.sizes.Webhook = true, &state.WebhookProof{}
	s.store = state.Store{Client: s.client, Namespace: "ebb"}
	require.NoError(t, s.client.Tracker().Add(s.Node("n1")))
	require.NoError(t, s.client.Tracker().Add(s.Node("n2")))
	s.web = s.App("web", "1", nodes...).With(func(spec *corev1.PodSpec) {
		spec.Containers[0].Resources.Requests[corev1.ResourceMemory] = resource.MustParse("1000Mi")
	})
	for _, pod := range s.web.Pods {
		settle(pod)
	}
	s.client.PrependReactor("list", "pods", s.listPods)
	s.client.PrependReactor("patch", "pods", s.patchPod)
	s.restartEbb()
	return s
}

// restartEbb loses all that is not in the cluster.
func (s *fixture) restartEbb() {
	client := &guarded.Client{Kubernetes: s.client, Cache: s, Journal: s, Store: s.store}
	s.executor = act.New(act.Config{Client: client, Evict: s.evict, Webhook: s})
	s.resizer = resize.New(client, s.executor)
}

// settle has the pod's status show its spec.
func settle(pod *corev1.Pod) {
	resources := pod.Spec.Containers[0].Resources.DeepCopy()
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{
		Name: "main", State: corev1.ContainerState{Running: &corev1.ContainerStateRunning{}}, Resources: resources, AllocatedResources: resources.Requests,
	}}
}

func (s *fixture) want(millicores, mebibytes int64) {
	s.aim(sizing.Target{CPU: sizing.Goal{Request: millicores}, Memory: sizing.Goal{Request: mebibytes * mebibyte}})
}

func (s *fixture) wantAfterOOM(mebibytes int64) {
	s.aim(sizing.Target{Memory: sizing.Goal{Request: mebibytes * mebibyte, Limit: mebibytes * mebibyte, RaiseOnly: true}})
}

func (s *fixture) kill(pod *corev1.Pod) { ct.OOMKilled(pod, s.now.Add(-time.Minute), s.now) }

func (s *fixture) aim(target sizing.Target) {
	s.sizes.Targets.Set(sizing.Key{Workload: sizing.Workload{Namespace: "default", Kind: "Deployment", Name: "web"}, Container: "main"}, target)
}

func (s *fixture) restartsForMemory() {
	s.web.With(func(spec *corev1.PodSpec) {
		spec.Containers[0].ResizePolicy = []corev1.ContainerResizePolicy{{ResourceName: corev1.ResourceMemory, RestartPolicy: corev1.RestartContainer}}
	})
}

func (s *fixture) listPods(action clienttesting.Action) (bool, runtime.Object, error) {
	list := &corev1.PodList{}
	for _, pod := range s.Pods {
		if action.(clienttesting.ListAction).GetListRestrictions().Fields.Matches(fields.Set{"spec.nodeName": pod.Spec.NodeName, "metadata.name": pod.Name}) {
			list.Items = append(list.Items, *pod)
		}
	}
	return true, list, nil
}

// patchPod leaves the old object as it is, as a cache would.
func (s *fixture) patchPod(action clienttesting.Action) (bool, runtime.Object, error) {
	patch := action.(clienttesting.PatchAction)
	require.Contains(s.t, string(patch.GetPatch()), `"resourceVersion"`, "every write is guarded")
	if patch.GetSubresource() == "resize" {
		if s.resized = append(s.resized, patch.GetName()); s.resizeErr != nil {
			return true, nil, s.resizeErr
		}
	}
	i := slices.IndexFunc(s.Pods, func(pod *corev1.Pod) bool { return pod.Name == patch.GetName() })
	before, err := json.Marshal(s.Pods[i])
	require.NoError(s.t, err)
	after, err := strategicpatch.StrategicMergePatch(before, patch.GetPatch(), corev1.Pod{})
	require.NoError(s.t, err)
	s.Pods[i] = &corev1.Pod{}
	return true, s.Pods[i], json.Unmarshal(after, s.Pods[i])
}

func (s *fixture) evict(_ context.Context, eviction *policyv1.Eviction) error {
	require.Equal(s.t, *eviction.DeleteOptions.Preconditions.UID, s.stored().Restart.UID, "an eviction is recorded first")
	if s.evictErr == nil {
		s.evicted = append(s.evicted, eviction.Name)
		s.Pods = slices.DeleteFunc(s.Pods, func(pod *corev1.Pod) bool { return pod.Name == eviction.Name })
	}
	return s.evictErr
}

// replace adds a Ready web pod as the ReplicaSet would, with or without the webhook.
func (s *fixture) replace(name string, sized bool) *corev1.Pod {
	pod := s.web.Pods[0].DeepCopy()
	pod.ObjectMeta, pod.Spec = ct.Meta("default", name), *s.web.ReplicaSet.Spec.Template.Spec.DeepCopy()
	pod.Labels, pod.OwnerReferences, pod.CreationTimestamp = s.web.Pods[0].Labels, s.web.Pods[0].OwnerReferences, metav1.NewTime(s.now)
	if pod.Status.Phase = ""; sized {
		s.view().Admit(pod)
	}
	pod.Spec.NodeName, pod.Status.Phase = "n2", corev1.PodRunning
	settle(pod)
	s.Pods = append(s.Pods, pod)
	return pod
}

func (s *fixture) stored() *state.State {
	configMap, _ := s.client.CoreV1().ConfigMaps("ebb").Get(s.t.Context(), cluster.StateConfigMap, metav1.GetOptions{})
	stored, err := state.Read(configMap)
	require.NoError(s.t, err)
	return stored
}

func (s *fixture) update(edit func(*state.State)) {
	_, err := s.store.Update(s.t.Context(), edit)
	require.NoError(s.t, err)
}

func (s *fixture) view() *decide.View {
	return decide.NewView(decide.Input{Cluster: s.Cluster(), Namespace: "ebb", Settings: s.settings, State: s.stored(), Sizes: s.sizes, Now: s.now})
}

// after lets time pass, and then works until nothing changes.
func (s *fixture) after(d time.Duration) {
	s.t.Helper()
	s.now = s.now.Add(d)
	for range 20 {
		var (
			changed bool
			err     error
		)
		if s.view().IsRestarting() {
			changed, err = s.executor.Advance(s.t.Context(), s.view())
		}
		if !changed {
			changed, err = s.resizer.Advance(s.t.Context(), s.view())
		}
		if err != nil {
			s.entries = append(s.entries, ebbv1.Event{Kind: ebbv1.EventFailed, Message: err.Error()})
		}
		if !changed {
			return
		}
	}
	require.FailNow(s.t, "the work never settles", "%v", s.entries)
}

// size reads like "500m 1000Mi".
func size(pod *corev1.Pod) string {
	requests := pod.Spec.Containers[0].Resources.Requests
	return requests.Cpu().String() + " " + requests.Memory().String()
}

func (s *fixture) messages(kind ebbv1.EventKind) []string {
	var messages []string
	for _, entry := range s.entries {
		if entry.Kind == kind {
			messages = append(messages, entry.Message)
		}
	}
	return messages
}

// only returns the one message of a kind.
func (s *fixture) only(kind ebbv1.EventKind) string {
	s.t.Helper()
	require.Len(s.t, s.messages(kind), 1, "%v", s.entries)
	return s.messages(kind)[0]
}

func (s *fixture) Record(entry ebbv1.Event, _ ...cluster.Object) {
	s.entries = append(s.entries, entry)
}
func (s *fixture) AwaitWrite(context.Context, cluster.Object) error { return nil }
func (s *fixture) AwaitEviction(context.Context, *corev1.Pod) error { return nil }
func (s *fixture) Confirm(context.Context, *decide.View) error      { return s.probeErr }
