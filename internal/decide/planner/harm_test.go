package planner_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	metricsv1beta1 "k8s.io/metrics/pkg/apis/metrics/v1beta1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/demand"
	"github.com/ebb-autoscaler/ebb/internal/decide/placement"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// moveCases each start from n1, which could go, and the held n2. They want "" if it goes, or else words of the first reason.
type moveCases map[string]struct {
	arrange func(s *fixture, n1, n2 *corev1.Node)
	refusal string
}

func (cases moveCases) run(t *testing.T) {
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t)
			tc.arrange(s, s.Node("n1"), s.HeldNode("n2"))
			if outcome := s.outcome("n1"); tc.refusal == "" {
				assert.Equal(t, "remove []", outcome, s.verdictOn("n1"))
			} else if assert.Contains(t, outcome, "needed") {
				assert.Contains(t, s.verdictOn("n1").Reasons[0].Message, tc.refusal)
			}
		})
	}
}

func image(name string) func(*corev1.PodSpec) {
	return func(spec *corev1.PodSpec) { spec.Containers[0].Image = name }
}

func TestAPodGoesOnlyWhereItCanStart(t *testing.T) {
	toArm := func(s *fixture, n1, n2 *corev1.Node) ct.App {
		n1.Labels[corev1.LabelArchStable], n2.Status.NodeInfo.Architecture = "amd64", "arm64"
		return s.App("web", "1", "n1").With(image("web:1"))
	}
	drivers := func(s *fixture, node string, names ...string) {
		registered := &storagev1.CSINode{ObjectMeta: ct.Meta("", node)}
		for _, name := range names {
			registered.Spec.Drivers = append(registered.Spec.Drivers, storagev1.CSINodeDriver{Name: name})
		}
		s.CSINodes = append(s.CSINodes, registered)
	}
	secrets := func(s *fixture) {
		s.App("web", "1", "n1").With(func(spec *corev1.PodSpec) {
			spec.Volumes = []corev1.Volume{{Name: "keys", VolumeSource: corev1.VolumeSource{CSI: &corev1.CSIVolumeSource{Driver: "secrets"}}}}
		})
	}
	ephemeral := func(s *fixture, zone string) {
		s.EphemeralVolume(s.App("web", "1", "n1").Pods[0], corev1.LabelHostname, "n1").Spec.StorageClassName = new("local")
		s.StorageClasses = []*storagev1.StorageClass{{
			ObjectMeta: ct.Meta("", "local"), Provisioner: "disk.example.com", VolumeBindingMode: new(storagev1.VolumeBindingWaitForFirstConsumer),
			AllowedTopologies: []corev1.TopologySelectorTerm{{MatchLabelExpressions: []corev1.TopologySelectorLabelRequirement{{Key: corev1.LabelTopologyZone, Values: []string{zone}}}}},
		}}
	}
	const unknown = "an architecture that it is not known to run on"
	moveCases{
		"another system, with the image Ready there": {func(s *fixture, n1, n2 *corev1.Node) {
			n1.Labels[corev1.LabelOSStable], n2.Labels[corev1.LabelOSStable] = "linux", "windows"
			s.App("web", "1", "n1", "n2")
		}, "another operating system"},
		"another architecture":   {func(s *fixture, n1, n2 *corev1.Node) { toArm(s, n1, n2) }, unknown},
		"with the image Ready":   {func(s *fixture, n1, n2 *corev1.Node) { toArm(s, n1, n2); s.App("twin", "1", "n2").With(image("web:1")) }, ""},
		"with another tag Ready": {func(s *fixture, n1, n2 *corev1.Node) { toArm(s, n1, n2); s.App("twin", "1", "n2").With(image("web:2")) }, unknown},
		"with the image failing": {func(s *fixture, n1, n2 *corev1.Node) {
			toArm(s, n1, n2)
			ct.Unready(s.App("twin", "1", "n2").With(image("web:1")).Pods[0])
		}, unknown},
		"with an init image unproven": {func(s *fixture, n1, n2 *corev1.Node) {
			toArm(s, n1, n2).With(func(spec *corev1.PodSpec) { spec.InitContainers = []corev1.Container{{Name: "init", Image: "init:1"}} })
			s.App("twin", "1", "n2").With(image("web:1"))
		}, unknown},
		"that its rules name": {func(s *fixture, n1, n2 *corev1.Node) {
			both := ct.NodesWith(corev1.LabelArchStable, "amd64")
			both.NodeSelectorTerms[0].MatchExpressions[0].Values, n2.Labels[corev1.LabelArchStable] = []string{"amd64", "arm64"}, "arm64"
			toArm(s, n1, n2).With(func(spec *corev1.PodSpec) {
				spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{RequiredDuringSchedulingIgnoredDuringExecution: both}}
			})
		}, ""},
		"steered past such a node": {func(s *fixture, n1, n2 *corev1.Node) { toArm(s, n1, n2); s.HeldNode("n3") }, ""},
		"not steered past it": {func(s *fixture, n1, n2 *corev1.Node) {
			toArm(s, n1, n2)
			s.HeldNode("n3")
			s.settings.Steering = false
		}, "the scheduler might put it on node n2"},
		"a virtual node": {func(s *fixture, _, n2 *corev1.Node) { n2.Labels["type"] = "virtual-kubelet"; s.App("web", "1", "n1") }, "1 node is virtual"},
		"a driver on both": {func(s *fixture, _, _ *corev1.Node) {
			secrets(s)
			drivers(s, "n1", "secrets")
			drivers(s, "n2", "secrets")
		}, ""},
		"an inline driver on one": {func(s *fixture, _, _ *corev1.Node) { secrets(s); drivers(s, "n1", "secrets") }, "lacks the CSI driver secrets"},
		"no drivers in the dump":  {func(s *fixture, _, _ *corev1.Node) { secrets(s) }, ""},
		"a new ephemeral volume":  {func(s *fixture, _, _ *corev1.Node) { ephemeral(s, "a") }, ""},
		"that cannot be made":     {func(s *fixture, _, _ *corev1.Node) { ephemeral(s, "b") }, "persistent volumes to bind"},
		"of an unknown class":     {func(s *fixture, _, _ *corev1.Node) { ephemeral(s, "b"); s.StorageClasses = nil }, ""},
	}.run(t)
}

