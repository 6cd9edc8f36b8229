package holds

import (
	"fmt"
	"slices"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	schedulinghelpers "k8s.io/component-helpers/scheduling/corev1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// otherScheduler holds a pod whose placement Ebb cannot foresee.
func (c *Checker) otherScheduler(s subject) []Hold {
	name := s.Spec.SchedulerName
	if owner := c.cluster.OwnerOf(s.Pod); owner != nil && c.isDefaultScheduler(name) {
		name = owner.Template.Spec.SchedulerName
	}
	if c.isDefaultScheduler(name) {
		return nil
	}
	return newHold(ebbv1.OtherScheduler, addAlias,
		fmt.Sprintf("Pod %s is placed by the scheduler %q, whose rules Ebb does not know.", s.name(), name),
		ebbv1.Fix{Advice: text.Inert(fmt.Sprintf("If that is kube-scheduler with its default filters, add %q to schedulerAliases in the settings.", name))})
}

func (c *Checker) isDefaultScheduler(name string) bool {
	return name == "" || c.settings.IsDefaultScheduler(name)
}

// toleratesCordon holds a pod whose replacement could land on the drained node again.
func (c *Checker) toleratesCordon(s subject) []Hold {
	tolerations := s.Spec.Tolerations
	if owner := c.cluster.OwnerOf(s.Pod); owner != nil {
		tolerations = slices.Concat(tolerations, owner.Template.Spec.Tolerations)
		// For any other pod the fit check finds this, and an expendable one gets none.
		if owner.Template.Spec.NodeName != "" && c.cluster.Priority(s.Pod) < c.settings.ExpendablePriorityCutoff {
			return newHold(ebbv1.ToleratesCordon, narrowTolerations,
				fmt.Sprintf("The template of pod %s names its node, so its replacement would ignore a cordon.", s.name()),
				c.definition(s).Edit("Take nodeName out of the template"))
		}
	}
	tolerates := func(taint corev1.Taint) bool {
		return schedulinghelpers.TolerationsTolerateTaint(logr.Discard(), tolerations, &taint, false)
	}
	if !s.owned || !tolerates(marks.CordonTaint) || !tolerates(marks.ClaimTaint) {
		return nil
	}
	return newHold(ebbv1.ToleratesCordon, narrowTolerations,
		fmt.Sprintf("Pod %s tolerates a cordon and Ebb's taint, so its replacement could land on this node again.", s.name()),
		c.definition(s).Edit("Give each toleration the key of a taint that the pod needs"))
}
