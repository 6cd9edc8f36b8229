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

	"github.com/ebb-autoscaler/ebb/internal/decide/holds"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/settings/scratch"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
	"github.com/ebb-autoscaler/ebb/internal/testing/texttest"
	. "github.com/ebb-autoscaler/ebb/internal/verdict" //nolint:revive // the tables are mostly its codes
)

const (
	safeToEvict  = "cluster-autoscaler.kubernetes.io/safe-to-evict"
	doNotDisrupt = "karpenter.sh/do-not-disrupt"
)

// scene is node n1 with one of web's two pods.
type scene struct {
	*ct.Builder
	*settings.Settings
	node *corev1.Node
	web  ct.App
	pod  *corev1.Pod
}

func newScene() scene {
	b := &ct.Builder{}
	b.Node("n2")
	web := b.App("web", "1", "n1", "n2")
	return scene{b, settings.Default(), b.Node("n1"), web, web.Pods[0]}
}

func (s scene) checker() *holds.Checker { return holds.New(s.Cluster(), s.Settings, ct.Now) }

func (s scene) mount(name string, source corev1.VolumeSource) {
	s.pod.Spec.Volumes = append(s.pod.Spec.Volumes, corev1.Volume{Name: name, VolumeSource: source})
}

func (s scene) emptyDir(name, path string) { ct.EmptyDir(name, path)(&s.pod.Spec) }

type holdCases map[string]struct {
	arrange func(scene)
	want    []Code
}

func (cases holdCases) run(t *testing.T) {
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			s := newScene()
			tc.arrange(s)
			var codes []Code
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
	annotate := func(key, value string) func(scene) { return func(s scene) { s.pod.Annotations[key] = value } }
	held := []Code{PodMarker}
	holdCases{
		"none":                     {func(scene) {}, nil},
		"not safe":                 {annotate(safeToEvict, "false"), held},
		"on completion":            {annotate(safeToEvict, "on-completion"), held},
		"an unknown value":         {annotate(safeToEvict, "maybe"), nil},
		"do not disrupt":           {annotate(doNotDisrupt, "true"), held},
		"for longer than it ran":   {annotate(doNotDisrupt, "25h"), held},
		"for less than it ran":     {annotate(doNotDisrupt, "23h"), nil},
		"for a negative time":      {annotate(doNotDisrupt, "-1h"), nil},
		"for a time not yet begun": {func(s scene) { s.pod.Annotations[doNotDisrupt], s.pod.Status.StartTime = "1m", nil }, held},
		"Ebb's own":                {annotate("ebb.dev/removal-disabled", "True"), held},
		"Ebb's own, turned off":    {annotate("ebb.dev/removal-disabled", "false"), nil},
		"Coral's label":            {func(s scene) { s.pod.Labels["coral.zoorik.com/removal-disabled"] = "true" }, held},
		"safe lifts no other":      {func(s scene) { s.pod.Annotations[safeToEvict], s.pod.Annotations[doNotDisrupt] = "true", "true" }, held},
		"on a DaemonSet pod":       {func(s scene) { s.DaemonPod("1", "n1").Annotations[doNotDisrupt] = "true" }, held},
		"the autoscaler's on one":  {func(s scene) { s.DaemonPod("1", "n1").Annotations[safeToEvict] = "false" }, nil},
		"on a finished pod":        {func(s scene) { s.pod.Annotations[doNotDisrupt], s.pod.Status.Phase = "true", corev1.PodFailed }, nil},
		"on a mirror pod": {func(s scene) {
			s.pod.Annotations[doNotDisrupt], s.pod.Annotations[corev1.MirrorPodAnnotationKey] = "true", ""
		}, nil},
		"on the node":              {func(s scene) { s.node.Annotations[doNotDisrupt] = "true" }, []Code{NodeMarker}},
		"a time on the node":       {func(s scene) { s.node.Annotations[doNotDisrupt] = "25h" }, nil},
		"Ebb's claim is no marker": {func(s scene) { marks.Claim{}.Take(s.node, ct.Now) }, nil},
		"an operator's after the hand-over": {func(s scene) {
			marks.Claim{Version: marks.Version}.Enter(s.node, marks.HandedOver, ct.Now)
			s.node.Annotations[marks.ScaleDownDisabled] = "true"
		}, []Code{NodeMarker}},
	}.run(t)
}

