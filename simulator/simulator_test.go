package simulator

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func simulate(t *testing.T, b *ct.Builder) *Simulator {
	t.Helper()
	s, err := New(Objects{
		Nodes: b.Nodes, Pods: b.Pods, Namespaces: b.Namespaces,
		PersistentVolumes: b.PersistentVolumes, PersistentVolumeClaims: b.PersistentVolumeClaims, CSINodes: b.CSINodes,
		ResourceClaims: b.ResourceClaims, ResourceSlices: b.ResourceSlices, DeviceClasses: b.DeviceClasses, DeviceTaintRules: b.DeviceTaintRules,
	})
	require.NoError(t, err)
	return s
}

// evict takes a pod off its node and tries its replacement.
func evict(s *Simulator, pod *corev1.Pod) *Trial {
	s.Remove(pod, s.Node(pod.Spec.NodeName))
	return s.Try(Replacement(pod, nil))
}

func TestRefusals(t *testing.T) {
	const fits Cause = ""
	type fixture struct {
		*ct.Builder
		web ct.App
		n2  *corev1.Node
	}
	oneDisk := func(f fixture) {
		f.CSINodes = []*storagev1.CSINode{{ObjectMeta: ct.Meta("", "n2"), Spec: storagev1.CSINodeSpec{Drivers: []storagev1.CSINodeDriver{
			{Name: "disk.example.com", Allocatable: &storagev1.VolumeNodeResources{Count: new(int32(1))}},
		}}}}
		f.Volume("other", corev1.LabelTopologyZone, "a")
		f.App("other", "100m", "n2").With(ct.Mounts("other"))
	}
	for name, tc := range map[string]struct {
		arrange func(fixture)
		want    Cause
		lacks   []corev1.ResourceName
	}{
		"room":                         {arrange: func(f fixture) { f.Pod("other", "3", "n2") }},
		"no CPU":                       {func(f fixture) { f.Pod("other", "3001m", "n2") }, LacksResources, []corev1.ResourceName{"cpu"}},
		"a finished pod takes no room": {arrange: func(f fixture) { f.Pod("other", "4", "n2").Status.Phase = corev1.PodSucceeded }},
		"a pod with no UID takes room": {func(f fixture) { f.Pod("other", "4", "n2").UID = "" }, LacksResources, []corev1.ResourceName{"cpu"}},
		"no pod slot":                  {func(f fixture) { f.n2.Status.Allocatable["pods"] = resource.MustParse("0") }, LacksResources, []corev1.ResourceName{"pods"}},
		"cordon":                       {arrange: func(f fixture) { f.n2.Spec.Unschedulable = true }, want: Cordoned},
		"taint":                        {arrange: func(f fixture) { f.n2.Spec.Taints = []corev1.Taint{{Key: "team", Effect: "NoSchedule"}} }, want: Tainted},
		"a soft taint is no refusal":   {arrange: func(f fixture) { f.n2.Spec.Taints = []corev1.Taint{{Key: "team", Effect: "PreferNoSchedule"}} }},
		"node selector":                {arrange: func(f fixture) { f.web.With(ct.Selects("disk", "ssd")) }, want: NodeAffinity},
		"host port":                    {arrange: func(f fixture) { f.web.With(ct.HostPort(80)); f.App("other", "1", "n2").With(ct.HostPort(80)) }, want: HostPort},
		"its anti-affinity":            {arrange: func(f fixture) { f.web.With(ct.Apart(f.App("other", "1", "n2").Selector(), corev1.LabelHostname)) }, want: PodAntiAffinity},
		"another's anti-affinity":      {arrange: func(f fixture) { f.App("other", "1", "n2").With(ct.Apart(f.web.Selector(), corev1.LabelHostname)) }, want: OthersAntiAffinity},
		"its affinity":                 {arrange: func(f fixture) { f.web.With(ct.Near(f.App("other", "1", "n1").Selector(), corev1.LabelHostname)) }, want: PodAffinity},
		"spread": {arrange: func(f fixture) {
			f.web.With(ct.Spread(f.App("other", "1", "n2", "n2").Selector(), corev1.LabelHostname))
		}, want: TopologySpread},
		"volume in another zone": {arrange: func(f fixture) { f.Volume("data", corev1.LabelTopologyZone, "b"); f.web.With(ct.Mounts("data")) }, want: VolumeTopology},
		"attach limit": {arrange: func(f fixture) {
			oneDisk(f)
			f.Volume("data", corev1.LabelTopologyZone, "a")
			f.web.With(ct.Mounts("data"))
		}, want: LacksAttachments},
		"a rule outranks the attach limit": {arrange: func(f fixture) {
			oneDisk(f)
			f.Volume("data", corev1.LabelTopologyZone, "b")
			f.web.With(ct.Mounts("data"))
		}, want: VolumeTopology},
		"a rule outranks resources": {arrange: func(f fixture) { f.App("other", "4", "n2").With(ct.Apart(f.web.Selector(), corev1.LabelHostname)) }, want: OthersAntiAffinity},
		"unknown claim":             {arrange: func(f fixture) { f.web.With(ct.Mounts("data")) }, want: otherCause},
		"unknown volume": {want: otherCause, arrange: func(f fixture) {
			f.Volume("data", corev1.LabelTopologyZone, "a")
			f.web.With(ct.Mounts("data"))
			f.PersistentVolumes = nil
		}},
		"a single-pod volume is free once its pod is gone": {arrange: func(f fixture) {
			_, claim := f.Volume("data", corev1.LabelTopologyZone, "a")
			claim.Spec.AccessModes = []corev1.PersistentVolumeAccessMode{corev1.ReadWriteOncePod}
			f.web.With(ct.Mounts("data"))
		}},
		"a free device":             {arrange: func(f fixture) { f.Device("n1"); f.Device("n2"); f.ClaimDevice(f.web.Pods[0]) }},
		"a device that only n1 has": {arrange: func(f fixture) { f.Device("n1"); f.ClaimDevice(f.web.Pods[0]) }, want: LacksDevices},
		"a device in use": {want: LacksDevices, arrange: func(f fixture) {
			f.Device("n1")
			f.Device("n2")
			f.ClaimDevice(f.web.Pods[0])
			f.ClaimDevice(f.Pod("other", "1", "n2"))
		}},
		"a device that a rule has tainted": {want: LacksDevices, arrange: func(f fixture) {
			f.Device("n1")
			f.Device("n2")
			f.ClaimDevice(f.web.Pods[0])
			f.DeviceTaintRules = []*resourcev1.DeviceTaintRule{{Spec: resourcev1.DeviceTaintRuleSpec{
				DeviceSelector: &resourcev1.DeviceTaintSelector{Pool: new("n2")}, Taint: resourcev1.DeviceTaint{Key: "broken", Effect: "NoSchedule"},
			}}}
		}},
		"an unknown device claim": {arrange: func(f fixture) { f.Device("n2"); f.ClaimDevice(f.web.Pods[0]); f.ResourceClaims = nil }, want: otherCause},
	} {
		t.Run(name, func(t *testing.T) {
			b := &ct.Builder{}
			b.Node("n1")
			f := fixture{b, b.App("web", "1", "n1"), b.Node("n2")}
			tc.arrange(f)
			sim := simulate(t, b)

			trial := evict(sim, f.web.Pods[0])
			refusal := trial.Refusal(sim.Node("n2"))

			assert.Equal(t, tc.want == fits, trial.Fits(sim.Node("n2")))
			if tc.want == fits {
				require.Nil(t, refusal)
				return
			}
			require.NotNil(t, refusal)
			assert.Equal(t, tc.want, refusal.Cause, refusal.Detail)
			assert.Equal(t, tc.lacks, refusal.Lacks)
			require.Error(t, trial.Place(sim.Node("n2")))
		})
	}
}

