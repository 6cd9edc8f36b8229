package operators

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// task is a kind of work that ends. Any one of its signs is enough.
type task struct {
	what string
	// group and kinds are those of its pods' owners.
	group string
	kinds []string
	// labels are the keys of labels that its pods have.
	labels []string
	// containers must all be in the pod.
	containers []string
}

// tasks are tried in order, so a tool comes before those that may start it. docs/reference/operators.md lists them.
var tasks = []task{
	{what: "a GitHub Actions runner", group: "actions.github.com", kinds: []string{"EphemeralRunner"}},
	{what: "a GitHub Actions runner", group: "actions.summerwind.dev", kinds: []string{"Runner"}},
	{what: "a job of a GitHub Actions workflow", labels: []string{"runner-pod"}},
	{what: "a GitLab CI job", labels: []string{"job.runner.gitlab.com/pod", "project.runner.gitlab.com/id"}, containers: []string{"build", "helper"}},
	{what: "a Jenkins agent", labels: []string{"jenkins/label", "jenkins/label-digest"}, containers: []string{"jnlp"}},
	{what: "a Buildkite job", labels: []string{"buildkite.com/job-uuid"}},
	{what: "a Prow job", labels: []string{"created-by-prow"}},
	{what: "a part of a Spark application", labels: []string{"spark-role"}},
	{what: "a step of an Argo workflow", group: "argoproj.io", kinds: []string{"Workflow"}, labels: []string{"workflows.argoproj.io/workflow"}},
	{what: "a Tekton task", group: "tekton.dev", kinds: []string{"TaskRun"}, labels: []string{"tekton.dev/taskRun"}},
	{what: "an Airflow task", labels: []string{"kubernetes_executor", "kubernetes_pod_operator"}},
	{
		what: "a part of a Kubeflow training job", labels: []string{"training.kubeflow.org/job-name"},
		group: "kubeflow.org", kinds: []string{"PyTorchJob", "TFJob", "MPIJob", "XGBoostJob", "PaddleJob", "JAXJob", "MXJob"},
	},
	{what: "a part of a Volcano job", group: "batch.volcano.sh", kinds: []string{"Job"}, labels: []string{"volcano.sh/job-name"}},
}

// servingKinds keep their pods running, whatever those are labelled.
var servingKinds = []schema.GroupKind{cluster.ReplicaSetKind, cluster.StatefulSetKind, cluster.DaemonSetKind, cluster.ReplicationControllerKind}

// Task says what kind of run-to-completion work a pod does, worded like
// "a GitHub Actions runner", or returns "". It does not know plain Jobs.
func Task(pod *corev1.Pod) string {
	if owner, _ := cluster.ControllerOf(pod); slices.Contains(servingKinds, owner.GroupKind()) {
		return ""
	}
	// A pod that always restarts cannot end by itself, so only its owner can make it a task.
	canEnd := pod.Spec.RestartPolicy != corev1.RestartPolicyAlways
	for i := range tasks {
		if t := &tasks[i]; t.owns(pod) || canEnd && t.marks(pod) {
			return t.what
		}
	}
	return ""
}

func (t *task) owns(pod *corev1.Pod) bool {
	for owner := range ownersOf(pod) {
		if owner.Group == t.group && slices.Contains(t.kinds, owner.Kind) {
			return true
		}
	}
	return false
}

func (t *task) marks(pod *corev1.Pod) bool {
	isMissing := func(name string) bool {
		return !slices.ContainsFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == name })
	}
	return hasAny(pod.Labels, t.labels) || len(t.containers) > 0 && !slices.ContainsFunc(t.containers, isMissing)
}

func hasAny(labels map[string]string, keys []string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return labels[key] != "" })
}