func TestOwners(t *testing.T) {
	ownedBy := func(apiVersion, kind string) func(scene) {
		return func(s scene) {
			for _, pod := range s.web.Pods {
				pod.OwnerReferences = ct.OwnedBy(apiVersion, kind, "x")
			}
		}
	}
	statefulSet := func(update string) func(scene) {
		return func(s scene) {
			ownedBy("apps/v1", "StatefulSet")(s)
			status := appsv1.StatefulSetStatus{Replicas: 3, UpdatedReplicas: 1, CurrentRevision: "v1", UpdateRevision: update}
			s.StatefulSets = []*appsv1.StatefulSet{{ObjectMeta: ct.Meta("default", "x"), Spec: appsv1.StatefulSetSpec{Replicas: new(int32(2))}, Status: status}}
		}
	}
	holdCases{
		"none":                      {func(s scene) { s.pod.OwnerReferences = nil }, []Code{NoController}},
		"an owner, no controller":   {func(s scene) { s.pod.OwnerReferences[0].Controller = nil }, []Code{NoController}},
		"none, marked safe":         {func(s scene) { s.pod.OwnerReferences, s.pod.Annotations[safeToEvict] = nil, "true" }, nil},
		"a Job missing from a dump": {ownedBy("batch/v1", "Job"), []Code{RunningJob}},
		"a custom kind":             {ownedBy("example.com/v1", "Cluster"), []Code{CustomController}},
		"a custom kind, known name": {ownedBy("apps.kruise.io/v1", "StatefulSet"), []Code{CustomController}},
		"a custom kind, allowed": {func(s scene) {
			ownedBy("example.com/v1", "Cluster")(s)
			s.SafeOwnerKinds = []string{"Cluster.example.com"}
		}, nil},
		"a Deployment in rollout":    {func(s scene) { s.web.Deployment.Status.UpdatedReplicas = 1 }, []Code{Rollout}},
		"a StatefulSet in rollout":   {statefulSet("v2"), []Code{Rollout}},
		"a StatefulSet at rest":      {statefulSet("v1"), nil},
		"the last pod that works":    {func(s scene) { ct.Unready(s.web.Pods[1]) }, []Code{Rollout, Downtime}},
		"the other is just starting": {func(s scene) { ct.Unready(s.web.Pods[1]); s.web.Pods[1].CreationTimestamp.Time = ct.Now }, []Code{Downtime}},
		"a released pod": {func(s scene) {
			require.NoError(t, marks.ReleasePod(s.pod, s.web.ReplicaSet, "ebb"))
			s.pod.OwnerReferences = nil
		}, nil},
	}.run(t)
}

func TestWorkloadsThatCouldNotReplaceAPod(t *testing.T) {
	held := []Code{Rollout}
	// three adds an app whose pod 1 is on n1, and whose given pod has been failing since the given time.
	three := func(s scene, failing int, created time.Duration) ct.App {
		app := s.App("db", "1", "n2", "n1", "n2")
		ct.Unready(app.Pods[failing])
		app.Pods[failing].CreationTimestamp.Time = ct.Now.Add(-created)
		return app
	}
	stateful := func(failing int, policy appsv1.PodManagementPolicyType) func(scene) {
		return func(s scene) {
			app := three(s, failing, 48*time.Hour)
			s.Budget(app, 1)
			s.StatefulSets = []*appsv1.StatefulSet{{ObjectMeta: ct.Meta("default", "db"), Spec: appsv1.StatefulSetSpec{Replicas: new(int32(3)), PodManagementPolicy: policy}}}
			for _, pod := range app.Pods {
				pod.OwnerReferences = ct.OwnedBy("apps/v1", "StatefulSet", "db")
			}
		}
	}
	holdCases{
		"the newest pod fails":        {func(s scene) { three(s, 0, time.Hour) }, held},
		"newer ones have started":     {func(s scene) { three(s, 0, 48*time.Hour) }, nil},
		"a budget has the last word":  {func(s scene) { s.Budget(three(s, 0, time.Hour), 1) }, nil},
		"a lower ordinal fails":       {stateful(0, appsv1.OrderedReadyPodManagement), held},
		"a higher ordinal fails":      {stateful(2, appsv1.OrderedReadyPodManagement), nil},
		"ordinals start side by side": {stateful(0, appsv1.ParallelPodManagement), nil},
		"creating pods is refused": {func(s scene) {
			s.web.ReplicaSet.Status.Conditions = []appsv1.ReplicaSetCondition{{Type: "ReplicaFailure", Status: "True", Reason: "FailedCreate", Message: "exceeded quota"}}
		}, held},
		"in a snapshot, which has no message": {func(s scene) {
			s.web.ReplicaSet.Status.Conditions = []appsv1.ReplicaSetCondition{{Type: "ReplicaFailure", Status: "True"}}
		}, held},
		"two versions have pods": {func(s scene) {
			canary := s.App("canary", "1", "n2")
			canary.ReplicaSet.OwnerReferences = ct.OwnedBy("argoproj.io/v1alpha1", "Rollout", "web")
			s.web.ReplicaSet.OwnerReferences = canary.ReplicaSet.OwnerReferences
		}, held},
		"an expendable pod is tied to its node": {func(s scene) {
			s.web.With(ct.Priority(-11)).ReplicaSet.Spec.Template.Spec.NodeName = "n1"
		}, []Code{ToleratesCordon}},
	}.run(t)
}