func TestAPlacedPodTakesItsDeviceUntilReverted(t *testing.T) {
	b := &ct.Builder{}
	for _, name := range []string{"n1", "n2", "n3"} {
		b.Node(name)
		b.Device(name)
	}
	first, second := b.Pod("first", "1", "n1"), b.Pod("second", "1", "n2")
	b.ClaimDevice(first)
	b.ClaimDevice(second)
	s := simulate(t, b)

	s.Fork()
	require.NoError(t, evict(s, first).Place(s.Node("n3")))
	trial := evict(s, second)
	assert.False(t, trial.Fits(s.Node("n3")), "the first pod has that device now")
	assert.True(t, trial.Fits(s.Node("n1")), "and has left this one")
	s.Revert()

	trial = evict(s, second)
	assert.True(t, trial.Fits(s.Node("n3")))
	assert.False(t, trial.Fits(s.Node("n1")))
}

func TestAnExtendedResourceBackedByDevicesIsTakenOnce(t *testing.T) {
	b := &ct.Builder{}
	b.Node("n1")
	b.Device("n1")
	b.DeviceClasses[0].Spec.ExtendedResourceName = new("example.com/gpu")
	first, second := b.Pod("first", "1", ""), b.Pod("second", "1", "")
	for _, pod := range []*corev1.Pod{first, second} {
		pod.Spec.Containers[0].Resources.Requests["example.com/gpu"] = resource.MustParse("1")
	}
	s := simulate(t, b)

	require.NoError(t, s.Try(first).Place(s.Node("n1")))
	assert.False(t, s.Try(second).Fits(s.Node("n1")))
	s.Remove(first, s.Node("n1"))
	assert.True(t, s.Try(second).Fits(s.Node("n1")))
}

