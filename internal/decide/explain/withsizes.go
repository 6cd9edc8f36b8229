package explain

import (
	"slices"

	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/decide/sizing"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
)

// PlanWithSizes plans the cluster as it would be with every pod resized and the webhook at work.
// Every pod has the size that it ends up with, since the room that it takes to start is soon free again.
func PlanWithSizes(v *decide.View, targets sizing.Targets) (*ebbv1.Plan, error) {
	without, err := lookAhead(v, actionsOnly)
	if err != nil {
		return nil, err
	}
	gain := &ebbv1.SizesGain{RemoveWithout: len(Steps(v, without.Actions))}
	in := v.Input
	in.Settings = new(*in.Settings)
	in.Settings.Sizing.StartupPeriod.Duration = 0
	in.Sizes = decide.Sizes{Targets: targets, Webhook: &state.WebhookProof{}}
	objects := v.Cluster.Objects
	objects.Pods = slices.Clone(objects.Pods)
	for i, pod := range objects.Pods {
		if fitted := in.Fit(pod); cluster.IsActive(pod) && fitted.Due() {
			objects.Pods[i] = resized(pod, fitted)
			gain.ResizedPods++
		}
	}
	in.Cluster = cluster.New(objects)
	plan, err := Plan(decide.NewView(in))
	if err != nil {
		return nil, err
	}
	gain.More, plan.Summary.WithSizes = len(plan.Upcoming())-gain.RemoveWithout, gain
	return plan, nil
}

// resized returns the pod as Ebb and the kubelet would leave it.
func resized(pod *corev1.Pod, fitted sizing.Fitted) *corev1.Pod {
	sized := fitted.Apply(pod)
	if record, err := marks.SizedOf(pod); err == nil {
		for _, container := range sizing.Containers(&pod.Spec) {
			record.Remember(container)
		}
		record.Save(sized)
	}
	// With nothing in the status, the scheduler goes by the spec.
	sized.Status.Resources, sized.Status.AllocatedResources = nil, nil
	sized.Status.Conditions = slices.DeleteFunc(sized.Status.Conditions, func(c corev1.PodCondition) bool { return c.Type == corev1.PodResizePending })
	for _, container := range sizing.Containers(&sized.Spec) {
		status := sizing.StatusOf(sized, container.Name)
		status.Resources, status.AllocatedResources = nil, nil
	}
	return sized
}
