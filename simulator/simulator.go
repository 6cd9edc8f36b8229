// Package simulator answers one question with kube-scheduler's own code: does
// this pod fit on that node?
//
// A [Simulator] is a private, changeable copy of a cluster. It calls no API.
// Changes made after [Simulator.Fork] are undone by [Simulator.Revert] at a
// cost that grows with the changes and not with the cluster.
package simulator

import (
	"context"
	"fmt"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	resourcev1 "k8s.io/api/resource/v1"
	storagev1 "k8s.io/api/storage/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// Objects are what the scheduler's filters read. The Simulator never changes them.
type Objects struct {
	Nodes []*corev1.Node
	// Pods take room on their nodes. Unbound and finished ones are left out.
	Pods       []*corev1.Pod
	Namespaces []*corev1.Namespace

	PersistentVolumes      []*corev1.PersistentVolume
	PersistentVolumeClaims []*corev1.PersistentVolumeClaim
	StorageClasses         []*storagev1.StorageClass
	CSINodes               []*storagev1.CSINode
	CSIDrivers             []*storagev1.CSIDriver
	CSIStorageCapacities   []*storagev1.CSIStorageCapacity
	VolumeAttachments      []*storagev1.VolumeAttachment

	ResourceClaims   []*resourcev1.ResourceClaim
	ResourceSlices   []*resourcev1.ResourceSlice
	DeviceClasses    []*resourcev1.DeviceClass
	DeviceTaintRules []*resourcev1.DeviceTaintRule
}

// Simulator runs the default scheduler profile on a cluster held in memory.
// It is not safe for concurrent use.
type Simulator struct {
	scheduler framework.Framework
	snapshot  *snapshot
	devices   *devices
	history   *history
	scale     Scale
}

// quiet is the context of every call into the scheduler. The calls never block,
// and what they would log is in their results.
var quiet = logr.NewContext(context.Background(), logr.Discard())

// New returns a Simulator that starts from the given objects.
func New(objects Objects) (*Simulator, error) {
	s := newSimulator(newSnapshot(objects.Nodes, objects.Namespaces), objects)
	s.load(objects.Pods)
	if err := s.start(objects); err != nil {
		return nil, err
	}
	return s, nil
}

func newSimulator(nodes *snapshot, objects Objects) *Simulator {
	s := &Simulator{snapshot: nodes, history: &history{}}
	s.devices = newDevices(objects, s.history)
	return s
}

func (s *Simulator) load(pods []*corev1.Pod) {
	for _, pod := range pods {
		if node := s.nodeOf(pod); node != nil {
			s.Add(pod, node)
		}
	}
}

// nodeOf returns the node on which a pod takes room, or nil.
func (s *Simulator) nodeOf(pod *corev1.Pod) *Node {
	if pod.Status.Phase == corev1.PodSucceeded || pod.Status.Phase == corev1.PodFailed {
		return nil
	}
	return s.Node(pod.Spec.NodeName)
}

func (s *Simulator) start(objects Objects) (err error) {
	if s.scheduler, err = newScheduler(objects, s.snapshot, s.devices); err != nil {
		return fmt.Errorf("starting the scheduler framework: %w", err)
	}
	return nil
}

// Nodes returns every node, in the order given to [New].
func (s *Simulator) Nodes() []*Node { return s.snapshot.nodes }

// Node returns the named node, or nil.
func (s *Simulator) Node(name string) *Node { return s.snapshot.byName[name] }

// Fork starts a set of changes that [Simulator.Revert] undoes or
// [Simulator.Commit] keeps. Forks nest.
func (s *Simulator) Fork() { s.history.fork() }

// Revert undoes every change since the matching Fork.
func (s *Simulator) Revert() { s.history.revert() }

// Commit keeps every change since the matching Fork.
func (s *Simulator) Commit() { s.history.commit() }

// Update gives a node a new object, to cordon or taint it for example. Its pods stay.
func (s *Simulator) Update(node *Node, object *corev1.Node) {
	previous := node.Object()
	s.snapshot.setObject(node, object)
	s.history.record(func() { s.snapshot.setObject(node, previous) })
}

// Add puts a pod on a node without asking the filters. To place a pod that must
// fit, use [Simulator.Try].
func (s *Simulator) Add(pod *corev1.Pod, node *Node) { s.add(s.residentOf(pod), node) }

func (s *Simulator) residentOf(pod *corev1.Pod) *resident {
	if pod.UID == "" {
		// The scheduler tells pods apart by UID, and a hand-written manifest has none.
		named := *pod
		named.UID = types.UID(pod.Namespace + "/" + pod.Name)
		pod = &named
	}
	return newResident(pod, s.scale.weigh(pod), s.snapshot.parser.affinityOf(pod))
}

func (s *Simulator) add(pod *resident, node *Node) {
	s.snapshot.add(pod, node)
	s.history.record(func() { s.snapshot.remove(pod, node) })
}

// Remove takes the pod of this name off a node, if it is there, and frees its devices.
func (s *Simulator) Remove(pod *corev1.Pod, node *Node) {
	if info := node.find(pod); info != nil {
		s.snapshot.remove(info, node)
		s.history.record(func() { s.snapshot.add(info, node) })
		s.devices.release(info.GetPod())
	}
}
