package holds_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/holds"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/settings/scratch"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
	"github.com/ebb-autoscaler/ebb/internal/testing/texttest"
)

const (
	safeToEvict  = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	doNotDisrupt = "karpenter.sh/do-not-disrupt"
)

// fixture is node n1 with one of web's two pods.
type fixture struct {
	*ct.Builder
	*settings.Settings
	node *corev1.Node
	web  ct.App
	pod  *corev1.Pod
}

func newFixture() fixture {
	b := &ct.Builder{}
	b.Node("n2")
	web := b.App("web", "1", "n1", "n2")
	return fixture{b, settings.Default(), b.Node("n1"), web, web.Pods[0]}
}

func (s fixture) checker() *holds.Checker { return holds.New(s.Cluster(), s.Settings, ct.Now) }

func (s fixture) mount(name string, source corev1.VolumeSource) {
	s.pod.Spec.Volumes = append(s.pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
}

func (s fixture) emptyDir(name, path string) { ct.EmptyDir(name, path)(&s.pod.Spec) }

type holdCases map[string]struct {
	arrange func(fixture)
	want    []ebbv1.Code
}

func (cases holdCases) run(t *testing.T) {
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			s := newFixture()
			tc.arrange(s)
			var codes []ebbv1.Code
			for _, reason := range s.checker().Node(s.node) {
				codes = append(codes, reason.Code)
				assert.NotEmpty(t, reason.Object)
				assert.NotEmpty(t, reason.Message)
				assert.NotNil(t, reason.Remedy)
				texttest.AssertFix(t, reason.Fix)
			}
			assert.Equal(t, tc.want, codes)
		})
	}
}

func TestMarkers(t *testing.T) {
	annotate := func(key, value string) func(fixture) { return func(s fixture) { s.pod.Annotations[key] = value } }
	held := []ebbv1.Code{ebbv1.PodMarker}
	holdCases{
		"none":                     {func(fixture) {}, nil},
		"not safe":                 {annotate(safeToEvict, "false"), held},
		"on completion":            {annotate(safeToEvict, "on-completion"), held},
		"an unknown value":         {annotate(safeToEvict, "maybe"), nil},
		"do not disrupt":           {annotate(doNotDisrupt, "true"), held},
		"for longer than it ran":   {annotate(doNotDisrupt, "25h"), held},
		"for less than it ran":     {annotate(doNotDisrupt, "23h"), nil},
		"for a negative time":      {annotate(doNotDisrupt, "-1h"), nil},
		"for a time not yet begun": {func(s fixture) { s.pod.Annotations[doNotDisrupt], s.pod.Status.StartTime = "1m", nil }, held},
		"Ebb's own":                {annotate("ebb.dev/removal-disabled", "True"), held},
		"Ebb's own, turned off":    {annotate("ebb.dev/removal-disabled", "false"), nil},
		"Coral's label":            {func(s fixture) { s.pod.Labels["coral.zoorik.com/removal-disabled"] = "true" }, held},
		"safe lifts no other":      {func(s fixture) { s.pod.Annotations[safeToEvict], s.pod.Annotations[doNotDisrupt] = "true", "true" }, held},
		"on a DaemonSet pod":       {func(s fixture) { s.DaemonPod("1", "n1").Annotations[doNotDisrupt] = "true" }, held},
		"the autoscaler's on one":  {func(s fixture) { s.DaemonPod("1", "n1").Annotations[safeToEvict] = "false" }, nil},
		"on a finished pod":        {func(s fixture) { s.pod.Annotations[doNotDisrupt], s.pod.Status.Phase = "true", corev1.PodFailed }, nil},
		"on a mirror pod": {func(s fixture) {
			s.pod.Annotations[doNotDisrupt], s.pod.Annotations[corev1.MirrorPodAnnotationKey] = "true", ""
		}, nil},
		"on the node":              {func(s fixture) { s.node.Annotations[doNotDisrupt] = "true" }, []ebbv1.Code{ebbv1.NodeMarker}},
		"a time on the node":       {func(s fixture) { s.node.Annotations[doNotDisrupt] = "25h" }, nil},
		"Ebb's claim is no marker": {func(s fixture) { marks.Claim{}.Take(s.node, ct.Now) }, nil},
		"an operator's after the hand-over": {func(s fixture) {
			marks.Claim{}.Enter(s.node, ebbv1.HandedOver, ct.Now)
			s.node.Annotations[marks.ScaleDownDisabled] = "true"
		}, []ebbv1.Code{ebbv1.NodeMarker}},
	}.run(t)
}

