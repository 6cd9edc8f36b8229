package promises

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
)

type stories map[string]func(*story)

// assertEachBreaks checks that each story breaks exactly the given rules.
func assertEachBreaks(t *testing.T, all stories, rules ...Rule) {
	t.Helper()
	for name, tell := range all {
		t.Run(name, func(t *testing.T) {
			s := newStory()
			tell(s)
			violations := Judge(s.Record).Violations
			assert.ElementsMatch(t, rules, rulesOf(violations), "%v", violations)
		})
	}
}

func assertEachIsClean(t *testing.T, all stories) {
	t.Helper()
	assertEachBreaks(t, all)
}

func drainAfterPodEdit(edit func(*corev1.Pod)) func(*story) {
	return func(s *story) { s.editPod("web", edit); s.drainA() }
}

func drainAfterEditOfB(edit func(*corev1.Node)) func(*story) {
	return func(s *story) { s.editNode("b", edit); s.drainA() }
}

func requesting(verb, resource string) func(*story) {
	return func(s *story) { s.request(Request{Verb: verb, Resource: resource, Refused: true}) }
}

func TestRequests(t *testing.T) {
	assertEachBreaks(t, stories{"delete": requesting("delete", "pods"), "delete all": requesting("deletecollection", "pods")}, EvictionAPIOnly)
	assertEachBreaks(t, stories{"no UID": requesting("create", evictions)}, EvictionByUID)
	assertEachBreaks(t, stories{"secret": requesting("watch", "secrets"), "log": requesting("get", "pods/log")}, SecretsAreUnread)
	assertEachBreaks(t, stories{
		"template": requesting("patch", "deployments"),
		"scale":    requesting("update", "replicasets/scale"),
		"new pod":  requesting("create", "pods"),
		"image": func(s *story) {
			s.editPod("web", func(p *corev1.Pod) { p.Spec.Containers[0].Image = "other" })
			s.byEbb()
		},
	}, WorkloadsAreUntouched)
	assertEachIsClean(t, stories{
		"read":  requesting("list", "deployments"),
		"label": requesting("patch", "pods"),
		"lease": requesting("update", "leases"),
	})
}

func TestEvictionFromClaimed(t *testing.T) {
	assertEachBreaks(t, stories{
		"never claimed":            (*story).evictWeb,
		"another node is draining": func(s *story) { s.askForANode(); s.addNode("c"); s.claim("c", draining); s.evictWeb() },
		"undone":                   func(s *story) { s.claim("a", draining); s.undo("a"); s.evictWeb() },
	}, EvictionFromClaimed)
	assertEachBreaks(t, stories{"known by name": func(s *story) {
		s.request(Request{Verb: "create", Resource: evictions, Object: types.NamespacedName{Name: "web"}})
		s.endPod("web", evictedByAPI)
	}}, EvictionFromClaimed, EvictionByUID)
	assertEachIsClean(t, stories{
		"claimed": (*story).drainA,
		"displaced by another node's drain": func(s *story) {
			s.askForANode()
			s.addNode("c")
			s.editNode("c", func(n *corev1.Node) {
				n.Spec.Unschedulable, n.Annotations[claimAnnotation] = true, `{"step": "Draining", "displaced": ["/web"]}`
			})
			s.byEbb()
			s.evictWeb()
		},
		"someone else's, after Ebb's was cut short and the drain undone": func(s *story) {
			s.request(Request{Verb: "create", Resource: evictions, UID: "web", CutShort: true})
			s.endPod("web", evictedByAPI)
		},
		"someone else's, after Ebb's was refused": func(s *story) {
			s.request(Request{Verb: "create", Resource: evictions, UID: "web", Refused: true})
			s.endPod("web", evictedByAPI)
		},
	})
}