func TestSystemPods(t *testing.T) {
	runEbb := func(spec *corev1.PodSpec) { spec.InitContainers = []corev1.Container{{Name: "ebb"}} }
	holdCases{
		"no budget":           {func(s scene) { s.web.In("kube-system") }, []Code{SystemPod}},
		"a budget":            {func(s scene) { s.Budget(s.web.In("kube-system"), 1) }, nil},
		"marked safe":         {func(s scene) { s.web.In("kube-system"); s.pod.Annotations[safeToEvict] = "true" }, nil},
		"the profile says no": {func(s scene) { s.web.In("kube-system"); s.AutoscalerProfile.SkipNodesWithSystemPods = false }, nil},
		"Ebb with a standby":  {func(s scene) { s.web.In("kube-system").With(runEbb) }, nil},
		"Ebb alone":           {func(s scene) { s.App("ebb", "1", "n1").With(runEbb) }, []Code{SystemPod}},
		"both Ebbs here":      {func(s scene) { s.App("ebb", "1", "n1", "n1").With(runEbb) }, []Code{SystemPod, SystemPod}},
	}.run(t)
}

func TestStorage(t *testing.T) {
	const listed = safeToEvict + "-local-volumes"
	holdCases{
		"an emptyDir with data":       {func(s scene) { s.emptyDir("tmp", "/data") }, []Code{LocalStorage}},
		"a scratch one":               {func(s scene) { s.emptyDir("data", "/tmp") }, nil},
		"data under /tmp":             {func(s scene) { s.emptyDir("tmp", "/tmp/kafka-logs") }, []Code{LocalStorage}},
		"a path from the settings":    {func(s scene) { s.emptyDir("a", "/work"); s.ScratchPaths = []scratch.Path{"/work"} }, nil},
		"no paths in the settings":    {func(s scene) { s.emptyDir("a", "/tmp"); s.ScratchPaths = nil }, []Code{LocalStorage}},
		"a dump that lost its mounts": {func(s scene) { s.mount("", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}) }, []Code{LocalStorage}},
		"memory": {func(s scene) {
			s.mount("tmp", corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{Medium: "Memory"}})
		}, nil},
		"a host path at /tmp": {func(s scene) {
			s.emptyDir("a", "/tmp")
			s.pod.Spec.Volumes[0].VolumeSource = corev1.VolumeSource{HostPath: &corev1.HostPathVolumeSource{Path: "/tmp"}}
		}, []Code{LocalStorage}},
		"all listed":                       {func(s scene) { s.emptyDir("a", "/a"); s.emptyDir("b", "/b"); s.pod.Annotations[listed] = "a,b" }, nil},
		"listed with a space":              {func(s scene) { s.emptyDir("a", "/a"); s.emptyDir("b", "/b"); s.pod.Annotations[listed] = "a, b" }, []Code{LocalStorage}},
		"the profile says no":              {func(s scene) { s.emptyDir("a", "/a"); s.AutoscalerProfile.SkipNodesWithLocalStorage = false }, nil},
		"an ephemeral volume on this node": {func(s scene) { s.EphemeralVolume(s.pod, corev1.LabelHostname, "n1") }, nil},
		"whose pod and claim a drain has ended": {func(s scene) {
			s.Volume("data", corev1.LabelHostname, "n1")
			s.PersistentVolumeClaims = nil
			marks.Claim{}.Take(s.node, ct.Now)
		}, nil},
		"a claim missing from a dump": {func(s scene) { s.Volume("data", corev1.LabelHostname, "n1"); s.PersistentVolumeClaims = nil }, []Code{LocalVolume}},
		"a volume on this node":       {func(s scene) { s.Volume("data", corev1.LabelHostname, "n1") }, []Code{LocalVolume}},
		"on another":                  {func(s scene) { s.Volume("data", corev1.LabelHostname, "n2") }, nil},
		"a zone of one node": {func(s scene) {
			s.node.Labels[corev1.LabelTopologyZone] = "b"
			s.Volume("data", corev1.LabelTopologyZone, "b")
		}, nil},
		"a driver's own key": {func(s scene) { s.node.Labels["lvm/node"] = "n1"; s.Volume("data", "lvm/node", "n1") }, []Code{LocalVolume}},
		"a local disk by any label": {func(s scene) {
			s.node.Labels["disk"] = "7"
			volume, _ := s.Volume("data", "disk", "7")
			volume.Spec.PersistentVolumeSource = corev1.PersistentVolumeSource{Local: &corev1.LocalVolumeSource{}}
		}, []Code{LocalVolume}},
		"an unclaimed volume": {func(s scene) { volume, _ := s.Volume("data", corev1.LabelHostname, "n1"); volume.Spec.ClaimRef = nil }, nil},
	}.run(t)
}