func TestOwners(t *testing.T) {
	ownedBy := func(apiVersion, kind string) func(fixture) {
		return func(s fixture) {
			for _, pod := range s.web.Pods {
				pod.OwnerReferences = ct.OwnedBy(apiVersion, kind, "x")
			}
		}
	}
	statefulSet := func(update string) func(fixture) {
		return func(s fixture) {
			ownedBy("apps/v1", "StatefulSet")(s)
			status := appsv1.StatefulSetStatus{Replicas: 3, UpdatedReplicas: 1, CurrentRevision: "v1", UpdateRevision: update}
			s.StatefulSets = []*appsv1.StatefulSet{{ObjectMeta: ct.Meta("default", "x"), Spec: appsv1.StatefulSetSpec{Replicas: new(int32(2))}, Status: status}}
		}
	}
	holdCases{
		"none":                      {func(s fixture) { s.pod.OwnerReferences = nil }, []ebbv1.Code{ebbv1.NoController}},
		"an owner, no controller":   {func(s fixture) { s.pod.OwnerReferences[0].Controller = nil }, []ebbv1.Code{ebbv1.NoController}},
		"none, marked safe":         {func(s fixture) { s.pod.OwnerReferences, s.pod.Annotations[safeToEvict] = nil, "true" }, nil},
		"a Job missing from a dump": {ownedBy("batch/v1", "Job"), []ebbv1.Code{ebbv1.RunningJob}},
		"a custom kind":             {ownedBy("example.com/v1", "Cluster"), []ebbv1.Code{ebbv1.CustomController}},
		"a custom kind, known name": {ownedBy("apps.kruise.io/v1", "StatefulSet"), []ebbv1.Code{ebbv1.CustomController}},
		"a custom kind, allowed": {func(s fixture) {
			ownedBy("example.com/v1", "Cluster")(s)
			s.SafeOwnerKinds = []string{"Cluster.example.com"}
		}, nil},
		"a Deployment in rollout":    {func(s fixture) { s.web.Deployment.Status.UpdatedReplicas = 1 }, []ebbv1.Code{ebbv1.Rollout}},
		"a StatefulSet in rollout":   {statefulSet("v2"), []ebbv1.Code{ebbv1.Rollout}},
		"a StatefulSet at rest":      {statefulSet("v1"), nil},
		"the last pod that works":    {func(s fixture) { ct.Unready(s.web.Pods[1]) }, []ebbv1.Code{ebbv1.Rollout, ebbv1.Downtime}},
		"the other is just starting": {func(s fixture) { ct.Unready(s.web.Pods[1]); s.web.Pods[1].CreationTimestamp.Time = ct.Now }, []ebbv1.Code{ebbv1.Downtime}},
		"a released pod": {func(s fixture) {
			require.NoError(t, marks.ReleasePod(s.pod, s.web.ReplicaSet, "ebb"))
			s.pod.OwnerReferences = nil
		}, nil},
	}.run(t)
}

