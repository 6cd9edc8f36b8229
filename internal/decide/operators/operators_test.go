package operators

import (
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/testing/texttest"
)

// meta reads labels like "a=b,c=d" and an owner like "apps/v1 Deployment web", which is not marked as the controller.
func meta(name, labelList, owner string) metav1.ObjectMeta {
	m := metav1.ObjectMeta{Namespace: "ns", Name: name, Labels: labels.Set{}}
	for pair := range strings.SplitSeq(labelList, ",") {
		if key, value, ok := strings.Cut(pair, "="); ok {
			m.Labels[key] = value
		}
	}
	if parts := strings.SplitN(owner, " ", 3); len(parts) == 3 {
		m.OwnerReferences = []metav1.OwnerReference{{APIVersion: parts[0], Kind: parts[1], Name: parts[2]}}
	}
	return m
}

func pod(labelList, owner string) *corev1.Pod {
	return &corev1.Pod{ObjectMeta: meta("p", labelList, owner)}
}

func budget(name, selector string) *policyv1.PodDisruptionBudget {
	return &policyv1.PodDisruptionBudget{
		ObjectMeta: meta(name, "", ""),
		Spec:       policyv1.PodDisruptionBudgetSpec{Selector: &metav1.LabelSelector{MatchLabels: meta("", selector, "").Labels}},
	}
}

func claim(name, labelList, owner string) *corev1.PersistentVolumeClaim {
	return &corev1.PersistentVolumeClaim{ObjectMeta: meta(name, labelList, owner)}
}

func testCluster() *cluster.Cluster {
	return cluster.New(cluster.Objects{
		Deployments: []*appsv1.Deployment{
			{ObjectMeta: meta("osd", "", "ceph.rook.io/v1 CephCluster main")},
			{ObjectMeta: meta("csi-attacher", "longhorn.io/managed-by=longhorn-manager", "")},
			{ObjectMeta: meta("csi-provisioner", "", "")},
			{ObjectMeta: meta("dns", "addonmanager.kubernetes.io/mode=Reconcile", "")},
		},
		ReplicaSets: []*appsv1.ReplicaSet{
			{ObjectMeta: meta("osd-1", "", "apps/v1 Deployment osd")},
			{ObjectMeta: meta("dns-1", "", "apps/v1 Deployment dns")},
			{ObjectMeta: meta("canary-1", "", "argoproj.io/v1alpha1 Rollout canary")},
			{ObjectMeta: meta("circle", "", "apps/v1 ReplicaSet circle")},
		},
		StatefulSets: []*appsv1.StatefulSet{{
			ObjectMeta: meta("metrics", "", "monitoring.coreos.com/v1 Prometheus k8s"),
			Spec:       appsv1.StatefulSetSpec{VolumeClaimTemplates: []corev1.PersistentVolumeClaim{*claim("data", "", "")}},
		}},
		Jobs: []*batchv1.Job{
			{ObjectMeta: meta("nightly-1", "", "batch/v1 CronJob nightly")},
			{ObjectMeta: meta("queued", "kueue.x-k8s.io/queue-name=team", "")},
		},
		Pods: []*corev1.Pod{pod("", "example.com/v1 Cache main")},
	})
}

func TestOf(t *testing.T) {
	const (
		kafka   = "strimzi.io/kind=Kafka,strimzi.io/cluster=bus"
		general = "documentation"
	)
	c := testCluster()
	for name, test := range map[string]struct {
		object metav1.Object
		// says is a part of the way to let a pod go.
		owner, says string
	}{
		"Rook through a Deployment":   {pod(managedBy+"=rook-ceph-operator", "apps/v1 ReplicaSet osd-1"), "CephCluster ns/main", "protects data"},
		"Rook's ownerless budget":     {budget("rook-ceph-mon-pdb", ""), "Rook's CephCluster", "protects data"},
		"Longhorn's instance manager": {pod("", "longhorn.io/v1beta2 InstanceManager im-1"), "Longhorn", "eviction"},
		"Longhorn's budget":           {budget("im-1", "longhorn.io/component=instance-manager"), "Longhorn", "protects data"},
		"Longhorn's CSI budget":       {budget("csi-attacher", "app=csi-attacher"), "Longhorn", "second replica"},
		"CloudNativePG":               {pod("", "postgresql.cnpg.io/v1 Cluster db"), "Cluster ns/db", "Switch over"},
		"a pooler has no primary":     {pod("", "postgresql.cnpg.io/v1 Pooler db"), "Pooler ns/db", general},
		"Zalando":                     {claim("pgdata", "application=spilo,cluster-name=db", ""), "postgresql ns/db", "Patroni"},
		"Zalando with other labels":   {pod("application=spilo,version=db,team=", ""), "its postgresql resource", "Patroni"},
		"a Kafka broker":              {pod(kafka, "core.strimzi.io/v1beta2 StrimziPodSet bus-a"), "Kafka ns/bus", "Drain Cleaner"},
		"Kafka's claim":               {claim("data", kafka+","+managedBy+"=strimzi-cluster-operator", ""), "Kafka ns/bus", "Drain Cleaner"},
		"Kafka Connect":               {pod("", "kafka.strimzi.io/v1beta2 KafkaConnect etl"), "KafkaConnect ns/etl", "spec.template"},
		"a StatefulSet's claim":       {claim("data-metrics-0", "", ""), "Prometheus ns/k8s", "writes no budget"},
		"Elasticsearch": {
			claim("data", "common.k8s.elastic.co/type=elasticsearch,elasticsearch.k8s.elastic.co/cluster-name=logs", ""), "Elasticsearch ns/logs", "green",
		},
		"Kibana":              {pod("", "kibana.k8s.elastic.co/v1 Kibana logs"), "Kibana ns/logs", "spec.count"},
		"an EKS add-on":       {pod(managedBy+"=EKS,app.kubernetes.io/name=ebs", ""), "the add-on ebs", "configuration values"},
		"a reconciled add-on": {pod("", "apps/v1 ReplicaSet dns-1"), "the cloud's add-on manager", "provider's settings"},
		"a pod's own claim":   {claim("p-scratch", "", "v1 Pod p"), "Cache ns/main", general},
		"a label alone":       {pod(managedBy+"=redis-operator", ""), "the operator redis-operator", general},
		"a hostile name":      {pod("", "example.com/v1 Cache `a`: kubectl drain"), "Cache ns/'a'; kubectl drain", general},

		"Helm":                       {object: pod(managedBy+"=Helm", "")},
		"a Rollout":                  {object: pod("", "apps/v1 ReplicaSet canary-1")},
		"a CloneSet":                 {object: pod("", "apps.kruise.io/v1alpha1 CloneSet web")},
		"a CronJob":                  {object: pod("", "batch/v1 Job nightly-1")},
		"a mirror pod":               {object: pod("", "v1 Node n1")},
		"a circle of owners":         {object: pod("", "apps/v1 ReplicaSet circle")},
		"an editable add-on":         {object: pod("addonmanager.kubernetes.io/mode=EnsureExists", "")},
		"another driver's budget":    {object: budget("csi-provisioner", "")},
		"a user's budget for Kafka":  {object: budget("mine", kafka)},
		"Spilo without its operator": {object: pod("application=spilo", "")},
		"a claim of a like name":     {object: claim("data-metrics-old-0", "", "")},
	} {
		t.Run(name, func(t *testing.T) {
			operator, ok := Of(c, test.object)
			assert.Equal(t, test.owner != "", ok)
			assert.Equal(t, test.owner, operator.Owner)
			assert.Contains(t, operator.Budget, test.says)
		})
	}
}