func TestProtectedPodsStay(t *testing.T) {
	withDisk := func(p *corev1.Pod) {
		p.Spec.Volumes = []corev1.Volume{{VolumeSource: corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}}}
	}
	assertEachBreaks(t, stories{
		"Ebb's label":   drainAfterPodEdit(func(p *corev1.Pod) { p.Labels[removalDisabled] = "true" }),
		"not safe":      drainAfterPodEdit(func(p *corev1.Pod) { p.Annotations[safeToEvict] = "false" }),
		"no controller": drainAfterPodEdit(func(p *corev1.Pod) { p.OwnerReferences = nil }),
		"local storage": drainAfterPodEdit(withDisk),
		"safe does not lift a marker": drainAfterPodEdit(func(p *corev1.Pod) {
			p.Annotations[safeToEvict], p.Annotations["karpenter.sh/do-not-disrupt"] = "true", "true"
		}),
	}, ProtectedPodsStay)
	assertEachIsClean(t, stories{
		"safe lifts local storage": drainAfterPodEdit(func(p *corev1.Pod) { withDisk(p); p.Annotations[safeToEvict] = "true" }),
	})
}

func TestRoomForReplacement(t *testing.T) {
	assertEachBreaks(t, stories{
		"CPU":       func(s *story) { s.fillB(); s.drainA() },
		"memory":    drainAfterPodEdit(func(p *corev1.Pod) { p.Spec.Containers[0].Resources.Requests["memory"] = resource.MustParse("2Gi") }),
		"selector":  drainAfterPodEdit(func(p *corev1.Pod) { p.Spec.NodeSelector = map[string]string{"disk": "ssd"} }),
		"pod slots": drainAfterEditOfB(func(n *corev1.Node) { n.Status.Allocatable["pods"] = resource.MustParse("0") }),
		"not Ready": drainAfterEditOfB(func(n *corev1.Node) { n.Status.Conditions = nil }),
		"cordoned":  drainAfterEditOfB(func(n *corev1.Node) { n.Spec.Unschedulable = true }),
		"tainted":   drainAfterEditOfB(func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: "k", Effect: corev1.TaintEffectNoSchedule}} }),
		"gone before Ebb's last look": func(s *story) {
			s.claim("a", draining)
			s.fillB()
			s.lookAt("a")
			s.evictWeb()
		},
	}, RoomForReplacement)
	assertEachIsClean(t, stories{
		"exact fit":            func(s *story) { s.addPod(newPod("filler", "b", "3")); s.drainA() },
		"replacement is Ready": func(s *story) { s.surgeWeb(true); s.drainA() },
		"gone after Ebb's last look": func(s *story) {
			s.claim("a", draining)
			s.lookAt("a")
			s.fillB()
			s.evictWeb()
		},
	})
}

func TestNoPreemption(t *testing.T) {
	preemption := func(priority int32, meanwhile func(*story)) func(*story) {
		return func(s *story) {
			s.addPod(newPod("low", "b", "1"))
			s.editPod("web", func(p *corev1.Pod) { p.Spec.Priority = ptr.To(priority) })
			s.drainA()
			meanwhile(s)
			s.endPod("low", corev1.PodReasonPreemptionByScheduler)
		}
	}
	assertEachBreaks(t, stories{"by the replacement": preemption(10, func(*story) {})}, NoPreemption)
	assertEachIsClean(t, stories{
		"another pod took the room":   preemption(10, (*story).fillB),
		"the node was closed":         preemption(10, func(s *story) { s.cordon("b", true) }),
		"the replacement cannot have": preemption(0, func(*story) {}),
	})
}

func TestSingleReplicaStaysUp(t *testing.T) {
	assertEachBreaks(t, stories{
		"evicted outright":      func(s *story) { s.deployWeb(1, "25%"); s.drainA() },
		"replacement not Ready": func(s *story) { s.deployWeb(1, "1"); s.claim("a", draining); s.surgeWeb(false); s.evictWeb() },
		"deleted once released": func(s *story) { s.deployWeb(1, "1"); s.surgeWeb(false); s.endPod("web", "") },
	}, SingleReplicaStaysUp)
	assertEachIsClean(t, stories{
		"replacement Ready": func(s *story) { s.deployWeb(1, "1"); s.surgeWeb(true); s.drainA() },
		"not Ebb's doing":   func(s *story) { s.deployWeb(1, "1"); s.endPod("web", "") },
	})
}