func TestWorkloadsThatCouldNotReplaceAPod(t *testing.T) {
	held := []ebbv1.Code{ebbv1.Rollout}
	// three adds an app whose pod 1 is on n1, and whose given pod has been failing since the given time.
	three := func(s fixture, failing int, created time.Duration) ct.App {
		app := s.App("db", "1", "n2", "n1", "n2")
		ct.Unready(app.Pods[failing])
		app.Pods[failing].CreationTimestamp.Time = ct.Now.Add(-created)
		return app
	}
	stateful := func(failing int, policy appsv1.PodManagementPolicyType) func(fixture) {
		return func(s fixture) {
			app := three(s, failing, 48*time.Hour)
			s.PDB(app, 1)
			s.StatefulSets = []*appsv1.StatefulSet{{ObjectMeta: ct.Meta("default", "db"), Spec: appsv1.StatefulSetSpec{Replicas: new(int32(3)), PodManagementPolicy: policy}}}
			for _, pod := range app.Pods {
				pod.OwnerReferences = ct.OwnedBy("apps/v1", "StatefulSet", "db")
			}
		}
	}
	holdCases{
		"the newest pod fails":        {func(s fixture) { three(s, 0, time.Hour) }, held},
		"newer ones have started":     {func(s fixture) { three(s, 0, 48*time.Hour) }, nil},
		"a budget has the last word":  {func(s fixture) { s.PDB(three(s, 0, time.Hour), 1) }, nil},
		"a lower ordinal fails":       {stateful(0, appsv1.OrderedReadyPodManagement), held},
		"a higher ordinal fails":      {stateful(2, appsv1.OrderedReadyPodManagement), nil},
		"ordinals start side by side": {stateful(0, appsv1.ParallelPodManagement), nil},
		"creating pods is refused": {func(s fixture) {
			s.web.ReplicaSet.Status.Conditions = []appsv1.ReplicaSetCondition{{Type: "ReplicaFailure", Status: "True", Reason: "FailedCreate", Message: "exceeded quota"}}
		}, held},
		"in a snapshot, which has no message": {func(s fixture) {
			s.web.ReplicaSet.Status.Conditions = []appsv1.ReplicaSetCondition{{Type: "ReplicaFailure", Status: "True"}}
		}, held},
		"two versions have pods": {func(s fixture) {
			canary := s.App("canary", "1", "n2")
			canary.ReplicaSet.OwnerReferences = ct.OwnedBy("argoproj.io/v1alpha1", "Rollout", "web")
			s.web.ReplicaSet.OwnerReferences = canary.ReplicaSet.OwnerReferences
		}, held},
		"an expendable pod is tied to its node": {func(s fixture) {
			s.web.With(ct.Priority(-11)).ReplicaSet.Spec.Template.Spec.NodeName = "n1"
		}, []ebbv1.Code{ebbv1.ToleratesCordon}},
	}.run(t)
}

func TestSystemPods(t *testing.T) {
	runEbb := func(spec *corev1.PodSpec) { spec.InitContainers = []corev1.Container{{Name: "ebb"}} }
	holdCases{
		"no budget":           {func(s fixture) { s.web.In("kube-system") }, []ebbv1.Code{ebbv1.SystemPod}},
		"a budget":            {func(s fixture) { s.PDB(s.web.In("kube-system"), 1) }, nil},
		"marked safe":         {func(s fixture) { s.web.In("kube-system"); s.pod.Annotations[safeToEvict] = "true" }, nil},
		"the profile says no": {func(s fixture) { s.web.In("kube-system"); s.AutoscalerProfile.SkipNodesWithSystemPods = false }, nil},
		"Ebb with a standby":  {func(s fixture) { s.web.In("kube-system").With(runEbb) }, nil},
		"Ebb alone":           {func(s fixture) { s.App("ebb", "1", "n1").With(runEbb) }, []ebbv1.Code{ebbv1.SystemPod}},
		"both Ebbs here":      {func(s fixture) { s.App("ebb", "1", "n1", "n1").With(runEbb) }, []ebbv1.Code{ebbv1.SystemPod, ebbv1.SystemPod}},
	}.run(t)
}