func TestAnOuterForkRevertsWhatAnInnerOneCommitted(t *testing.T) {
	b := &ct.Builder{}
	cordoned := b.Node("n1").DeepCopy()
	cordoned.Spec.Unschedulable = true
	pod := b.Pod("web", "1", "n1")
	s := simulate(t, b)
	node := s.Node("n1")

	s.Fork()
	s.Update(node, cordoned)
	s.Fork()
	s.Remove(pod, node)
	s.Commit()
	assert.Equal(t, Resources{}, node.Requested())
	s.Revert()

	assert.Equal(t, Resources{MilliCPU: 1000, Pods: 1}, node.Requested())
	assert.False(t, node.Object().Spec.Unschedulable)
}

// answers asks about every pod on every node.
func answers(s *Simulator, pods []*corev1.Pod, try func(*corev1.Pod) *Trial) (refusals []*Refusal) {
	for _, pod := range pods {
		trial := try(Replacement(pod, nil))
		for _, node := range s.Nodes() {
			refusals = append(refusals, trial.Refusal(node))
		}
	}
	return refusals
}

// shuffle moves each pod to the first other node that takes it.
func shuffle(t *testing.T, s *Simulator, pods []*corev1.Pod) {
	t.Helper()
	for _, pod := range pods {
		trial := evict(s, pod)
		for _, node := range s.Nodes() {
			if node.Name() != pod.Spec.NodeName && trial.Fits(node) {
				require.NoError(t, trial.Place(node))
				break
			}
		}
	}
}

func TestNarrowingAndRevertingChangeNoAnswer(t *testing.T) {
	causes := map[Cause]int{}
	for seed := range uint64(60) {
		b := ct.Random(seed)
		s := simulate(t, b)
		before := answers(s, b.Pods, s.preFilter)
		require.Equal(t, before, answers(s, b.Pods, s.Try), "seed %d", seed)

		s.Fork()
		shuffle(t, s, b.Pods)
		require.Equal(t, answers(s, b.Pods, s.preFilter), answers(s, b.Pods, s.Try), "seed %d, after moves", seed)
		s.Revert()
		require.Equal(t, before, answers(s, b.Pods, s.Try), "seed %d, after the revert", seed)

		for _, refusal := range before {
			if refusal != nil {
				causes[refusal.Cause]++
			}
		}
	}
	for _, cause := range []Cause{TopologySpread, PodAffinity, PodAntiAffinity, OthersAntiAffinity} {
		assert.Positive(t, causes[cause], "the clusters should exercise %s", cause)
	}
}

func TestPlaceAsksAgainIfAnythingChangedSinceFits(t *testing.T) {
	b := &ct.Builder{}
	b.Node("n1")
	pod, large := b.Pod("web", "1", ""), b.Pod("large", "4", "")
	for name, change := range map[string]func(*Simulator, *Node){
		"a pod came": func(s *Simulator, node *Node) { s.Add(large, node) },
		"a cordon": func(s *Simulator, node *Node) {
			cordoned := node.Object().DeepCopy()
			cordoned.Spec.Unschedulable = true
			s.Update(node, cordoned)
		},
	} {
		s := simulate(t, b)
		trial, node := s.Try(pod), s.Node("n1")
		require.True(t, trial.Fits(node))
		change(s, node)
		require.Error(t, trial.Again().Place(node), name)
	}
}
