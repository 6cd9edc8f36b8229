package dump

import (
	"fmt"
	"strings"

	"github.com/go-json-experiment/json"
	autoscalingv1 "k8s.io/api/autoscaling/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// SizingWarnings names the kinds that guard a size and that a dump has none of.
// A dump cannot show whether the cluster has none either.
func SizingWarnings(c *cluster.Cluster) []string {
	var warnings, absent, builtIn []string
	for _, kind := range cluster.SizingKinds {
		if len(kind.Items(&c.Objects)) > 0 {
			continue
		}
		absent = append(absent, kind.Kind+"s")
		if kind.Kind != cluster.VPAKind.Kind {
			builtIn = append(builtIn, kind.Kind)
		}
	}
	var commands []string
	if len(builtIn) > 0 {
		commands = append(commands, getCommand(builtIn...))
	}
	if len(c.VPAs) == 0 {
		commands = append(commands, getCommand(cluster.VPAKind.Kind))
	}
	if len(absent) > 0 {
		warnings = append(warnings, fmt.Sprintf("the dump lacks %s, so the sizes assume that the cluster has none. Add the output of: %s",
			text.List(absent), strings.Join(commands, "; ")))
	}
	for _, find := range []func(*cluster.Cluster) gap{missingPods, missingOwners} {
		if g := find(c); g.problem != "" {
			warnings = append(warnings, "the dump lacks some pods or their owners, so workloads may be missing. Add the output of: "+getCommand(g.kinds...))
		}
	}
	return warnings
}

// upgradeHPA reads an autoscaling/v1 HPA, which has a field for CPU utilization and an annotation for all other metrics.
func upgradeHPA(hpa *autoscalingv2.HorizontalPodAutoscaler, raw []byte, m *meter) error {
	var (
		old    autoscalingv1.HorizontalPodAutoscaler
		others []autoscalingv1.MetricSpec
	)
	annotation := []byte(hpa.Annotations["autoscaling.alpha.kubernetes.io/metrics"])
	if err := m.spendMappings(annotation); err != nil {
		return err
	}
	if isRead := json.Unmarshal(raw, &old, objectOptions) == nil && json.Unmarshal(annotation, &others, objectOptions) == nil; !isRead {
		return nil // With no metrics, it scales on CPU utilization in either version.
	}
	if old.Spec.TargetCPUUtilizationPercentage != nil {
		others = append(others, autoscalingv1.MetricSpec{Resource: &autoscalingv1.ResourceMetricSource{Name: corev1.ResourceCPU}})
	}
	for _, metric := range others {
		var upgraded autoscalingv2.MetricSpec
		if pod := metric.Resource; pod != nil {
			upgraded.Resource = &autoscalingv2.ResourceMetricSource{Name: pod.Name, Target: autoscalingv2.MetricTarget{AverageValue: pod.TargetAverageValue}}
		}
		if one := metric.ContainerResource; one != nil {
			upgraded.ContainerResource = &autoscalingv2.ContainerResourceMetricSource{
				Name: one.Name, Container: one.Container, Target: autoscalingv2.MetricTarget{AverageValue: one.TargetAverageValue},
			}
		}
		hpa.Spec.Metrics = append(hpa.Spec.Metrics, upgraded)
	}
	return nil
}

// redactHPA drops the names and selectors of custom metrics, which may name a queue or a customer.
func redactHPA(hpa *autoscalingv2.HorizontalPodAutoscaler) {
	for i, metric := range hpa.Spec.Metrics {
		hpa.Spec.Metrics[i] = autoscalingv2.MetricSpec{Type: metric.Type, Resource: metric.Resource, ContainerResource: metric.ContainerResource}
	}
	hpa.Status = autoscalingv2.HorizontalPodAutoscalerStatus{CurrentReplicas: hpa.Status.CurrentReplicas, DesiredReplicas: hpa.Status.DesiredReplicas}
}