func TestEveryWayNamesItsOwnerAndHasNoCommand(t *testing.T) {
	all := []ways{generalWays}
	for _, known := range profiles {
		all = append(all, known.ways)
	}
	for _, w := range all {
		operator := w.of("Thing ns/a: ebb `b`")
		for _, way := range []string{operator.Budget, operator.Template, operator.Replicas, operator.Storage} {
			assert.Contains(t, way, operator.Owner)
			assert.Regexp(t, `^[A-Z].*\.$`, way)
			assert.NotRegexp(t, "kubectl|maxUnavailable|[`{]", way)
			texttest.AssertFix(t, ebbv1.Fix{Advice: way})
		}
	}
}

func TestTask(t *testing.T) {
	with := func(p *corev1.Pod, policy corev1.RestartPolicy, containers ...string) *corev1.Pod {
		p.Spec.RestartPolicy = policy
		for _, name := range containers {
			p.Spec.Containers = append(p.Spec.Containers, corev1.Container{Name: name})
		}
		return p
	}
	assistant, isController := pod("tekton.dev/taskRun=a", "apps/v1 StatefulSet assistant"), true
	assistant.OwnerReferences[0].Controller = &isController
	for name, test := range map[string]struct {
		pod  *corev1.Pod
		want string
	}{
		"by owner":                 {pod("", "actions.github.com/v1alpha1 EphemeralRunner r"), "a GitHub Actions runner"},
		"by owner, and restarting": {with(pod("", "kubeflow.org/v1 TFJob j"), corev1.RestartPolicyAlways), "a part of a Kubeflow training job"},
		"by label":                 {with(pod("kubernetes_executor=True", ""), corev1.RestartPolicyNever), "an Airflow task"},
		"by containers":            {with(pod("", ""), corev1.RestartPolicyNever, "build", "helper", "svc-0"), "a GitLab CI job"},
		"one container of two":     {pod: with(pod("", ""), corev1.RestartPolicyNever, "build")},
		"a server with the label":  {pod: with(pod("spark-role=driver", ""), corev1.RestartPolicyAlways)},
		"a StatefulSet's pod":      {pod: assistant},
		"the runners' listener":    {pod: with(pod("", "actions.github.com/v1alpha1 AutoscalingListener l"), corev1.RestartPolicyNever)},
		"a notebook":               {pod: pod("", "kubeflow.org/v1 Notebook n")},
		"a plain Job":              {pod: with(pod("", "batch/v1 Job j"), corev1.RestartPolicyNever)},
	} {
		t.Run(name, func(t *testing.T) { assert.Equal(t, test.want, Task(test.pod)) })
	}
}

func TestEveryTaskIsDocumented(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/operators.md")
	require.NoError(t, err)
	for _, known := range tasks {
		assert.Contains(t, string(page), "| "+known.what+" |")
		for _, label := range known.labels {
			assert.Contains(t, string(page), "`"+label+"`")
		}
	}
}

func TestQueue(t *testing.T) {
	c := testCluster()
	assert.Equal(t, "Kueue", Queue(c, pod("kueue.x-k8s.io/managed=true", "")))
	assert.Equal(t, "Kueue", Queue(c, pod("", "batch/v1 Job queued")))
	assert.Empty(t, Queue(c, pod("", "batch/v1 Job nightly-1")))
	assert.Empty(t, Queue(c, pod("", "apps/v1 ReplicaSet circle")))
}

func BenchmarkTaskAndQueue(b *testing.B) {
	c, ordinary := testCluster(), pod("app=web", "apps/v1 ReplicaSet dns-1")
	b.ReportAllocs()
	for b.Loop() {
		Task(ordinary)
		Queue(c, ordinary)
	}
}