func TestStorage(t *testing.T) {
	const listed = safeToEvict + "-local-volumes"
	holdCases{
		"an emptyDir with data":       {func(s fixture) { s.emptyDir("tmp", "/data") }, []ebbv1.Code{ebbv1.LocalStorage}},
		"a scratch one":               {func(s fixture) { s.emptyDir("data", "/tmp") }, nil},
		"data under /tmp":             {func(s fixture) { s.emptyDir("tmp", "/tmp/kafka-logs") }, []ebbv1.Code{ebbv1.LocalStorage}},
		"a path from the settings":    {func(s fixture) { s.emptyDir("a", "/work"); s.ScratchPaths = []scratch.Path{"/work"} }, nil},
		"no paths in the settings":    {func(s fixture) { s.emptyDir("a", "/tmp"); s.ScratchPaths = nil }, []ebbv1.Code{ebbv1.LocalStorage}},
		"a dump that lost its mounts": {func(s fixture) { s.mount("", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}) }, []ebbv1.Code{ebbv1.LocalStorage}},
		"memory": {func(s fixture) {
			s.mount("tmp", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: "Memory"}})
		}, nil},
		"a host path at /tmp": {func(s fixture) {
			s.emptyDir("a", "/tmp")
			s.pod.Spec.Volumes[0].VolumeSource = corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/tmp"}}
		}, []ebbv1.Code{ebbv1.LocalStorage}},
		"all listed":                       {func(s fixture) { s.emptyDir("a", "/a"); s.emptyDir("b", "/b"); s.pod.Annotations[listed] = "a,b" }, nil},
		"listed with a space":              {func(s fixture) { s.emptyDir("a", "/a"); s.emptyDir("b", "/b"); s.pod.Annotations[listed] = "a, b" }, []ebbv1.Code{ebbv1.LocalStorage}},
		"the profile says no":              {func(s fixture) { s.emptyDir("a", "/a"); s.AutoscalerProfile.SkipNodesWithLocalStorage = false }, nil},
		"an ephemeral volume on this node": {func(s fixture) { s.EphemeralVolume(s.pod, corev1.LabelHostname, "n1") }, nil},
		"whose pod and claim a drain has ended": {func(s fixture) {
			s.Volume("data", corev1.LabelHostname, "n1")
			s.PersistentVolumeClaims = nil
			marks.Claim{}.Take(s.node, ct.Now)
		}, nil},
		"a claim missing from a dump": {func(s fixture) { s.Volume("data", corev1.LabelHostname, "n1"); s.PersistentVolumeClaims = nil }, []ebbv1.Code{ebbv1.LocalVolume}},
		"a volume on this node":       {func(s fixture) { s.Volume("data", corev1.LabelHostname, "n1") }, []ebbv1.Code{ebbv1.LocalVolume}},
		"on another":                  {func(s fixture) { s.Volume("data", corev1.LabelHostname, "n2") }, nil},
		"a zone of one node": {func(s fixture) {
			s.node.Labels[corev1.LabelTopologyZone] = "b"
			s.Volume("data", corev1.LabelTopologyZone, "b")
		}, nil},
		"a driver's own key": {func(s fixture) { s.node.Labels["lvm/node"] = "n1"; s.Volume("data", "lvm/node", "n1") }, []ebbv1.Code{ebbv1.LocalVolume}},
		"a local disk by any label": {func(s fixture) {
			s.node.Labels["disk"] = "7"
			volume, _ := s.Volume("data", "disk", "7")
			volume.Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{}}
		}, []ebbv1.Code{ebbv1.LocalVolume}},
		"an unclaimed volume": {func(s fixture) { volume, _ := s.Volume("data", corev1.LabelHostname, "n1"); volume.Spec.ClaimRef = nil }, nil},
	}.run(t)
}

func TestPodsThatShareAVolume(t *testing.T) {
	share := func(s fixture, mode corev1.PersistentVolumeAccessMode, other *corev1.Pod) {
		volume, _ := s.Volume("data", corev1.LabelTopologyZone, "a")
		volume.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{mode}
		ct.Mounts("data")(&s.pod.Spec)
		ct.Mounts("data")(&other.Spec)
	}
	holdCases{
		"of two workloads":     {func(s fixture) { share(s, corev1.ReadWriteOnce, s.App("api", "1", "n1", "n2").Pods[0]) }, []ebbv1.Code{ebbv1.SharedVolume, ebbv1.SharedVolume}},
		"with a DaemonSet pod": {func(s fixture) { share(s, corev1.ReadWriteOnce, s.DaemonPod("1", "n1")) }, []ebbv1.Code{ebbv1.SharedVolume}},
		"that many can attach": {func(s fixture) { share(s, corev1.ReadWriteMany, s.DaemonPod("1", "n1")) }, nil},
		"marked safe": {func(s fixture) {
			share(s, corev1.ReadWriteOnce, s.DaemonPod("1", "n1"))
			s.pod.Annotations[safeToEvict] = "true"
		}, []ebbv1.Code{ebbv1.SharedVolume}},
		"with one that is over": {func(s fixture) {
			done := s.Pod("backup", "1", "n1")
			done.Status.Phase = corev1.PodSucceeded
			share(s, corev1.ReadWriteOnce, done)
		}, nil},
	}.run(t)
}

