package clone

import (
	"maps"

	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/rand"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// ownerLabel ties pods to an owner that was made up for them.
const ownerLabel = "e2e.ebb.dev/owner"

// addMissingOwners makes up each built-in controller that pods name and the
// dump lacks, so that something replaces those pods.
func addMissingOwners(objects *cluster.Objects) {
	dump := cluster.New(*objects)
	added := sets.New[cluster.Ref]()
	for _, pod := range dump.Pods {
		if ref, owned := cluster.ControllerOf(pod); owned && dump.Workload(ref) == nil && !added.Has(ref) {
			added.Insert(ref)
			addOwner(objects, ref, dump.PodsOf(ref))
		}
	}
}

func addOwner(objects *cluster.Objects, ref cluster.Ref, pods []*corev1.Pod) {
	meta := metav1.ObjectMeta{Namespace: ref.Namespace, Name: ref.Name}
	replicas := replicaCount(len(pods))
	switch ref.GroupKind() {
	case cluster.ReplicaSetKind:
		selector, template := enlist(pods)
		set := &appsv1.ReplicaSet{ObjectMeta: meta, Spec: appsv1.ReplicaSetSpec{Replicas: replicas, Selector: selector, Template: template}}
		joinDeployment(set, objects.Deployments)
		objects.ReplicaSets = append(objects.ReplicaSets, set)
	case cluster.StatefulSetKind:
		selector, template := enlist(pods)
		objects.StatefulSets = append(objects.StatefulSets, &appsv1.StatefulSet{ObjectMeta: meta, Spec: appsv1.StatefulSetSpec{
			Replicas: replicas, Selector: selector, Template: template, ServiceName: template.Spec.Subdomain,
		}})
	case cluster.DaemonSetKind:
		selector, template := enlist(pods)
		template.Spec.Affinity = onNodesOf(pods)
		objects.DaemonSets = append(objects.DaemonSets, &appsv1.DaemonSet{ObjectMeta: meta, Spec: appsv1.DaemonSetSpec{Selector: selector, Template: template}})
	case cluster.JobKind:
		selector, template := enlist(pods)
		objects.Jobs = append(objects.Jobs, &batchv1.Job{ObjectMeta: meta, Spec: batchv1.JobSpec{Selector: selector, Template: template}})
	case cluster.ReplicationControllerKind:
		selector, template := enlist(pods)
		objects.ReplicationControllers = append(objects.ReplicationControllers, &corev1.ReplicationController{
			ObjectMeta: meta, Spec: corev1.ReplicationControllerSpec{Replicas: replicas, Selector: selector.MatchLabels, Template: &template},
		})
	}
}

// enlist gives the pods a label that no others have, and returns a selector
// for it and a template for more such pods.
func enlist(pods []*corev1.Pod) (*metav1.LabelSelector, corev1.PodTemplateSpec) {
	id := rand.String(12)
	for _, pod := range pods {
		metav1.SetMetaDataLabel(&pod.ObjectMeta, ownerLabel, id)
	}
	sample := pods[0].DeepCopy()
	sample.Spec.NodeName, sample.Spec.EphemeralContainers = "", nil
	return &metav1.LabelSelector{MatchLabels: map[string]string{ownerLabel: id}}, corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Labels: sample.Labels, Annotations: sample.Annotations},
		Spec:       sample.Spec,
	}
}

// joinDeployment makes a made-up ReplicaSet the current one of the Deployment
// that selects its pods, which would otherwise start them all again.
func joinDeployment(set *appsv1.ReplicaSet, deployments []*appsv1.Deployment) {
	for _, deployment := range deployments {
		selector, err := metav1.LabelSelectorAsSelector(deployment.Spec.Selector)
		if err != nil || deployment.Namespace != set.Namespace || !selector.Matches(labels.Set(set.Spec.Template.Labels)) {
			continue
		}
		set.Labels = maps.Clone(set.Spec.Template.Labels)
		set.OwnerReferences = []metav1.OwnerReference{*metav1.NewControllerRef(deployment, appsv1.SchemeGroupVersion.WithKind("Deployment"))}
		deployment.Spec.Template = *set.Spec.Template.DeepCopy()
		return
	}
}

// onNodesOf keeps a made-up DaemonSet to the nodes where the dump shows its pods.
func onNodesOf(pods []*corev1.Pod) *corev1.Affinity {
	var terms []corev1.NodeSelectorTerm
	for _, pod := range pods {
		if pod.Spec.NodeName != "" {
			terms = append(terms, corev1.NodeSelectorTerm{MatchFields: []corev1.NodeSelectorRequirement{
				{Key: metav1.ObjectNameField, Operator: corev1.NodeSelectorOpIn, Values: []string{pod.Spec.NodeName}},
			}})
		}
	}
	if terms == nil {
		return pods[0].Spec.Affinity
	}
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: terms},
	}}
}
