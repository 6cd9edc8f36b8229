package holds_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestWorkThatAnEvictionWouldLose(t *testing.T) {
	held := []ebbv1.Code{ebbv1.RunningJob}
	onDisruption := func(action batchv1.PodFailurePolicyAction) batchv1.PodFailurePolicyRule {
		return batchv1.PodFailurePolicyRule{Action: action, OnPodConditions: []batchv1.PodFailurePolicyOnPodConditionsPattern{{Type: corev1.DisruptionTarget}}}
	}
	failOnExit := func(operator batchv1.PodFailurePolicyOnExitCodesOperator, code int32) batchv1.PodFailurePolicyRule {
		codes := &batchv1.PodFailurePolicyOnExitCodesRequirement{Operator: operator, Values: []int32{code}}
		return batchv1.PodFailurePolicyRule{Action: batchv1.PodFailurePolicyActionFailJob, OnExitCodes: codes}
	}
	policy := func(rules ...batchv1.PodFailurePolicyRule) func(fixture) {
		return func(s fixture) { s.Job(s.web).Spec.PodFailurePolicy = &batchv1.PodFailurePolicy{Rules: rules} }
	}
	ignore := onDisruption(batchv1.PodFailurePolicyActionIgnore)
	runner := func(s fixture) {
		s.pod.OwnerReferences = ct.OwnedBy("actions.github.com/v1alpha1", "EphemeralRunner", "x")
	}
	holdCases{
		"a Job":                       {func(s fixture) { s.Job(s.web) }, held},
		"an expendable one":           {func(s fixture) { s.Job(s.web.With(ct.Priority(-11))) }, held},
		"marked safe":                 {func(s fixture) { s.Job(s.web); s.pod.Annotations[safeToEvict] = "true" }, nil},
		"downtime is no licence":      {func(s fixture) { s.Job(s.web); s.NodeOptimization.AllowDowntime = true }, held},
		"ignores disruptions":         {policy(ignore), nil},
		"counts them":                 {policy(onDisruption(batchv1.PodFailurePolicyActionCount), ignore), held},
		"fails on its own code first": {policy(failOnExit("In", 42), ignore), nil},
		"fails on a signal first":     {policy(failOnExit("In", 143), ignore), held},
		"fails on any error first":    {policy(failOnExit("NotIn", 0), ignore), held},
		"ignores them, but is queued": {func(s fixture) { policy(ignore)(s); s.Jobs[0].Labels["kueue.x-k8s.io/queue-name"] = "team" }, held},
		"a CI runner":                 {runner, []ebbv1.Code{ebbv1.RunningJob, ebbv1.CustomController}},
		"of a kind that is allowed":   {func(s fixture) { runner(s); s.SafeOwnerKinds = []string{"EphemeralRunner"} }, nil},
	}.run(t)
}

func TestTheLastReadyPod(t *testing.T) {
	held := []ebbv1.Code{ebbv1.Downtime}
	database := func(s fixture) ct.App {
		app := s.App("db", "1", "n1")
		s.StatefulSet(app)
		return app
	}
	holdCases{
		"of a StatefulSet":        {func(s fixture) { database(s) }, held},
		"whose budget allows it":  {func(s fixture) { s.PDB(database(s), 0) }, held},
		"marked safe":             {func(s fixture) { database(s).Pods[0].Annotations[safeToEvict] = "true" }, nil},
		"allowed by the settings": {func(s fixture) { database(s); s.NodeOptimization.AllowDowntime = true }, nil},
		"that is not Ready":       {func(s fixture) { ct.Unready(database(s).Pods[0]) }, nil},
		"that has just failed a probe": {func(s fixture) {
			pod := database(s).Pods[0]
			ct.Unready(pod)
			pod.Status.Conditions[0].LastTransitionTime.Time = ct.Now
		}, held},
		"one of three, with a member down": {func(s fixture) {
			etcd := s.App("etcd", "1", "n1", "n2", "n2")
			s.StatefulSet(etcd)
			ct.Unready(etcd.Pods[2])
		}, []ebbv1.Code{ebbv1.Rollout}},
		"one of two":        {func(s fixture) { s.StatefulSet(s.web) }, nil},
		"that can surge":    {func(s fixture) { s.App("solo", "1", "n1") }, nil},
		"that is recreated": {func(s fixture) { s.App("solo", "1", "n1").Deployment.Spec.Strategy.Type = "Recreate" }, held},
		"of an allowed custom kind": {func(s fixture) {
			s.pod.OwnerReferences, s.SafeOwnerKinds = ct.OwnedBy("example.com/v1", "Cluster", "x"), []string{"Cluster"}
		}, held},
	}.run(t)
}