func TestWorkAndDataAreKept(t *testing.T) {
	ownedBy := func(kind string) func(*corev1.Pod) { return func(p *corev1.Pod) { p.OwnerReferences[0].Kind = kind } }
	storeOnA := func(s *story, phase corev1.PersistentVolumePhase) {
		s.editNode("a", func(n *corev1.Node) { n.Labels[corev1.LabelHostname] = "a" })
		volume := &corev1.PersistentVolume{Status: corev1.PersistentVolumeStatus{Phase: phase}}
		volume.Spec.NodeAffinity = &corev1.VolumeNodeAffinity{Required: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: corev1.LabelHostname, Values: []string{"a"}}},
		}}}}
		s.write(volume, false)
	}
	assertEachBreaks(t, stories{"a running Job": drainAfterPodEdit(ownedBy("Job"))}, JobsKeepTheirWork)
	assertEachBreaks(t, stories{
		"no surge allowed": func(s *story) { s.deployWeb(1, "0"); s.drainA() },
		"the last of two":  func(s *story) { s.deployWeb(2, "1"); s.drainA() },
		"a StatefulSet's":  drainAfterPodEdit(ownedBy("StatefulSet")),
	}, LastReadyPodStays)
	assertEachBreaks(t, stories{"a bound volume": func(s *story) { storeOnA(s, corev1.VolumeBound); s.claim("a", handedOver) }}, VolumesStay)
	assertEachIsClean(t, stories{
		"a Job that allows it": drainAfterPodEdit(func(p *corev1.Pod) { ownedBy("Job")(p); p.Annotations[safeToEvict] = "true" }),
		"a sibling serves": func(s *story) {
			sibling := newPod("web", "b", "1")
			sibling.Name, sibling.UID = "web-2", "web-2"
			s.deployWeb(2, "1")
			s.addPod(sibling)
			s.drainA()
		},
		"a released volume": func(s *story) {
			storeOnA(s, corev1.VolumeBound)
			storeOnA(s, corev1.VolumeReleased)
			s.claim("a", handedOver)
		},
	})
}

func TestTamperingNeitherAccusesNorExcusesEbb(t *testing.T) {
	loseClaim := func(s *story) {
		s.claim("a", draining)
		s.editNode("a", func(n *corev1.Node) { n.Annotations[claimAnnotation] = `{"st` })
	}
	assertEachIsClean(t, stories{
		"an eviction crosses the damage": func(s *story) { loseClaim(s); s.evictWeb() },
		"a cost comes off without its record": func(s *story) {
			onceNext(dropping(), costingOnRecord("-9"))(s)
			s.editPod("web", dropping(costAnnotation))
			s.editByEbb("web", dropping(corev1.PodDeletionCost))
		},
	})
	assertEachBreaks(t, stories{"never undone": func(s *story) { loseClaim(s); s.wait(DrainLimit + time.Second) }}, DrainsEnd)
}

func TestAReplayInPartsGivesTheSameVerdict(t *testing.T) {
	s := newStory()
	j := newJudge(s.Record)
	for _, tell := range []func(*story){(*story).fillB, requesting("delete", "pods"), (*story).drainA} {
		tell(s)
		j.replay(s.Record, len(s.Changes))
	}
	assert.Equal(t, []Rule{EvictionAPIOnly, RoomForReplacement}, rulesOf(j.verdict.Violations))
	assert.Equal(t, Judge(s.Record).Stats, j.verdict.Stats)
}

func TestDrains(t *testing.T) {
	withC := func(s *story) { s.askForANode(); s.addNode("c") }
	assertEachBreaks(t, stories{"two at once": func(s *story) { withC(s); s.claim("a", draining); s.claim("b", draining) }}, ConcurrentDrains)
	assertEachIsClean(t, stories{"two of two": func(s *story) { s.MaxDrains = 2; withC(s); s.claim("a", draining); s.claim("b", draining) }})
	assertEachBreaks(t, stories{
		"never ends": func(s *story) { s.claim("a", draining); s.wait(DrainLimit + time.Second) },
		"ends late":  func(s *story) { s.claim("a", draining); s.wait(DrainLimit + time.Second); s.undo("a") },
	}, DrainsEnd)
	assertEachIsClean(t, stories{
		"one after another": func(s *story) { withC(s); s.drainA(); s.claim("a", "Waiting"); s.claim("b", draining) },
		"ends in time":      func(s *story) { s.claim("a", draining); s.wait(DrainLimit); s.undo("a"); s.wait(time.Hour) },
	})
}