func TestWhatWasAskedForSoftlyEndsNoWorse(t *testing.T) {
	const zone, host = corev1.LabelTopologyZone, corev1.LabelHostname
	with := func(rule func(*metav1.LabelSelector, string) func(*corev1.PodSpec), key string, nodes ...string) func(*fixture, *corev1.Node, *corev1.Node) {
		return func(s *fixture, _, _ *corev1.Node) {
			web := s.App("web", "100m", nodes...)
			web.With(rule(web.Selector(), key))
		}
	}
	// inZones puts n1 in zone b, beside a full node in each of the given zones.
	inZones := func(arrange func(*fixture, *corev1.Node, *corev1.Node), zones ...string) func(*fixture, *corev1.Node, *corev1.Node) {
		return func(s *fixture, n1, n2 *corev1.Node) {
			n1.Labels[zone] = "b"
			for _, name := range zones {
				s.HeldNode(name).Labels[zone] = name
				s.Pod("filler-"+name, "4", name)
			}
			arrange(s, n1, n2)
		}
	}
	plain := func(nodes ...string) func(*fixture, *corev1.Node, *corev1.Node) {
		return func(s *fixture, _, _ *corev1.Node) { s.App("web", "100m", nodes...) }
	}
	moveCases{
		"apart, and would not be": {with(ct.PrefersApart, host, "n1", "n2"), "go against a preferred anti-affinity"},
		"together already":        {with(ct.PrefersApart, host, "n1", "n1"), ""},
		"in one zone already":     {with(ct.PrefersApart, zone, "n1", "n2"), ""},
		"together, but required apart": {func(s *fixture, n1, n2 *corev1.Node) {
			with(ct.PrefersApart, host, "n1", "n1")(s, n1, n2)
			s.settings.NodeOptimization.RespectPreferredAntiAffinity = true
		}, "break its anti-affinity"},
		"another pod's preference": {func(s *fixture, _, _ *corev1.Node) {
			s.App("db", "1", "n2").With(ct.PrefersApart(s.App("batch", "1", "n1").Selector(), host))
		}, "go against a preferred anti-affinity"},
		"a spread that is still met": {inZones(with(ct.PrefersSpread, zone, "n1"), "b"), ""},
		"one that would not be":      {inZones(with(ct.PrefersSpread, zone, "n1", "n2", "c"), "b", "c"), "make its ScheduleAnyway spread worse"},
		"one that was as bad":        {inZones(with(ct.PrefersSpread, zone, "n1", "n1"), "b"), ""},
		"over the hosts that remain": {with(ct.PrefersSpread, host, "n1", "n2"), ""},
		"beside an empty host": {func(s *fixture, n1, n2 *corev1.Node) {
			inZones(with(ct.PrefersSpread, host, "n1", "n2"), "c")(s, n1, n2)
			n1.Labels[zone] = "a"
		}, "spread worse"},
		"two zones, and no rule": {inZones(plain("n1", "n2")), "leave its workload in one zone"},
		"three zones":            {inZones(plain("n1", "n2", "c"), "c"), ""},
		"three zones, and one is down": {inZones(func(s *fixture, _, _ *corev1.Node) {
			ct.Unready(s.App("web", "100m", "n1", "n2", "c", "n2").Pods[2])
		}, "c"), "leave its workload in one zone"},
		"one zone": {inZones(plain("n1", "n1")), ""},
		"a preferred node": {func(s *fixture, _, _ *corev1.Node) {
			s.App("web", "1", "n1").With(func(spec *corev1.PodSpec) {
				preferred := []corev1.PreferredSchedulingTerm{{Weight: 1, Preference: ct.NodesWith(host, "n1").NodeSelectorTerms[0]}}
				spec.Affinity = &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{PreferredDuringSchedulingIgnoredDuringExecution: preferred}}
			})
		}, "go against its preferred node affinity"},
	}.run(t)
}

