//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

const (
	sizingOn rig.Settings = "sizing: {automaticallyOptimize: true}"
	noDrains rig.Settings = "nodeOptimization: {enabled: false}"
)

// sizingCluster has stand-ins for the metrics API and for the kubelets' part in a resize.
type sizingCluster struct {
	*testCluster
	metrics  *rig.Metrics
	kubelets *rig.Resizes
}

// newSizingCluster has the apps, once deployed, use a third of what they request.
func newSizingCluster(t *testing.T, pool rig.Pool, apps ...rig.App) sizingCluster {
	t.Helper()
	c := sizingCluster{testCluster: newCluster(t, pool)}
	var err error
	c.metrics, err = c.StartMetrics(t.Context())
	require.NoError(t, err)
	c.metrics.UseAThird(apps...)
	c.kubelets = c.StartResizes(t.Context())
	return c
}

func (c *testCluster) reserveAddress() string {
	c.t.Helper()
	address, err := c.ReserveAddress(c.t.Context())
	require.NoError(c.t, err)
	return address
}

// startSizing starts an Ebb with sizing on and a webhook, and with no Lease to wait for.
func (c sizingCluster) startSizing(pieces ...rig.Settings) {
	c.t.Helper()
	address := c.reserveAddress()
	c.ebb = c.startEbbWith(rig.EbbOptions{
		Settings: c.settings(append(pieces, rig.FastSizing, sizingOn)...),
		Flags:    append(rig.WebhookFlags(address, address), "--leader-elect=false"),
	})
}

func (c *testCluster) podsOf(app rig.App) []*corev1.Pod {
	c.t.Helper()
	pods, err := c.Pods(c.t.Context(), app)
	require.NoError(c.t, err)
	return pods
}

func (c sizingCluster) uidsOf(apps ...rig.App) []types.UID {
	c.t.Helper()
	var uids []types.UID
	for _, app := range apps {
		for _, pod := range c.podsOf(app) {
			uids = append(uids, pod.UID)
		}
	}
	return uids
}

// admit returns the dry run of the app's next pod, with a container of each name.
func (c *testCluster) admit(app rig.App, containers ...string) *corev1.Pod {
	c.t.Helper()
	owner := metav1.GetControllerOf(c.podsOf(app)[0])
	replicaSet, err := c.Client.AppsV1().ReplicaSets(corev1.NamespaceDefault).Get(c.t.Context(), owner.Name, metav1.GetOptions{})
	require.NoError(c.t, err)
	template := replicaSet.Spec.Template
	pod := &corev1.Pod{ObjectMeta: template.ObjectMeta}
	pod.GenerateName, pod.OwnerReferences = owner.Name+"-", []metav1.OwnerReference{*owner}
	for _, name := range containers {
		container := template.Spec.Containers[0]
		container.Name = name
		pod.Spec.Containers = append(pod.Spec.Containers, container)
	}
	pod, err = c.Client.CoreV1().Pods(corev1.NamespaceDefault).Create(c.t.Context(), pod, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
	require.NoError(c.t, err)
	return pod
}

func (c sizingCluster) waitUntilAdmittedUncut(app rig.App) {
	c.t.Helper()
	c.waitFor("new pods to keep their size", func(context.Context) error {
		if pod := c.admit(app, "main"); app.IsCut(pod) {
			return fmt.Errorf("they get %v", &pod.Spec.Containers[0].Resources)
		}
		return nil
	})
}

func (c *testCluster) waitForEachPod(app rig.App, what string, holds func(*corev1.Pod) bool) {
	c.t.Helper()
	require.NoError(c.t, c.WaitForEachPod(c.t.Context(), app, what, holds))
}

// waitForReadings gives Ebb that many samples, and the passes between them, to do what it should not.
func (c sizingCluster) waitForReadings(count int) {
	c.t.Helper()
	before := c.metrics.Readings()
	c.waitForCount("readings of the metrics API", count+1, func(context.Context) (int, error) { return c.metrics.Readings() - before, nil })
}

// waitForEvents waits until that many lines of `ebb events` have the words.
func (c *testCluster) waitForEvents(words string, count int) {
	c.t.Helper()
	c.waitForCount("events with "+words, count, func(ctx context.Context) (int, error) {
		output, err := c.RunEbb(ctx, "events", "--output=wide", "--kubeconfig="+c.Kubeconfig(rig.UserTest))
		return strings.Count(output, words), err
	})
}

func (c sizingCluster) waitForLog(words string, count int) {
	c.t.Helper()
	c.waitForCount("log lines with "+words, count, func(context.Context) (int, error) {
		output, err := c.ebb.Log()
		return strings.Count(output, words), err
	})
}

func (c *testCluster) waitForCount(what string, least int, count func(context.Context) (int, error)) {
	c.t.Helper()
	c.waitFor(fmt.Sprint(least, " ", what), func(ctx context.Context) error {
		found, err := count(ctx)
		if err == nil && found < least {
			return fmt.Errorf("there are %d", found)
		}
		return err
	})
}

func (c sizingCluster) waitForWebhookConfigurations(count int) {
	c.t.Helper()
	c.waitFor(fmt.Sprint(count, " webhook configurations"), func(ctx context.Context) error {
		list, err := c.Client.AdmissionregistrationV1().MutatingWebhookConfigurations().List(ctx, metav1.ListOptions{})
		if err == nil && len(list.Items) != count {
			return fmt.Errorf("there are %d", len(list.Items))
		}
		return err
	})
}
