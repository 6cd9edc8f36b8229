package clustertest

import (
	"container/heap"
	"fmt"
	"math/rand/v2"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// Family is a kind of cluster that [Large] builds.
type Family string

// The families.
const (
	// Uniform has one pool, and pods with nothing but requests.
	Uniform Family = "uniform"
	// Mixed has three machine types, one of them tainted and with GPUs. A third of
	// its workloads have a spread, an anti-affinity, a PDB or a hold.
	Mixed Family = "mixed"
	// Typical is a company's cluster, with scratch volumes, a mesh, soft rules, Jobs, stores and add-ons.
	// Its pods that would lose work, data or service, or that nothing protects, are [Pinned].
	Typical Family = "typical"
)

// GPU is the extended resource of a [Mixed] cluster.
const GPU corev1.ResourceName = "example.com/gpu"

// occupancy is the share of CPU or memory, whichever is larger, that a large cluster's pods request.
const occupancy = 0.6

// size is in millicores, MiB and GPUs.
type size struct{ cpu, memory, gpus int64 }

func (s size) plus(o size) size { return size{s.cpu + o.cpu, s.memory + o.memory, s.gpus + o.gpus} }

func (s size) list() corev1.ResourceList {
	list := corev1.ResourceList{
		corev1.ResourceCPU:    *resource.NewMilliQuantity(s.cpu, resource.DecimalSI),
		corev1.ResourceMemory: *resource.NewQuantity(s.memory<<20, resource.BinarySI),
	}
	if s.gpus > 0 {
		list[GPU] = *resource.NewQuantity(s.gpus, resource.DecimalSI)
	}
	return list
}

// Large returns a cluster as the default scheduler leaves one, with each pod on
// what was the emptiest node. It has some twenty pods to a node.
func Large(family Family, nodes int, seed uint64) *Builder {
	g := generator{Builder: &Builder{}, Rand: rand.New(rand.NewPCG(seed, 0))} //nolint:gosec // it has to repeat
	general := size{cpu: 16000, memory: 60 << 10}
	if family == Uniform {
		g.fill(g.addPool("general", nodes, general), func(App) {})
		return g.Builder
	}
	if family == Typical {
		g.addTypical(nodes)
		return g.Builder
	}
	few := nodes / 5
	g.fill(append(g.addPool("general", nodes-2*few, general), g.addPool("compute", few, size{cpu: 32000, memory: 60 << 10})...), g.addCommonRule)

	accelerated, taint := g.addPool("gpu", few, size{16000, 120 << 10, 4}), corev1.Taint{Key: string(GPU), Effect: corev1.TaintEffectNoSchedule}
	for _, m := range accelerated {
		m.node.Spec.Taints = []corev1.Taint{taint}
	}
	g.fill(accelerated, func(app App) {
		app.With(Selects(cluster.PoolLabel, "gpu")).With(func(spec *corev1.PodSpec) {
			spec.Tolerations = []corev1.Toleration{{Key: taint.Key, Operator: corev1.TolerationOpExists}}
		})
		g.addCommonRule(app)
	})
	return g.Builder
}

func (g generator) addPool(pool string, count int, capacity size) machines {
	added := make(machines, count)
	for i := range added {
		node := g.Node(fmt.Sprintf("%s-%05d", pool, i))
		node.Labels[cluster.PoolLabel], node.Labels[corev1.LabelTopologyZone] = pool, string("abc"[i%3])
		node.Status.Allocatable = capacity.list()
		node.Status.Allocatable[corev1.ResourcePods] = resource.MustParse("110")
		g.DaemonPod("100m", node.Name)
		added[i] = &machine{node: node, capacity: capacity, used: size{cpu: 100}}
	}
	return added
}

// fill adds workloads until the machines have their occupancy.
func (g generator) fill(pool machines, customize func(App)) {
	var capacity, requested size
	for _, m := range pool {
		capacity = capacity.plus(m.capacity)
	}
	for float64(requested.cpu) < occupancy*float64(capacity.cpu) && float64(requested.memory) < occupancy*float64(capacity.memory) {
		cpu := pick[int64](g, 50, 100, 100, 100, 200, 250, 250, 500, 500, 750, 1000, 2000)
		each := size{cpu: cpu, memory: cpu * pick[int64](g, 1, 2, 3, 4, 4, 6, 8)}
		if cpu >= 1000 && requested.gpus < capacity.gpus/2 {
			each.gpus = 1
		}
		nodes := pool.seat(pick(g, 1, 2, 2, 3, 3, 5, 10, 30), each)
		if len(nodes) == 0 {
			return
		}
		for range nodes {
			requested = requested.plus(each)
		}
		requests := each.list()
		customize(g.App(fmt.Sprint("app", len(g.Deployments)), "0", nodes...).With(func(spec *corev1.PodSpec) {
			spec.Containers[0].Resources.Requests = requests
		}))
	}
}

func (g generator) addCommonRule(app App) {
	switch draw := g.IntN(100); {
	case draw < 12:
		app.With(Spread(app.Selector(), corev1.LabelTopologyZone))
	case draw < 20 && len(app.Pods) <= 5:
		app.With(Apart(app.Selector(), corev1.LabelHostname))
	case draw < 32:
		g.PDB(app, *app.Deployment.Spec.Replicas-1)
	case draw < 33:
		app.Pods[0].Annotations["karpenter.sh/do-not-disrupt"], app.Pods[0].Labels[Pinned] = "true", "true"
	}
}

type machine struct {
	node           *corev1.Node
	capacity, used size
}

func (m *machine) load() float64 {
	return float64(m.used.cpu)/float64(m.capacity.cpu) + float64(m.used.memory)/float64(m.capacity.memory)
}

// machines are a heap with the emptiest in front.
type machines []*machine

// seat puts replicas on the emptiest machines that have room, one on each, and returns their names.
func (h *machines) seat(replicas int, each size) []string {
	var names []string
	var passed machines
	for len(names) < replicas && h.Len() > 0 {
		m, _ := heap.Pop(h).(*machine)
		if sum := m.used.plus(each); sum.cpu <= m.capacity.cpu && sum.memory <= m.capacity.memory && sum.gpus <= m.capacity.gpus {
			m.used, names = sum, append(names, m.node.Name)
		}
		passed = append(passed, m)
	}
	for _, m := range passed {
		heap.Push(h, m)
	}
	return names
}

func (h *machines) Len() int           { return len(*h) }
func (h *machines) Less(i, j int) bool { return (*h)[i].load() < (*h)[j].load() }
func (h *machines) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *machines) Push(m any)         { *h = append(*h, m.(*machine)) }

func (h *machines) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}