func TestPodsThatWereTogetherPartIfTheyCan(t *testing.T) {
	s, _, web := spareFixture(t)
	web.With(ct.PrefersApart(web.Selector(), corev1.LabelHostname))
	assert.True(t, s.plan().Steps[0].Moves[1].BreaksPreference)

	s.HeldNode("n3")
	moves := s.plan().Steps[0].Moves
	assert.NotEqual(t, moves[0].To, moves[1].To)
	assert.False(t, moves[1].BreaksPreference)
}

func TestRequestsAreNotAllThatFillsANode(t *testing.T) {
	usage := func(cpu, memory string) corev1.ResourceList {
		return corev1.ResourceList{corev1.ResourceCPU: resource.MustParse(cpu), corev1.ResourceMemory: resource.MustParse(memory)}
	}
	podUses := func(s *fixture, pod *corev1.Pod, cpu, memory string) {
		s.PodMetrics = append(s.PodMetrics, &metricsv1beta1.PodMetrics{ObjectMeta: pod.ObjectMeta, Containers: []metricsv1beta1.ContainerMetrics{{Usage: usage(cpu, memory)}}})
	}
	n2Uses := func(s *fixture, memory string) ct.App {
		s.NodeMetrics = []*metricsv1beta1.NodeMetrics{{ObjectMeta: ct.Meta("", "n2"), Timestamp: metav1.NewTime(ct.Now.Add(-time.Minute)), Usage: usage("1", memory)}}
		return s.App("web", "1", "n1")
	}
	const tooFull, tooLittle, tooHot = "over 90% requested", "once pods with no requests are counted", "over 90% of memory"
	moveCases{
		"no requests, to 90%":   {func(s *fixture, _, _ *corev1.Node) { s.App("web", "0", "n1"); s.App("api", "3600m", "n2") }, ""},
		"no requests, above it": {func(s *fixture, _, _ *corev1.Node) { s.App("web", "0", "n1"); s.App("api", "3700m", "n2") }, tooFull},
		"only its proxy has any": {func(s *fixture, _, _ *corev1.Node) {
			pod := s.App("web", "0", "n1").Pods[0]
			pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "proxy", Resources: corev1.ResourceRequirements{Requests: ct.CPU("100m")}})
			s.App("api", "3700m", "n2")
		}, tooFull},
		"only its proxy has none": {func(s *fixture, _, _ *corev1.Node) {
			pod := s.App("web", "1", "n1").Pods[0]
			pod.Spec.Containers = append(pod.Spec.Containers, corev1.Container{Name: "proxy"})
			s.App("api", "3", "n2")
		}, ""},
		"beside one that an earlier drain sent": {func(s *fixture, _, _ *corev1.Node) {
			sent := s.App("api", "0", "n2").Pods[0]
			marks.GatePod(sent, cluster.DefaultNamespace, marks.Steered{To: "n2"})
			s.App("web", "3700m", "n1")
		}, tooFull},
		"beside one that was there": {func(s *fixture, _, _ *corev1.Node) { s.App("api", "0", "n2"); s.App("web", "3900m", "n1") }, ""},
		"in its assumed room":       {func(s *fixture, _, _ *corev1.Node) { s.App("api", "0", "n2", "n2"); s.App("web", "3900m", "n1") }, tooLittle},
		"in its measured room": {func(s *fixture, _, _ *corev1.Node) {
			podUses(s, s.App("api", "0", "n2").Pods[0], "2", "1Gi")
			s.App("web", "3", "n1")
		}, tooLittle},
		"measured to use little": {func(s *fixture, _, _ *corev1.Node) {
			podUses(s, s.App("api", "0", "n2").Pods[0], "1m", "1Mi")
			s.App("web", "3950m", "n1")
		}, ""},
		"measured to use too much": {func(s *fixture, _, _ *corev1.Node) {
			podUses(s, s.App("web", "0", "n1").Pods[0], "3", "1Gi")
			s.App("api", "2", "n2")
		}, tooLittle},
		"memory to spare":       {func(s *fixture, _, _ *corev1.Node) { n2Uses(s, "14Gi") }, ""},
		"memory in use":         {func(s *fixture, _, _ *corev1.Node) { n2Uses(s, "15Gi") }, tooHot},
		"once the pod is there": {func(s *fixture, _, _ *corev1.Node) { podUses(s, n2Uses(s, "14Gi").Pods[0], "1", "1Gi") }, tooHot},
		"by a pod newer than the reading": {func(s *fixture, _, _ *corev1.Node) {
			n2Uses(s, "14Gi")
			late := s.Pod("late", "1", "n2")
			late.CreationTimestamp.Time, late.Spec.Containers[0].Resources.Requests = ct.Now, usage("1", "1Gi")
		}, tooHot},
		"by its pods alone": {func(s *fixture, _, _ *corev1.Node) {
			podUses(s, s.Pod("hog", "1", "n2"), "1", "15Gi")
			s.App("web", "1", "n1")
		}, tooHot},
	}.run(t)
}