func TestPodsThatShareAVolume(t *testing.T) {
	share := func(s scene, mode corev1.PersistentVolumeAccessMode, other *corev1.Pod) {
		volume, _ := s.Volume("data", corev1.LabelTopologyZone, "a")
		volume.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{mode}
		ct.Mounts("data")(&s.pod.Spec)
		ct.Mounts("data")(&other.Spec)
	}
	holdCases{
		"of two workloads":     {func(s scene) { share(s, corev1.ReadWriteOnce, s.App("api", "1", "n1", "n2").Pods[0]) }, []Code{SharedVolume, SharedVolume}},
		"with a DaemonSet pod": {func(s scene) { share(s, corev1.ReadWriteOnce, s.DaemonPod("1", "n1")) }, []Code{SharedVolume}},
		"that many can attach": {func(s scene) { share(s, corev1.ReadWriteMany, s.DaemonPod("1", "n1")) }, nil},
		"marked safe": {func(s scene) {
			share(s, corev1.ReadWriteOnce, s.DaemonPod("1", "n1"))
			s.pod.Annotations[safeToEvict] = "true"
		}, []Code{SharedVolume}},
		"with one that is over": {func(s scene) {
			done := s.Pod("backup", "1", "n1")
			done.Status.Phase = corev1.PodSucceeded
			share(s, corev1.ReadWriteOnce, done)
		}, nil},
	}.run(t)
}

func TestNamespaces(t *testing.T) {
	marked := func(s scene) *corev1.Namespace {
		namespace := &corev1.Namespace{ObjectMeta: ct.Meta("", "default")}
		s.Namespaces = append(s.Namespaces, namespace)
		return namespace
	}
	held := []Code{PodMarker}
	holdCases{
		"with a label":       {func(s scene) { marked(s).Labels["ebb.dev/removal-disabled"] = "true" }, held},
		"with an annotation": {func(s scene) { marked(s).Annotations["ebb.dev/removal-disabled"] = "yes" }, held},
		"turned off":         {func(s scene) { marked(s).Labels["ebb.dev/removal-disabled"] = "false" }, nil},
		"excluded":           {func(s scene) { s.ExcludeNamespaces, s.pod.Annotations[safeToEvict] = []string{"default"}, "true" }, held},
		"another excluded":   {func(s scene) { s.ExcludeNamespaces = []string{"other"} }, nil},
		"only its DaemonSet is here": {func(s scene) {
			s.DaemonPod("1", "n1").Namespace, s.ExcludeNamespaces = "logging", []string{"logging"}
		}, nil},
	}.run(t)
}