func TestNamespaces(t *testing.T) {
	marked := func(s fixture) *corev1.Namespace {
		namespace := &corev1.Namespace{ObjectMeta: ct.Meta("", "default")}
		s.Namespaces = append(s.Namespaces, namespace)
		return namespace
	}
	held := []ebbv1.Code{ebbv1.PodMarker}
	holdCases{
		"with a label":       {func(s fixture) { marked(s).Labels["ebb.dev/removal-disabled"] = "true" }, held},
		"with an annotation": {func(s fixture) { marked(s).Annotations["ebb.dev/removal-disabled"] = "yes" }, held},
		"turned off":         {func(s fixture) { marked(s).Labels["ebb.dev/removal-disabled"] = "false" }, nil},
		"excluded":           {func(s fixture) { s.ExcludeNamespaces, s.pod.Annotations[safeToEvict] = []string{"default"}, "true" }, held},
		"another excluded":   {func(s fixture) { s.ExcludeNamespaces = []string{"other"} }, nil},
		"only its DaemonSet is here": {func(s fixture) {
			s.DaemonPod("1", "n1").Namespace, s.ExcludeNamespaces = "logging", []string{"logging"}
		}, nil},
	}.run(t)
}

func TestBudgets(t *testing.T) {
	held := []ebbv1.Code{ebbv1.DisruptionBudget}
	unready := func(s fixture, minAvailable int32) *policyv1.PodDisruptionBudget {
		ct.Unready(s.pod)
		budget := s.PDB(s.web, minAvailable)
		budget.Status.CurrentHealthy, budget.Status.DisruptionsAllowed = 1, 0
		return budget
	}
	holdCases{
		"with room":                 {func(s fixture) { s.PDB(s.web, 1) }, nil},
		"spent":                     {func(s fixture) { s.PDB(s.web, 2) }, held},
		"spent, and marked safe":    {func(s fixture) { s.PDB(s.web, 2); s.pod.Annotations[safeToEvict] = "true" }, held},
		"edited and not yet seen":   {func(s fixture) { s.PDB(s.web, 1).Generation = 2 }, held},
		"an empty selector":         {func(s fixture) { s.PDB(s.web, 2).Spec.Selector = &metav1.LabelSelector{} }, held},
		"no selector":               {func(s fixture) { s.PDB(s.web, 2).Spec.Selector = nil }, nil},
		"in another namespace":      {func(s fixture) { s.PDB(s.web, 2).Namespace = "other" }, nil},
		"of pods on other nodes":    {func(s fixture) { s.PDB(s.App("api", "1", "n2", "n2"), 2) }, nil},
		"two":                       {func(s fixture) { s.PDB(s.web, 1); s.PDB(s.web, 1).Name = "second" }, []ebbv1.Code{ebbv1.MultipleBudgets}},
		"a pod that has not begun":  {func(s fixture) { s.PDB(s.web, 2); s.pod.Status.Phase = corev1.PodPending }, nil},
		"unready, the rest healthy": {func(s fixture) { unready(s, 1) }, nil},
		"unready, too few healthy":  {func(s fixture) { unready(s, 2) }, held},
		"unready, always allowed":   {func(s fixture) { unready(s, 2).Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow) }, nil},
		"an extra replica meets it": {func(s fixture) { s.PDB(s.App("solo", "1", "n1"), 1) }, nil},
		"even two would not":        {func(s fixture) { s.PDB(s.App("solo", "1", "n1"), 2) }, held},
		"with no surge":             {func(s fixture) { s.PDB(s.App("solo", "1", "n1"), 1); s.NodeOptimization.ReplacementFirst = false }, []ebbv1.Code{ebbv1.DisruptionBudget, ebbv1.Downtime}},
		"none may be unavailable": {func(s fixture) {
			budget := s.PDB(s.App("solo", "1", "n1"), 1)
			budget.Spec.MinAvailable, budget.Spec.MaxUnavailable = nil, new(intstr.FromInt32(0))
		}, held},
	}.run(t)
}