func TestRoomIsLeftForARollout(t *testing.T) {
	// The web pod on n1 would take the last room of a cluster with so many more full nodes.
	tight := func(s *fixture, fullNodes int) ct.App {
		for i := range fullNodes {
			s.Pod(fmt.Sprint("filler-", i), "4", s.HeldNode(fmt.Sprint("full-", i)).Name)
		}
		return s.App("web", "2", "n1", "n2")
	}
	surge := func(app ct.App, pods int32) {
		app.Deployment.Spec.Strategy.RollingUpdate = &appsv1.RollingUpdateDeployment{MaxSurge: new(intstr.FromInt32(pods))}
	}
	const cramped = "a rollout of Deployment default/web would then have no room for 1 extra pod"
	moveCases{
		"the last room":   {func(s *fixture, _, _ *corev1.Node) { tight(s, 3) }, cramped},
		"room elsewhere":  {func(s *fixture, _, _ *corev1.Node) { tight(s, 3); s.HeldNode("n3") }, ""},
		"switched off":    {func(s *fixture, _, _ *corev1.Node) { tight(s, 3); s.settings.NodeOptimization.RolloutRoom = false }, ""},
		"no surge":        {func(s *fixture, _, _ *corev1.Node) { surge(tight(s, 3), 0) }, ""},
		"a small cluster": {func(s *fixture, _, _ *corev1.Node) { tight(s, 2) }, ""},
		"a chosen surge":  {func(s *fixture, _, _ *corev1.Node) { surge(tight(s, 0), 1) }, cramped},
		"one that did not fit before": {func(s *fixture, _, _ *corev1.Node) {
			tight(s, 3).Deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
			s.App("big", "3", "full-0")
		}, ""},
		"no more than one node's worth": {func(s *fixture, _, _ *corev1.Node) {
			s.HeldNode("n3")
			s.HeldNode("n4")
			surge(s.App("web", "2", "n2", "n2", "n3", "n3"), 4)
		}, ""},
		"one such node, whatever the surge": {func(s *fixture, _, _ *corev1.Node) {
			s.HeldNode("n3")
			web := s.App("web", "100m", "n2")
			surge(web.With(ct.Apart(web.Selector(), corev1.LabelHostname)), 2)
		}, ""},
		"the emptied node is no domain of a spread": {func(s *fixture, _, _ *corev1.Node) {
			web := s.App("web", "100m", "n2")
			surge(web.With(ct.Spread(web.Selector(), corev1.LabelHostname)), 1)
		}, ""},
		"a node with no replica, for an anti-affinity": {func(s *fixture, _, _ *corev1.Node) {
			web := s.App("web", "100m", "n2")
			surge(web.With(ct.Apart(web.Selector(), corev1.LabelHostname)), 1)
		}, cramped},
	}.run(t)
}