func TestAdviceSuitsTheWorkload(t *testing.T) {
	rolling := func(s fixture) *appsv1.StatefulSet {
		set := s.StatefulSet(s.web)
		set.Status = appsv1.StatefulSetStatus{Replicas: 2, UpdatedReplicas: 1, CurrentRevision: "v1", UpdateRevision: "v2"}
		return set
	}
	for name, tc := range map[string]struct {
		arrange func(fixture)
		says    string
		never   []string
	}{
		"local data":    {func(s fixture) { s.emptyDir("a", "/data") }, "patch deployment/web", []string{"web-0"}},
		"a Job's data":  {func(s fixture) { s.Job(s.web); s.emptyDir("a", "/data") }, "Wait for it to finish", []string{"kubectl"}},
		"a lone store":  {func(s fixture) { db := s.App("db", "1", "n1"); s.StatefulSet(db); s.PDB(db, 1) }, "kubectl -n default patch", []string{"replica", " scale "}},
		"a local claim": {func(s fixture) { s.Volume("data", corev1.LabelHostname, "n1") }, "describe pvc data", []string{"delete pvc"}},
		"a taken name": {func(s fixture) {
			s.PDB(s.web.In("kube-system"), 1).Spec.Selector.MatchLabels["app"] = "other"
		}, "create poddisruptionbudget web-pods", nil},
		"a budget that would overlap": {func(s fixture) {
			s.web.In("kube-system")
			other := s.App("other", "1", "n2").In("kube-system")
			other.Pods[0].Labels = map[string]string{"app": "web", "role": "other"}
			s.PDB(other, 1).Spec.Selector.MatchLabels = map[string]string{"role": "other"}
		}, "mark it", []string{"poddisruptionbudget"}},
		"a budget with a pod down": {func(s fixture) { s.PDB(s.web, 2).Status.CurrentHealthy = 1 }, "Wait for the budget's other pods", []string{"patch"}},
		"a mark that lifts more":   {func(s fixture) { s.StatefulSet(s.App("db", "1", "n1").With(ct.EmptyDir("a", "/data"))) }, "data", nil},
		"an operator's": {func(s fixture) {
			db := s.App("db", "1", "n1").With(ct.EmptyDir("a", "/prometheus"))
			s.StatefulSet(db).OwnerReferences = ct.OwnedBy("monitoring.coreos.com/v1", "Prometheus", "main")
			s.PDB(db, 1)
		}, "Prometheus default/main", []string{"kubectl"}},
		"a rollout": {func(s fixture) { rolling(s) }, "rollout status", nil},
		"on delete": {func(s fixture) { rolling(s).Spec.UpdateStrategy.Type = "OnDelete" }, "only when that is deleted", []string{"rollout status"}},
		"with partition": {func(s fixture) {
			rolling(s).Spec.UpdateStrategy.RollingUpdate = &appsv1.RollingUpdateStatefulSetStrategy{Partition: new(int32(1))}
		}, "partition", []string{"rollout status"}},
		"Argo's": {func(s fixture) {
			s.web.ReplicaSet.OwnerReferences = ct.OwnedBy("argoproj.io/v1alpha1", "Rollout", "web")
			s.App("canary", "1", "n2").ReplicaSet.OwnerReferences = s.web.ReplicaSet.OwnerReferences
		}, "describe rollout.argoproj.io/web", []string{"rollout status"}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture()
			tc.arrange(s)
			reasons := s.checker().Node(s.node)
			require.NotEmpty(t, reasons)
			for _, reason := range reasons {
				assert.Contains(t, reason.Fix.String(), tc.says)
				for _, words := range tc.never {
					assert.NotContains(t, reason.Fix.String(), words)
				}
			}
		})
	}
}
