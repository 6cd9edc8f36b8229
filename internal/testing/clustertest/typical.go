package clustertest

import (
	"container/heap"
	"fmt"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// addTypical fills the cluster as a mid-size company does: three pools, stores on tainted
// nodes, a few Jobs, the usual add-ons, and services of which a third are in a mesh.
func (g generator) addTypical(nodes int) {
	few := max(3, nodes/10)
	compute := g.addPool("compute", nodes/4, size{cpu: 8000, memory: 15 << 10})
	open := slices.Concat(g.addPool("general", nodes-few-len(compute), size{cpu: 8000, memory: 30 << 10}), compute)
	g.addStores(g.addPool("data", few, size{cpu: 8000, memory: 60 << 10}))
	for i := range max(2, nodes/10) {
		job := g.appOn(&compute, fmt.Sprint("report", i), 1, size{cpu: 1000, memory: 2 << 10})
		g.Job(pin(job.With(Selects(cluster.PoolLabel, "compute"))))
	}
	g.addAddOns(&open)
	heap.Init(&open)
	g.fill(open, g.addServiceRules)
}

// appOn adds an app on the emptiest machines. It asks for nothing if its size is zero.
func (g generator) appOn(pool *machines, name string, replicas int, each size) App {
	return g.App(name, "0", pool.seat(replicas, each)...).With(func(spec *corev1.PodSpec) {
		if spec.Containers[0].Resources.Requests = nil; each != (size{}) {
			spec.Containers[0].Resources.Requests = each.list()
		}
	})
}

func pin(app App) App {
	for _, pod := range app.Pods {
		pod.Labels[Pinned] = "true"
	}
	return app
}

func (g generator) addStores(pool machines) {
	taint := corev1.Taint{Key: "data", Effect: corev1.TaintEffectNoSchedule}
	for _, m := range pool {
		m.node.Spec.Taints = []corev1.Taint{taint}
	}
	store := func(name string, replicas int, each size) App {
		app := g.appOn(&pool, name, replicas, each).With(Selects(cluster.PoolLabel, "data")).With(func(spec *corev1.PodSpec) {
			spec.Tolerations = []corev1.Toleration{{Key: taint.Key, Operator: corev1.TolerationOpExists}}
		})
		return app.With(PrefersApart(app.Selector(), corev1.LabelHostname))
	}
	for i := range len(pool) / 2 {
		postgres := pin(store(fmt.Sprint("postgres", i), 1, size{cpu: 2000, memory: 16 << 10}))
		g.PDB(postgres, 0)
		g.StatefulSet(postgres)
		g.StatefulSet(store(fmt.Sprint("redis", i), 3, size{cpu: 500, memory: 6 << 10}).With(EmptyDir("tmp", "/tmp")))
		store(fmt.Sprint("memcached", i), 2, size{cpu: 500, memory: 8 << 10})
	}
}

func (g generator) addAddOns(pool *machines) {
	dns := g.appOn(pool, "coredns", 2, size{cpu: 100, memory: 70}).In("kube-system")
	g.PDB(dns.With(PrefersApart(dns.Selector(), corev1.LabelHostname)), 1)
	pin(g.appOn(pool, "metrics-server", 1, size{cpu: 100, memory: 200}).In("kube-system").With(EmptyDir("tmp", "/tmp")))
	g.StatefulSet(pin(g.appOn(pool, "prometheus", 1, size{}).With(EmptyDir("db", "/prometheus"))))
	pin(g.appOn(pool, "grafana", 1, size{}).With(EmptyDir("storage", "/var/lib/grafana")))
	pin(g.appOn(pool, "external-dns", 1, size{})).Deployment.Spec.Strategy.Type = appsv1.RecreateDeploymentStrategyType
	for _, name := range []string{"cert-manager", "cainjector", "argocd-server", "argocd-repo-server", "kube-state-metrics"} {
		// A pod with no requests leaves its machine the emptiest, so these are spread by hand.
		g.App(name, "0", pick(g, *pool...).node.Name).With(EmptyDir("tmp", "/tmp"))
	}
}

func (g generator) addServiceRules(app App) {
	if g.IntN(10) < 4 {
		app.With(EmptyDir("tmp", "/tmp"))
	}
	if g.IntN(3) == 0 {
		for _, pod := range app.Pods {
			MeshProxy(&pod.Spec)
		}
	}
	if len(app.Pods) == 1 {
		return
	}
	if g.IntN(2) == 0 {
		g.PDB(app, *app.Deployment.Spec.Replicas-1)
	}
	if g.IntN(4) == 0 && len(app.Pods) <= len(g.Nodes)/3 {
		app.With(PrefersApart(app.Selector(), corev1.LabelHostname))
	}
	if g.IntN(10) < 3 {
		app.With(PrefersSpread(app.Selector(), corev1.LabelTopologyZone))
	}
}

// MeshProxy adds Istio's proxy to a pod, with one of its volumes.
func MeshProxy(spec *corev1.PodSpec) {
	spec.Volumes = append(spec.Volumes, corev1.Volume{Name: "istio-data", VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}})
	spec.Containers = append(spec.Containers, corev1.Container{
		Name: "istio-proxy", Image: "example.com/proxy:1", Resources: corev1.ResourceRequirements{Requests: CPU("10m")},
		VolumeMounts: []corev1.VolumeMount{{Name: "istio-data", MountPath: "/var/lib/istio/data"}},
	})
}