func TestPodsGoAroundTheRoomThatARolloutNeeds(t *testing.T) {
	s := newFixture(t)
	s.Node("n1")
	s.HeldNode("n2").Labels["disk"] = "fast"
	s.Pod("busy", "2", "n2")
	for _, name := range []string{"n3", "n4", "n5"} {
		s.HeldNode(name)
	}
	s.App("db", "1500m", "n4").With(ct.Selects("disk", "fast"))
	s.App("web", "1", "n1")

	assert.NotEqual(t, "n2", s.plan().Steps[0].Moves[0].To, "it is the only node for a second db")
	s.settings.NodeOptimization.RolloutRoom = false
	assert.Equal(t, "n2", s.plan().Steps[0].Moves[0].To, "it is the tightest fit")
}

func TestTheLastRoomForALargePodIsGuarded(t *testing.T) {
	for name, tc := range map[string]struct {
		arrange func(*fixture)
		want    []string
	}{
		"one node has it": {func(*fixture) {}, []string{"roomy"}},
		"many have it":    {func(s *fixture) { s.nodes("x", "y", "z") }, nil},
		"the taint stays where it is": {func(s *fixture) {
			s.HeldNode("tainted").Spec.Taints = []corev1.Taint{marks.RoomTaint}
		}, []string{"tainted"}},
		"among few nodes": {func(s *fixture) { s.Nodes[1].Spec.Unschedulable = true }, nil},
		"in a dry run":    {func(s *fixture) { s.settings.DryRun = true }, nil},
		"when paused":     {func(s *fixture) { s.state.Paused = &ebbv1.Pause{} }, nil},
		"switched off":    {func(s *fixture) { s.settings.NodeOptimization.RolloutRoom = false }, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := newFixture(t)
			s.nodes("roomy", "n1", "n2", "n3", "n4")
			s.App("large", "2500m", "n1", "n2", "n3", "n4")
			s.App("small", "100m", "n1", "n2")
			tc.arrange(s)

			guarded, err := placement.LastRoom(s.view(), demand.Forecast{})

			require.NoError(t, err)
			assert.Equal(t, tc.want, guarded)
		})
	}
}