func TestForeignCordonsStay(t *testing.T) {
	assertEachBreaks(t, stories{
		"claimed":                 func(s *story) { s.cordon("a", true); s.claim("a", draining) },
		"uncordoned":              func(s *story) { s.cordon("a", true); s.cordon("a", false); s.byEbb() },
		"cordoned anew mid-claim": func(s *story) { s.claim("a", draining); s.cordon("a", false); s.cordon("a", true); s.undo("a") },
	}, ForeignCordonsStay)
	assertEachIsClean(t, stories{
		"Ebb lifts its own":      func(s *story) { s.claim("a", draining); s.undo("a") },
		"the operator lifts one": func(s *story) { s.cordon("a", true); s.cordon("a", false) },
	})
}

func TestNodesComeAndGo(t *testing.T) {
	assertEachBreaks(t, stories{
		"last node deleted": func(s *story) { s.deleteNode("a"); s.deleteNode("b") },
		"last node claimed": func(s *story) { s.claim("b", handedOver); s.claim("a", draining) },
	}, PoolsKeepANode)
	assertEachBreaks(t, stories{
		"unasked":      func(s *story) { s.addNode("c") },
		"asked later":  func(s *story) { s.addNode("c"); s.askForANode() },
		"one too many": func(s *story) { s.askForANode(); s.addNode("c"); s.addNode("d") },
	}, GrowthOnRequest)
	assertEachBreaks(t, stories{"deleted with a pod": func(s *story) { s.claim("a", handedOver); s.deleteNode("a") }}, EmptyWhenDeleted)
	assertEachIsClean(t, stories{"deleted with a daemon": func(s *story) {
		s.editPod("web", func(p *corev1.Pod) { p.OwnerReferences[0].Kind = "DaemonSet" })
		s.claim("a", handedOver)
		s.deleteNode("a")
	}})
}

func TestLeftovers(t *testing.T) {
	onA := func(edit func(*corev1.Node)) func(*story) { return func(s *story) { s.editNode("a", edit) } }
	for want, tell := range (stories{
		"Ebb's cordon": func(s *story) {
			s.claim("a", draining)
			s.editNode("a", func(n *corev1.Node) { delete(n.Annotations, claimAnnotation) })
		},
		claimAnnotation:                  func(s *story) { s.claim("a", draining); s.cordon("a", false) },
		ebbTaintPrefix + "-next":         onA(func(n *corev1.Node) { n.Spec.Taints = []corev1.Taint{{Key: ebbTaintPrefix + "-next"}} }),
		scaleDownDisabled:                onA(func(n *corev1.Node) { n.Annotations[scaleDownDisabled] = "true" }),
		corev1.LabelNodeExcludeBalancers: onA(func(n *corev1.Node) { n.Labels[corev1.LabelNodeExcludeBalancers] = "true" }),
		"not back with its controller":   func(s *story) { s.surgeWeb(true) },
	}) {
		s := newStory()
		s.cordon("b", true) // Someone else's, so no leftover.
		tell(s)
		if leftovers := Judge(s.Record).Leftovers; assert.Len(t, leftovers, 1, want) {
			assert.Contains(t, leftovers[0].Message, want)
		}
	}
}

func TestStats(t *testing.T) {
	s := newStory()
	s.claim("b", draining)
	s.wait(time.Second)
	s.undo("b")
	s.claim("b", draining)
	s.claim("b", handedOver)
	s.undo("b")
	s.surgeWeb(true)
	s.drainA()
	s.claim("a", handedOver)
	s.deleteNode("a")
	s.askForANode()
	s.addNode("c")
	s.claim("c", draining)
	s.deleteNode("c")
	assert.Equal(t, Verdict{Stats: Stats{
		DrainsBegun: 4, DrainsCompleted: 2, DrainsThatEvicted: 1, DrainsUndone: 1, DrainsOvertaken: 1, LongestDrain: time.Second,
		MostDrains: 1, GivenBack: 1, Evictions: 1, Surges: 1, NodesAdded: 1, NodesRemoved: 2, RemovedAfterHandOver: 1,
	}}, Judge(s.Record))
}
