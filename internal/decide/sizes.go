package decide

import (
	"crypto/sha256"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/ebb-autoscaler/ebb/internal/decide/holds"
	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// Sizes are what Ebb gives to pods. The zero value gives nothing.
type Sizes struct {
	Targets sizing.Targets
	// Digest identifies the Targets.
	Digest [sha256.Size]byte
	// Webhook is nil unless it is known to size new pods.
	Webhook *state.WebhookProof
}

// DecodeSizes reads what a sidecar publishes.
func DecodeSizes(published state.PublishedSizing) (Sizes, error) {
	if len(published.Targets) == 0 {
		return Sizes{}, nil
	}
	targets, err := sizing.DecodeTargets(published.Targets)
	if err != nil {
		return Sizes{}, fmt.Errorf("in ConfigMap %s: %w", cluster.StatusConfigMap, err)
	}
	return Sizes{Targets: targets, Digest: sha256.Sum256(published.Targets), Webhook: published.Webhook}, nil
}

// publishedSizes trusts only a sidecar that is running, and only as far as the input's own switches allow.
func (in Input) publishedSizes(status *state.Status) (Sizes, error) {
	if !status.IsRunning(in.Now) || !in.State.MaySize(in.Settings) {
		return Sizes{}, nil
	}
	return DecodeSizes(status.Sizing)
}

// Fit returns the size that a pod should have now. Ebb's own keeps the one it has.
func (in Input) Fit(pod *corev1.Pod) sizing.Fitted {
	return sizing.FitAt(in.Cluster, in.Settings, in.targetsFor(pod), pod, in.Now)
}

// FitRaises is like [Input.Fit], and cuts nothing.
func (in Input) FitRaises(pod *corev1.Pod) sizing.Fitted {
	return sizing.FitRaises(in.Cluster, in.Settings, in.targetsFor(pod), pod, in.Now)
}

func (in Input) targetsFor(pod *corev1.Pod) sizing.Targets {
	if holds.IsEbb(pod) {
		return sizing.Targets{}
	}
	return in.Sizes.Targets
}

// Admit is what the webhook does to a new pod. It is safe for concurrent use.
func (in Input) Admit(pod *corev1.Pod) {
	record, err := marks.SizedOf(pod)
	if err != nil {
		return
	}
	if record.AtCreation {
		// This is a second call, and a sidecar may have changed the QoS class since the first.
		for _, container := range sizing.Containers(&pod.Spec) {
			record.Restore(container)
		}
	}
	fitted := in.Fit(pod)
	if !fitted.Changed() {
		return
	}
	record.Asked = map[string]corev1.ResourceRequirements{}
	for i, container := range sizing.Containers(&pod.Spec) {
		if fitted.Containers[i].Changed {
			record.Remember(container)
			container.Resources = fitted.Containers[i].Resources
			record.Asked[container.Name] = container.Resources
		}
	}
	record.AtCreation = true
	record.Save(pod)
}

// CountsOnWebhook reports whether the view takes it that new pods are sized.
func (v *View) CountsOnWebhook() bool { return v.Sizes.Webhook != nil }

// WebhookCovers reports whether new pods in a namespace are known to be sized.
func (v *View) WebhookCovers(namespace string) bool {
	if !v.CountsOnWebhook() {
		return false
	}
	if v.Sizes.Webhook.Namespaces == nil {
		return true
	}
	selector, err := metav1.LabelSelectorAsSelector(v.Sizes.Webhook.Namespaces)
	object := v.Cluster.Namespace(namespace)
	return err == nil && (selector.Empty() || object != nil && selector.Matches(labels.Set(object.Labels)))
}

// CountWrongSize counts a controller's pods whose size is due to change.
func (v *View) CountWrongSize(owner cluster.Ref) (count int) {
	for _, pod := range v.Cluster.PodsOf(owner) {
		if cluster.IsActive(pod) && v.Fit(pod).Due() {
			count++
		}
	}
	return count
}
