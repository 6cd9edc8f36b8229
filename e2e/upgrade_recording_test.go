//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

const recordingHeader = "# Written by TestUpgradeFromARunningRelease. Do not edit.\n"

var ebbsConfigMap = regexp.MustCompile(`^ebb-(state|status|events|traces|usage-\d+)$`)

// recording is a cluster as a killed release left it. Ebb's records in it are opaque text.
type recording struct {
	Time time.Time `json:"time"`
	// UIDs are keyed by "kind/name".
	UIDs       map[string]types.UID `json:"uids"`
	Nodes      []recordedNode       `json:"nodes"`
	Pods       []recordedPod        `json:"pods"`
	ConfigMaps []corev1.ConfigMap   `json:"configMaps"`
	// Minimum is the back end's.
	Minimum int `json:"minimum"`
	// Printed is what the release's own commands made of the records.
	Printed printedRecords `json:"printed"`
}

type recordedNode struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              corev1.NodeSpec `json:"spec"`
}

type recordedPod struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              corev1.PodSpec `json:"spec"`
}

func (r *recording) spareNode() *corev1.Node {
	node := r.Nodes[slices.IndexFunc(r.Nodes, func(node recordedNode) bool { return node.Name == spare })]
	return &corev1.Node{ObjectMeta: node.ObjectMeta, Spec: node.Spec}
}

// record reads the cluster once the controllers have answered the release's last write.
func (c upgradeCluster) record() *recording {
	c.t.Helper()
	for _, app := range upgradeApps {
		c.waitFor("the replicas of "+app.Name, func(context.Context) error {
			owned := slices.DeleteFunc(c.podsOf(app.App), func(pod *corev1.Pod) bool { return metav1.GetControllerOf(pod) == nil })
			if len(owned) != app.replicas {
				return fmt.Errorf("there are %d", len(owned))
			}
			return nil
		})
	}
	c.waitUntilPodsRest()

	r := &recording{Time: time.Now().UTC(), UIDs: c.uids(), Minimum: c.groups(rig.Namespace)[0].MinSize, Printed: c.operator().records()}
	for _, name := range c.nodeNames() {
		node := c.node(name)
		r.Nodes = append(r.Nodes, recordedNode{writtenMeta(node), node.Spec})
	}
	for _, pod := range c.allPods() {
		r.Pods = append(r.Pods, recordedPod{writtenMeta(pod), writtenSpec(pod)})
	}
	for _, configMap := range c.configMaps() {
		configMap.ObjectMeta = writtenMeta(&configMap)
		r.ConfigMaps = append(r.ConfigMaps, configMap)
	}
	return r
}

// writtenMeta leaves out what the API server fills in.
func writtenMeta(object metav1.Object) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Name: object.GetName(), GenerateName: object.GetGenerateName(),
		Labels: object.GetLabels(), Annotations: object.GetAnnotations(), OwnerReferences: object.GetOwnerReferences(),
	}
}

// writtenSpec leaves out what admission fills in.
func writtenSpec(pod *corev1.Pod) corev1.PodSpec {
	spec := corev1.PodSpec{NodeName: pod.Spec.NodeName, SchedulingGates: pod.Spec.SchedulingGates}
	for _, container := range pod.Spec.Containers {
		spec.Containers = append(spec.Containers, corev1.Container{
			Name: container.Name, Image: container.Image, Resources: container.Resources, ResizePolicy: container.ResizePolicy,
		})
	}
	return spec
}

// uids has every object that a record may refer to.
func (c upgradeCluster) uids() map[string]types.UID {
	c.t.Helper()
	uids := map[string]types.UID{}
	for _, name := range c.nodeNames() {
		uids["Node/"+name] = c.node(name).UID
	}
	for _, pod := range c.allPods() {
		uids["Pod/"+pod.Name] = pod.UID
	}
	replicaSets, err := c.Client.AppsV1().ReplicaSets(corev1.NamespaceDefault).List(c.t.Context(), metav1.ListOptions{})
	require.NoError(c.t, err)
	for _, replicaSet := range replicaSets.Items {
		uids["ReplicaSet/"+replicaSet.Name] = replicaSet.UID
	}
	deployments, err := c.Client.AppsV1().Deployments(corev1.NamespaceDefault).List(c.t.Context(), metav1.ListOptions{})
	require.NoError(c.t, err)
	for _, deployment := range deployments.Items {
		uids["Deployment/"+deployment.Name] = deployment.UID
	}
	return uids
}

// encode returns the point's file, once it has checked that the kill met the point.
// It changes only the host in the name that an Ebb gives its process.
func (p upgradePoint) encode(t *testing.T, r *recording) []byte {
	t.Helper()
	text, err := yaml.Marshal(r)
	require.NoError(t, err)
	require.Equal(t, p.step, rig.StepOf(r.spareNode()))
	for _, sign := range p.signs {
		require.Contains(t, string(text), sign)
	}
	require.NotContains(t, string(text), os.TempDir())
	host, err := os.Hostname()
	require.NoError(t, err)
	process := regexp.MustCompile(`\b` + regexp.QuoteMeta(host) + `(_\w{6})\b`)
	return append([]byte(recordingHeader), process.ReplaceAll(text, []byte("ebb${1}"))...)
}

func decodeRecording(t *testing.T, text string) *recording {
	t.Helper()
	r := &recording{}
	require.NoError(t, yaml.UnmarshalStrict([]byte(text), r))
	return r
}