func TestBudgets(t *testing.T) {
	held := []Code{DisruptionBudget}
	unready := func(s scene, minAvailable int32) *policyv1.PodDisruptionBudget {
		ct.Unready(s.pod)
		budget := s.Budget(s.web, minAvailable)
		budget.Status.CurrentHealthy, budget.Status.DisruptionsAllowed = 1, 0
		return budget
	}
	holdCases{
		"with room":                 {func(s scene) { s.Budget(s.web, 1) }, nil},
		"spent":                     {func(s scene) { s.Budget(s.web, 2) }, held},
		"spent, and marked safe":    {func(s scene) { s.Budget(s.web, 2); s.pod.Annotations[safeToEvict] = "true" }, held},
		"edited and not yet seen":   {func(s scene) { s.Budget(s.web, 1).Generation = 2 }, held},
		"an empty selector":         {func(s scene) { s.Budget(s.web, 2).Spec.Selector = &metav1.LabelSelector{} }, held},
		"no selector":               {func(s scene) { s.Budget(s.web, 2).Spec.Selector = nil }, nil},
		"in another namespace":      {func(s scene) { s.Budget(s.web, 2).Namespace = "other" }, nil},
		"of pods on other nodes":    {func(s scene) { s.Budget(s.App("api", "1", "n2", "n2"), 2) }, nil},
		"two":                       {func(s scene) { s.Budget(s.web, 1); s.Budget(s.web, 1).Name = "second" }, []Code{MultipleBudgets}},
		"a pod that has not begun":  {func(s scene) { s.Budget(s.web, 2); s.pod.Status.Phase = corev1.PodPending }, nil},
		"unready, the rest healthy": {func(s scene) { unready(s, 1) }, nil},
		"unready, too few healthy":  {func(s scene) { unready(s, 2) }, held},
		"unready, always allowed":   {func(s scene) { unready(s, 2).Spec.UnhealthyPodEvictionPolicy = new(policyv1.AlwaysAllow) }, nil},
		"an extra replica meets it": {func(s scene) { s.Budget(s.App("solo", "1", "n1"), 1) }, nil},
		"even two would not":        {func(s scene) { s.Budget(s.App("solo", "1", "n1"), 2) }, held},
		"with no surge":             {func(s scene) { s.Budget(s.App("solo", "1", "n1"), 1); s.NodeOptimization.ReplacementFirst = false }, []Code{DisruptionBudget, Downtime}},
		"none may be unavailable": {func(s scene) {
			budget := s.Budget(s.App("solo", "1", "n1"), 1)
			budget.Spec.MinAvailable, budget.Spec.MaxUnavailable = nil, new(intstr.FromInt32(0))
		}, held},
	}.run(t)
}

func TestScheduling(t *testing.T) {
	tolerate := func(toleration corev1.Toleration) func(scene) {
		return func(s scene) { s.web.ReplicaSet.Spec.Template.Spec.Tolerations = []corev1.Toleration{toleration} }
	}
	holdCases{
		"the default by name":     {func(s scene) { s.pod.Spec.SchedulerName = corev1.DefaultSchedulerName }, nil},
		"another scheduler":       {func(s scene) { s.pod.Spec.SchedulerName = "batch" }, []Code{OtherScheduler}},
		"another in the template": {func(s scene) { s.web.ReplicaSet.Spec.Template.Spec.SchedulerName = "batch" }, []Code{OtherScheduler}},
		"an alias":                {func(s scene) { s.pod.Spec.SchedulerName, s.SchedulerAliases = "batch", []string{"batch"} }, nil},
		"GKE's":                   {func(s scene) { s.pod.Spec.SchedulerName = "gke.io/optimize-utilization-scheduler" }, nil},
		"tolerates everything":    {tolerate(corev1.Toleration{Operator: "Exists"}), []Code{ToleratesCordon}},
		"every NoSchedule":        {tolerate(corev1.Toleration{Operator: "Exists", Effect: "NoSchedule"}), []Code{ToleratesCordon}},
		"every NoExecute":         {tolerate(corev1.Toleration{Operator: "Exists", Effect: "NoExecute"}), nil},
		"only the cordon":         {tolerate(corev1.Toleration{Key: corev1.TaintNodeUnschedulable, Operator: "Exists"}), nil},
	}.run(t)
}

func TestReasonsNameTheObjectAndACommand(t *testing.T) {
	s := newScene()
	s.web.In("kube-system")
	s.pod.Annotations[doNotDisrupt] = "25h"
	reasons := s.checker().Node(s.node)
	for i := range reasons {
		reasons[i].Remedy, reasons[i].Manifest = nil, nil
	}

	assert.Equal(t, []Reason{{
		Code: PodMarker, Object: "Pod kube-system/web-0", Workload: "Deployment kube-system/web", Until: ct.Now.Add(time.Hour),
		Message: "Pod kube-system/web-0 has the annotation karpenter.sh/do-not-disrupt=25h, which protects it until 2026-03-02T13:00:00Z.",
		Fix:     "If the pod may move, remove the marker: kubectl -n kube-system annotate pod web-0 karpenter.sh/do-not-disrupt-",
	}, {
		Code: SystemPod, Object: "Pod kube-system/web-0", Workload: "Deployment kube-system/web",
		Message: "Pod kube-system/web-0 is a system pod with no disruption budget.",
		Fix:     "Say how many may be down at once: kubectl -n kube-system create poddisruptionbudget web --selector=app=web --max-unavailable=1",
	}}, reasons)
}