func TestScheduling(t *testing.T) {
	tolerate := func(toleration corev1.Toleration) func(fixture) {
		return func(s fixture) { s.web.ReplicaSet.Spec.Template.Spec.Tolerations = []corev1.Toleration{toleration} }
	}
	holdCases{
		"the default by name":     {func(s fixture) { s.pod.Spec.SchedulerName = corev1.DefaultSchedulerName }, nil},
		"another scheduler":       {func(s fixture) { s.pod.Spec.SchedulerName = "batch" }, []ebbv1.Code{ebbv1.OtherScheduler}},
		"another in the template": {func(s fixture) { s.web.ReplicaSet.Spec.Template.Spec.SchedulerName = "batch" }, []ebbv1.Code{ebbv1.OtherScheduler}},
		"an alias":                {func(s fixture) { s.pod.Spec.SchedulerName, s.SchedulerAliases = "batch", []string{"batch"} }, nil},
		"GKE's":                   {func(s fixture) { s.pod.Spec.SchedulerName = "gke.io/optimize-utilization-scheduler" }, nil},
		"tolerates everything":    {tolerate(corev1.Toleration{Operator: "Exists"}), []ebbv1.Code{ebbv1.ToleratesCordon}},
		"every NoSchedule":        {tolerate(corev1.Toleration{Operator: "Exists", Effect: "NoSchedule"}), []ebbv1.Code{ebbv1.ToleratesCordon}},
		"every NoExecute":         {tolerate(corev1.Toleration{Operator: "Exists", Effect: "NoExecute"}), nil},
		"only the cordon":         {tolerate(corev1.Toleration{Key: corev1.TaintNodeUnschedulable, Operator: "Exists"}), nil},
	}.run(t)
}

func TestReasonsNameTheObjectAndACommand(t *testing.T) {
	s := newFixture()
	s.web.In("kube-system")
	s.pod.Annotations[doNotDisrupt] = "25h"
	reasons := s.checker().Node(s.node)
	for i := range reasons {
		reasons[i].Remedy, reasons[i].Fix.Manifest = nil, nil
	}

	assert.Equal(t, []holds.Hold{{
		Code: ebbv1.PodMarker, Object: ebbv1.Object{Kind: "Pod", Namespace: "kube-system", Name: "web-0"}, Workload: ebbv1.Object{Kind: "Deployment", Namespace: "kube-system", Name: "web"}, Until: ct.Now.Add(time.Hour),
		Message: "Pod kube-system/web-0 has the annotation karpenter.sh/do-not-disrupt=25h, which protects it until 2026-03-02T13:00:00Z.",
		Fix: ebbv1.Fix{
			Advice:  "If the pod may move, remove the marker",
			Command: "kubectl -n kube-system annotate pod web-0 karpenter.sh/do-not-disrupt-",
		},
	}, {
		Code: ebbv1.SystemPod, Object: ebbv1.Object{Kind: "Pod", Namespace: "kube-system", Name: "web-0"}, Workload: ebbv1.Object{Kind: "Deployment", Namespace: "kube-system", Name: "web"},
		Message: "Pod kube-system/web-0 is a system pod with no disruption budget.",
		Fix: ebbv1.Fix{
			Advice:  "Say how many may be down at once",
			Command: "kubectl -n kube-system create poddisruptionbudget web --selector=app=web --max-unavailable=1",
		},
	}}, reasons)
}
