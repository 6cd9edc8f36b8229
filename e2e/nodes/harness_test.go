//go:build nodes

package nodes_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/ebb-autoscaler/ebb/e2e/nodes"
	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

const (
	// patience replaces the rig's limit on a wait, which emulation on a busy machine outlasts.
	patience        = 10 * time.Minute
	failureLogLines = 40
	appPort         = 8080
	// maxSkew is by how many minor releases a kubelet may be older than the API server.
	maxSkew = 3
)

// testCluster is a cluster whose methods fail the test instead of returning errors.
type testCluster struct {
	*nodes.Cluster
	t *testing.T
}

// TestOnRealNodes shares one cluster, since a boot takes minutes. The drain comes last, because it costs a node.
func TestOnRealNodes(t *testing.T) {
	c := newCluster(t)
	c.deployChart()
	c.run("the chart's pods run, and the webhook is reached through its Service", testTheChart)
	c.run("a cut reaches the cgroup with no restart", testACut)
	c.run("an OOM kill raises the memory in place", testAnOOMKill)
	c.run("a loop of OOM kills ends", testALoopOfOOMKills)
	c.run("a drain fails no request", testADrain)
}

func newCluster(t *testing.T) testCluster {
	t.Helper()
	parts, err := nodes.Gather(t.Context(), os.Stderr)
	require.NoError(t, err)
	started := time.Now()
	running, err := nodes.Start(t.Context(), parts, t.TempDir())
	require.NoError(t, err)
	running.SetWaitLimit(patience)
	c := testCluster{running, t}
	t.Cleanup(func() {
		assert.NoError(t, c.Crashes())
		assert.NoError(t, c.CheckRights(context.WithoutCancel(t.Context())))
		assert.NoError(t, c.Close())
		if t.Failed() {
			for _, process := range c.Processes() {
				if slices.Contains(nodes.Pool.Nodes(), process.Name) {
					t.Log(process.LogTail(failureLogLines))
				}
			}
		}
	})
	server, err := c.Client.Discovery().ServerVersion()
	require.NoError(t, err)
	for _, name := range nodes.Pool.Nodes() {
		info := c.waitForNode(name).Status.NodeInfo
		t.Logf("%s is Ready after %s, with kubelet %s, %s and Linux %s",
			name, time.Since(started).Round(time.Second), info.KubeletVersion, info.ContainerRuntimeVersion, info.KernelVersion)
		require.LessOrEqual(t, minorOf(server.GitVersion), minorOf(info.KubeletVersion)+maxSkew, "the kubelet is too old for the API server")
	}
	return c
}

func minorOf(release string) uint { return version.MustParseGeneric(release).Minor() }

func (c testCluster) waitForNode(name string) (node *corev1.Node) {
	c.t.Helper()
	c.waitFor(name+" to be Ready", func(ctx context.Context) (err error) {
		node, err = c.Client.CoreV1().Nodes().Get(ctx, name, metav1.GetOptions{})
		if err == nil && !cluster.IsNodeReady(node) {
			return fmt.Errorf("its conditions are %v", node.Status.Conditions)
		}
		return err
	})
	return node
}

func (c testCluster) run(name string, test func(*testing.T, testCluster)) {
	c.t.Run(name, func(t *testing.T) {
		c := testCluster{c.Cluster, t}
		t.Cleanup(func() {
			if t.Failed() {
				c.explain()
			}
		})
		test(t, c)
	})
}

// explain logs the cluster's warnings, and the end of each Ebb's log.
func (c testCluster) explain() {
	ctx, core := context.WithoutCancel(c.t.Context()), c.Client.CoreV1()
	events, eventsErr := core.Events(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: "type=" + corev1.EventTypeWarning})
	pods, podsErr := core.Pods(rig.Namespace).List(ctx, chartPods)
	require.NoError(c.t, errors.Join(eventsErr, podsErr))
	for _, event := range events.Items {
		c.t.Logf("%s: %s: %s", event.InvolvedObject.Name, event.Reason, event.Message)
	}
	for _, pod := range pods.Items {
		log, err := core.Pods(pod.Namespace).GetLogs(pod.Name, &corev1.PodLogOptions{Container: "ebb", TailLines: new(int64(failureLogLines))}).DoRaw(ctx)
		require.NoError(c.t, err)
		c.t.Logf("--- end of %s's log ---\n%s", pod.Name, log)
	}
}

func (c testCluster) waitFor(what string, condition rig.Condition) {
	c.t.Helper()
	require.NoError(c.t, c.WaitFor(c.t.Context(), what, condition))
}

// guestApp runs the command guest with these arguments, and is Ready once that answers.
func guestApp(name string, milliCPU int64, args ...string) rig.App {
	return rig.App{Name: name, MilliCPU: milliCPU, Edit: func(pod *corev1.PodTemplateSpec) {
		container := &pod.Spec.Containers[0]
		container.Image, container.Args = nodes.GuestImage.Reference(), args
		container.ReadinessProbe = &corev1.Probe{
			ProbeHandler:  corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Port: intstr.FromInt32(appPort)}},
			PeriodSeconds: 5, TimeoutSeconds: 10,
		}
	}}
}

func (c testCluster) deploy(app rig.App, nodes ...string) {
	c.t.Helper()
	require.NoError(c.t, c.Deploy(c.t.Context(), app, nodes...))
}

// removeAfterwards keeps an app out of later subtests.
func (c testCluster) removeAfterwards(app rig.App) {
	c.t.Cleanup(func() {
		deployments := c.Client.AppsV1().Deployments(corev1.NamespaceDefault)
		assert.NoError(c.t, deployments.Delete(context.WithoutCancel(c.t.Context()), app.Name, metav1.DeleteOptions{}))
	})
}

func (c testCluster) onlyPodOf(app rig.App) *corev1.Pod {
	c.t.Helper()
	pods, err := c.Pods(c.t.Context(), app)
	require.NoError(c.t, err)
	require.Len(c.t, pods, 1)
	return pods[0]
}

// get asks a pod, through the API server.
func (c testCluster) get(pod *corev1.Pod, path string) string {
	c.t.Helper()
	body, err := c.tryGet(pod, path)
	require.NoError(c.t, err)
	return body
}

func (c testCluster) tryGet(pod *corev1.Pod, path string) (string, error) {
	body, err := c.Client.CoreV1().Pods(pod.Namespace).ProxyGet("http", pod.Name, fmt.Sprint(appPort), path, nil).DoRaw(c.t.Context())
	return strings.TrimSpace(string(body)), err
}
