// Package webhook is Ebb's mutating pod webhook: its server, its certificate,
// its registration, and the probe that shows whether the API server reaches it.
//
// What it does to a pod is for its [Rules] to say. It never refuses one.
package webhook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/go-logr/logr"
	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/utils/ptr"

	"github.com/ebb-autoscaler/ebb/internal/decide/holds"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// maxReviewBytes is well above the 3 MiB that the API server accepts for an object.
const maxReviewBytes = 8 << 20

// maxQuoted bounds an error that can quote all that a caller sent.
const maxQuoted = 200

// Mutation edits a pod that is about to be created. The pod may have no name
// yet, and may come by twice.
type Mutation func(pod *corev1.Pod)

// Effect is a [Mutation] that calls the API server and expects the pod to come, so a dry run
// goes without it. It must reserve nothing: the review may be forged, or the pod refused
// later. If it fails, it leaves the pod as it was.
type Effect func(ctx context.Context, pod *corev1.Pod) error

// Rules are what the webhook does at one moment. The zero value changes nothing.
type Rules struct {
	// Revision is the same in two replicas that would do the same to a pod.
	Revision  string
	Mutations []Mutation
	Effects   []Effect
}

// Handler answers the API server's admission reviews.
type Handler struct {
	// Rules is called for each review, from many goroutines.
	Rules  func() Rules
	Logger logr.Logger
}

func (h Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var review admissionv1.AdmissionReview
	err := json.NewDecoder(http.MaxBytesReader(w, r.Body, maxReviewBytes)).Decode(&review)
	if err == nil && review.Request == nil {
		err = errors.New("it has no request")
	} else if err == nil && len(review.Request.Namespace) > validation.DNS1123LabelMaxLength {
		err = errors.New("its namespace is too long")
	}
	if err != nil {
		http.Error(w, "the body is not an AdmissionReview: "+err.Error(), http.StatusBadRequest)
		return
	}
	response := &admissionv1.AdmissionResponse{UID: review.Request.UID, Allowed: true}
	if err := h.answer(r.Context(), review.Request, response); err != nil {
		h.Logger.Error(err, "A pod is admitted unchanged", "namespace", review.Request.Namespace)
	}
	w.Header().Set("Content-Type", "application/json")
	if err := json.NewEncoder(w).Encode(admissionv1.AdmissionReview{TypeMeta: review.TypeMeta, Response: response}); err != nil {
		h.Logger.V(1).Info("The API server did not wait for an answer", "cause", err.Error())
	}
}

func (h Handler) answer(ctx context.Context, request *admissionv1.AdmissionRequest, response *admissionv1.AdmissionResponse) error {
	pods := metav1.GroupVersionResource{Version: "v1", Resource: "pods"}
	if request.Operation != admissionv1.Create || request.Resource != pods || request.SubResource != "" {
		return nil
	}
	pod := &corev1.Pod{}
	if err := json.Unmarshal(request.Object.Raw, pod); err != nil {
		return fmt.Errorf("reading the pod: %s", text.Clip(err.Error(), maxQuoted))
	}
	pod.Namespace = request.Namespace
	rules, dryRun := h.Rules(), ptr.Deref(request.DryRun, false)
	switch {
	case isProbe(pod) && dryRun:
		response.Warnings = []string{probeAnswer + rules.Revision}
		return nil
	case holds.IsEbb(pod):
		return nil
	}
	patch, err := patchFor(pod, func() {
		for _, mutate := range rules.Mutations {
			mutate(pod)
		}
		if !dryRun {
			h.apply(ctx, rules.Effects, pod)
		}
	})
	if err == nil && patch != nil {
		response.Patch, response.PatchType = patch, new(admissionv1.PatchTypeJSONPatch)
	}
	return err
}

func (h Handler) apply(ctx context.Context, effects []Effect, pod *corev1.Pod) {
	for _, effect := range effects {
		if err := effect(ctx, pod); err != nil {
			h.Logger.Error(err, "A pod is admitted without one of its changes", "namespace", pod.Namespace)
		}
	}
}

// patchFor returns nil if nothing changes. It compares two encodings of its
// own, so a field of a newer Kubernetes is in neither, and stays as it is.
func patchFor(pod *corev1.Pod, edit func()) ([]byte, error) {
	before, beforeErr := json.Marshal(pod)
	edit()
	after, afterErr := json.Marshal(pod)
	if err := errors.Join(beforeErr, afterErr); err != nil {
		return nil, err
	}
	operations, err := jsonpatch.CreatePatch(before, after)
	if err != nil || len(operations) == 0 {
		return nil, err
	}
	return json.Marshal(operations)
}
