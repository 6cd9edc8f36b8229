package clustertest

import (
	"fmt"
	"iter"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// The functions here rewrite a whole cluster, to select pods in ways that are common and costly to match.

const (
	appLabel      = "app"
	instanceLabel = "app.kubernetes.io/instance"
)

// WithHelmLabels selects as a shared chart does: by three labels, of which only one tells the apps apart.
func WithHelmLabels(b *Builder) {
	add := func(labels map[string]string, app string) {
		labels["app.kubernetes.io/component"], labels[instanceLabel], labels["app.kubernetes.io/name"] = "server", app, "service"
	}
	rewrite := func(selector *metav1.LabelSelector) {
		if selector != nil && selector.MatchLabels[appLabel] != "" {
			add(selector.MatchLabels, selector.MatchLabels[appLabel])
			delete(selector.MatchLabels, appLabel)
		}
	}
	for labels, spec := range b.appPods() {
		add(labels, labels[appLabel])
		for _, constraint := range spec.TopologySpreadConstraints {
			rewrite(constraint.LabelSelector)
		}
		if spec.Affinity == nil || spec.Affinity.PodAntiAffinity == nil {
			continue
		}
		for _, term := range spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution {
			rewrite(term.LabelSelector)
		}
		for _, preferred := range spec.Affinity.PodAntiAffinity.PreferredDuringSchedulingIgnoredDuringExecution {
			rewrite(preferred.PodAffinityTerm.LabelSelector)
		}
	}
	for _, pdb := range b.PDBs {
		rewrite(pdb.Spec.Selector)
	}
}

// WithExpressionPDBs gives each Deployment of several pods a PDB that selects by matchExpressions.
func WithExpressionPDBs(b *Builder) {
	pods := map[string][]*corev1.Pod{}
	for _, pod := range b.Pods {
		pods[pod.Labels[appLabel]] = append(pods[pod.Labels[appLabel]], pod)
	}
	for _, deployment := range b.Deployments {
		if replicas := *deployment.Spec.Replicas; replicas > 1 {
			own := metav1.LabelSelectorRequirement{Key: appLabel, Operator: metav1.LabelSelectorOpIn, Values: []string{deployment.Name}}
			pdb := b.PDB(App{Deployment: deployment, Pods: pods[deployment.Name]}, replicas-1)
			pdb.Spec.Selector = &metav1.LabelSelector{MatchExpressions: []metav1.LabelSelectorRequirement{own}}
		}
	}
}

// WithAntiAffinity keeps the pods of every app on different nodes.
func WithAntiAffinity(b *Builder) {
	for labels, spec := range b.appPods() {
		Apart(&metav1.LabelSelector{MatchLabels: map[string]string{appLabel: labels[appLabel]}}, corev1.LabelHostname)(spec)
	}
}

// WithNamespaceSelectors is [WithAntiAffinity] across a team's namespaces, of which there is one for every five nodes.
func WithNamespaceSelectors(b *Builder) {
	team := map[string]string{"team": "shop"}
	WithAntiAffinity(b)
	for _, spec := range b.appPods() {
		spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].NamespaceSelector = &metav1.LabelSelector{MatchLabels: team}
	}
	b.Namespaces = append(b.Namespaces, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: metav1.NamespaceDefault, Labels: team}})
	for i := range len(b.Nodes) / 5 {
		b.Namespaces = append(b.Namespaces, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("shop-", i), Labels: team}})
	}
}

// WithSharedSpread spreads the pods of all apps together over the zones.
func WithSharedSpread(when corev1.UnsatisfiableConstraintAction) func(*Builder) {
	return func(b *Builder) {
		all := &metav1.LabelSelector{MatchLabels: map[string]string{"tier": "web"}}
		for labels, spec := range b.appPods() {
			labels["tier"] = "web"
			spec.TopologySpreadConstraints = []corev1.TopologySpreadConstraint{
				{MaxSkew: 5, TopologyKey: corev1.LabelTopologyZone, WhenUnsatisfiable: when, LabelSelector: all},
			}
		}
	}
}

// appPods yields the labels and the spec of each app's pods and templates.
func (b *Builder) appPods() iter.Seq2[map[string]string, *corev1.PodSpec] {
	return func(yield func(map[string]string, *corev1.PodSpec) bool) {
		more := true
		offer := func(labels map[string]string, spec *corev1.PodSpec) {
			more = more && (labels[appLabel] == "" || yield(labels, spec))
		}
		for _, pod := range b.Pods {
			offer(pod.Labels, &pod.Spec)
		}
		for _, set := range b.ReplicaSets {
			offer(set.Spec.Template.Labels, &set.Spec.Template.Spec)
		}
		for _, deployment := range b.Deployments {
			offer(deployment.Spec.Template.Labels, &deployment.Spec.Template.Spec)
		}
	}
}
