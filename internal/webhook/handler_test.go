package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-logr/logr"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	jsonpatch "gopkg.in/evanphx/json-patch.v4"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

const webPod = `{"metadata": {"generateName": "web-"}, "spec": {"fromTheFuture": 1, "containers": [
	{"name": "main", "fromTheFuture": 2, "resources": {"requests": {"cpu": "3", "memory": "1Gi"}}}]}}`

var testHandler = Handler{Logger: logr.Discard(), Rules: func() Rules {
	return Rules{Revision: "r7", Mutations: []Mutation{
		func(pod *corev1.Pod) {
			pod.Spec.Containers[0].Resources.Requests[corev1.ResourceCPU] = ct.CPU("1")[corev1.ResourceCPU]
		},
		func(pod *corev1.Pod) { metav1.SetMetaDataAnnotation(&pod.ObjectMeta, "ebb.dev/seen", pod.Namespace) },
	}}
}}

func creationOf(pod string) *admissionv1.AdmissionRequest {
	return &admissionv1.AdmissionRequest{
		UID: "review-1", Namespace: "shop", Operation: admissionv1.Create,
		Resource: metav1.GroupVersionResource{Version: "v1", Resource: "pods"}, Object: runtime.RawExtension{Raw: []byte(pod)},
	}
}

func post(t *testing.T, handler Handler, body string) *httptest.ResponseRecorder {
	recorder := httptest.NewRecorder()
	handler.ServeHTTP(recorder, httptest.NewRequestWithContext(t.Context(), http.MethodPost, "/", strings.NewReader(body)))
	return recorder
}

// review also checks that the pod is admitted, as every pod is.
func review(t *testing.T, handler Handler, request *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
	t.Helper()
	body, err := json.Marshal(admissionv1.AdmissionReview{Request: request})
	require.NoError(t, err)
	var answer admissionv1.AdmissionReview
	require.NoError(t, json.Unmarshal(post(t, handler, string(body)).Body.Bytes(), &answer))
	assert.True(t, answer.Response.Allowed)
	assert.Equal(t, request.UID, answer.Response.UID)
	return answer.Response
}

func TestThePatchHasEveryMutationAndKeepsUnknownFields(t *testing.T) {
	patch, err := jsonpatch.DecodePatch(review(t, testHandler, creationOf(webPod)).Patch)
	require.NoError(t, err)

	patched, err := patch.Apply([]byte(webPod))

	require.NoError(t, err)
	assert.JSONEq(t, `{"metadata": {"generateName": "web-", "annotations": {"ebb.dev/seen": "shop"}}, "spec": {"fromTheFuture": 1, "containers": [
		{"name": "main", "fromTheFuture": 2, "resources": {"requests": {"cpu": "1", "memory": "1Gi"}}}]}}`, string(patched))
}

func TestWhatIsAdmittedUnchanged(t *testing.T) {
	update, binding := creationOf(webPod), creationOf(webPod)
	update.Operation, binding.SubResource = admissionv1.Update, "binding"
	for name, request := range map[string]*admissionv1.AdmissionRequest{
		"an update":         update,
		"a subresource":     binding,
		"Ebb's own pod":     creationOf(strings.Replace(webPod, `"main"`, `"ebb"`, 1)),
		"an unreadable pod": creationOf(`{"spec": 7}`),
	} {
		assert.Nil(t, review(t, testHandler, request).Patch, name)
	}
	inert := Handler{Logger: logr.Discard(), Rules: func() Rules { return Rules{} }}
	assert.Nil(t, review(t, inert, creationOf(webPod)).Patch)
}

func TestADryRunHasNoEffectAndAFailedEffectLeavesTheMutations(t *testing.T) {
	calls := 0
	handler := Handler{Logger: logr.Discard(), Rules: func() Rules {
		rules := testHandler.Rules()
		rules.Effects = []Effect{func(context.Context, *corev1.Pod) error {
			calls++
			return errors.New("no answer")
		}}
		return rules
	}}
	dryRun := creationOf(webPod)
	dryRun.DryRun = new(true)

	assert.NotNil(t, review(t, handler, dryRun).Patch)
	assert.Zero(t, calls)
	assert.NotNil(t, review(t, handler, creationOf(webPod)).Patch)
	assert.Equal(t, 1, calls)
}

func TestAProbeLearnsTheRevision(t *testing.T) {
	pod, err := json.Marshal(probePod(AllPods))
	require.NoError(t, err)
	request := creationOf(string(pod))
	request.DryRun = new(true)

	assert.Equal(t, []string{"ebb.dev/revision=r7"}, review(t, testHandler, request).Warnings)
	assert.Empty(t, review(t, testHandler, creationOf(webPod)).Warnings)
}

func TestABodyThatIsNoReviewIsRefused(t *testing.T) {
	for body, cause := range map[string]string{
		"": "EOF", "{}": "it has no request", `{"kind": "` + strings.Repeat("x", maxReviewBytes): "too large",
		`{"request": {"namespace": "` + strings.Repeat("x", 64) + `"}}`: "its namespace is too long",
	} {
		answer := post(t, testHandler, body)
		assert.Equal(t, http.StatusBadRequest, answer.Code)
		assert.Contains(t, answer.Body.String(), cause)
	}
}
