//go:build e2e

package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	"github.com/ebb-autoscaler/ebb/externalgrpc/protos"
)

func TestSwitchesStopADrainAndLetItStartAgain(t *testing.T) {
	t.Parallel()
	c := newCluster(t, rig.Pool{Name: "general", Size: 2, Min: 1})
	c.makeSpare(web)
	c.interceptEbb(evictionResource, func(*admissionv1.AdmissionRequest) admissionAnswer { return refuseForNow })
	// With next to no back-off, only a switch keeps Ebb from trying again.
	c.startVerboseEbb("nodeOptimization: {backOff: 1ms}")
	c.waitForStep(rig.Draining, spare)

	c.subtest("pause and resume", func(t *testing.T, c *testCluster) {
		c.operator().run("pause", "--reason=quarterly close")
		c.waitUntilUnmarked(spare)
		c.letEbbPlan()
		assert.Len(t, c.history.Subjects(rig.NodeDraining), 1)
		assert.Equal(t, &printedPause{Cause: "quarterly close"}, c.operator().status().Paused)
		assert.Contains(t, c.operator().waitForReason(spare, "Paused").Message, "quarterly close")

		c.operator().run("resume")
		c.waitForStep(rig.Draining, spare)
		assert.Nil(t, c.operator().status().Paused)
	})
	c.subtest("pool disable and enable", func(t *testing.T, c *testCluster) {
		c.operator().run("pool", "disable", "general")
		c.waitUntilUnmarked(spare)
		c.letEbbPlan()
		assert.Len(t, c.history.Subjects(rig.NodeDraining), 2)
		assert.False(t, c.operator().status().Pools[0].Enabled)
		c.waitForReason(spare, "PoolDisabled")

		c.operator().run("pool", "resume", "general")
		assert.False(t, c.operator().status().Pools[0].Enabled, "lifting a pause switches nothing on")
		c.operator().run("pool", "enable", "general")
		c.waitForStep(rig.Draining, spare)
		assert.True(t, c.operator().status().Pools[0].Enabled)
	})
	c.subtest("an unknown pool", func(t *testing.T, c *testCluster) {
		before := c.storedState()
		assert.Contains(t, c.operator().fail("pool", "disable", "batch"), `there is no pool "batch"; Ebb knows general`)
		assert.Equal(t, before, c.storedState())
	})
}

func TestCommandsTellOfANodesWayOut(t *testing.T) {
	t.Parallel()
	wayOut := []string{"Claimed", "Evicted", "Evicted", "Emptied", "HandedOver"}
	c := newCluster(t, rig.Pool{Name: "general", Size: 2, Min: 2})
	c.makeSpare(web)
	assert.False(t, c.operator().status().Running)
	follower, err := c.StartCommand("events", c.operator().args("events", "-w", "--output=json")...)
	require.NoError(t, err)
	c.startEbb("{nodeOptimization: {handOverTimeout: 2h}, autoscalerProfile: {scale-down-unneeded-time: 1h}}")
	c.waitForStep(rig.HandedOver, spare)
	handOver := c.operator().waitForEvent("HandedOver", spare)

	c.subtest("status", func(t *testing.T, c *testCluster) {
		assert.Equal(t, printedStatus{
			Running: true,
			Pools:   []printedPool{{Name: "general", Minimum: 2, OriginalMinimum: 2, Enabled: true}},
			Drains:  []printedDrain{{Node: spare, Step: rig.HandedOver}},
		}, c.operator().status())
		assert.Regexp(t, spare+` +general +HandedOver +\S`, c.operator().run("status"))
	})
	c.subtest("why says what is awaited and until when", func(t *testing.T, c *testCluster) {
		reasons := c.operator().why(spare).Reasons
		require.Len(t, reasons, 2)
		assert.Contains(t, reasons[0].Message, "the autoscaler's unneeded time (1h)")
		assert.WithinDuration(t, handOver.Time.Add(time.Hour), reasons[0].Until, time.Minute)
		assert.Contains(t, reasons[1].Message, "Ebb puts it back in service")
		assert.WithinDuration(t, handOver.Time.Add(2*time.Hour), reasons[1].Until, time.Minute)
	})
	c.subtest("Kubernetes Events are on the node and its pods", func(_ *testing.T, c *testCluster) {
		c.waitForKubernetesEvents("Node", spare, "Claimed", "Emptied", "HandedOver")
		c.waitForKubernetesEvents("Pod", "web-0", "Evicted")
		c.waitForKubernetesEvents("Pod", "web-1", "Evicted")
	})
	c.subtest("events -w follows the log", func(t *testing.T, c *testCluster) {
		c.waitForOutput(follower, `"kind":"HandedOver"`, 1)
		require.NoError(t, follower.Stop())
		assert.Equal(t, wayOut, kindsAbout(spare, streamedEvents(t, follower)))
	})
	c.subtest("events come newest first, also after a restart", func(t *testing.T, c *testCluster) {
		c.bounceEbb()
		c.waitFor("an event of the new process", func(context.Context) error {
			if newest := c.operator().events()[0]; newest.Kind != "Leading" {
				return fmt.Errorf("the newest is %+v", newest)
			}
			return nil
		})
		events := c.operator().events()
		slices.Reverse(events)
		assert.Equal(t, wayOut, kindsAbout(spare, events))
		assert.True(t, slices.IsSortedFunc(events, func(a, b printedEvent) int { return a.Time.Compare(b.Time) }), "%+v", events)
	})
	c.subtest("a node on its way out is leaving", func(t *testing.T, c *testCluster) {
		assert.Contains(t, c.operator().run("plan"), "Of 2 nodes, 1 is leaving. ")
		assert.Regexp(t, `(?s)Verdict:  leaving\n.*InProgress +node/`+spare+` +Moved 2 pods in `, c.operator().run("why", spare))
	})
	c.subtest("a node that has gone is one action, and has a story", func(t *testing.T, c *testCluster) {
		require.NoError(t, c.Client.CoreV1().Nodes().Delete(t.Context(), spare, metav1.DeleteOptions{}))
		c.operator().waitForEvent("Removed", spare)

		assert.Regexp(t, `^TIME .*\n\S+ +Removed +node/`+spare+` +Moved 2 pods in \w+ \(default/web-. and default/web-.\)\. Gone after \w+\. Saves [\d.]+ an hour\.\n$`,
			c.operator().run("events", "--node", spare, "--since=1h"))
		assert.Regexp(t, `Removed +node/`+spare+` +general +NodeOptimization +2 `, c.operator().run("events", "--actions", "--pool=general"))
		assert.Equal(t, "No events.\n", c.operator().run("events", "--pool=batch"))
		assert.Regexp(t, `(?s)Verdict:  gone: emptied by NodeOptimization, and removed at .*Claimed.*Evicted.*Emptied.*HandedOver.*Removed`, c.operator().run("why", spare))
		assert.Contains(t, c.operator().fail("why", "never-was"), `there is no node "never-was", and the event log has nothing on it`)
	})
}

func TestASnapshotGivesTheLiveAnswersAndKeepsSecrets(t *testing.T) {
	t.Parallel()
	const secret = "not-for-sharing"
	c := newCluster(t, rig.Pool{Name: "general", Size: 3, Min: 3}, rig.Pool{Name: "batch", Size: 2, Min: 1})
	c.makeSpare(web)
	vault := rig.App{Name: "vault", MilliCPU: 100, Annotations: map[string]string{"example.com/note": secret}, Edit: func(template *corev1.PodTemplateSpec) {
		container := &template.Spec.Containers[0]
		container.Command, container.Args = []string{secret}, []string{secret}
		container.Env = []corev1.EnvVar{{Name: "PASSWORD", Value: secret}}
	}}
	c.deploy(vault, "general-2")
	require.NoError(t, c.Protect(t.Context(), vault, 0))

	// compare returns the plan that both give.
	compare := func(t *testing.T, o operator, flags ...string) (plan string) {
		snapshot := o.run("snapshot")
		assert.Contains(t, snapshot, "vault-0")
		assert.NotContains(t, snapshot, secret)
		fromFile := "--filename=" + o.save(snapshot)
		agree := func(command string) string {
			args := append([]string{command, "--output=json"}, flags...)
			live := o.run(args...)
			assert.JSONEq(t, live, o.run(append(args, fromFile)...), command)
			return live
		}
		assert.Contains(t, agree("constraints"), "default/vault")
		return agree("plan")
	}
	c.subtest("without a sidecar", func(t *testing.T, c *testCluster) {
		plan := compare(t, c.operator(), c.operator().configFlag())
		assert.Contains(t, plan, "default/web-0")
		assert.Contains(t, plan, "DisruptionBudget")
	})
	c.subtest("with a sidecar's settings, minimums and switches", func(t *testing.T, c *testCluster) {
		c.startEbb("dryRun: true")
		c.operator().waitForEvent("DryRun", spare)
		c.operator().run("pool", "disable", "batch")
		plan := compare(t, c.operator())
		assert.Contains(t, plan, "lowersMinimumTo")
		assert.Contains(t, plan, "PoolDisabled")
	})
}

func TestStateOfANewerEbbIsLeftAlone(t *testing.T) {
	t.Parallel()
	const complaint = "format version 99"
	c := newCluster(t, rig.Pool{Name: "general", Size: 2, Min: 1})
	newer, err := c.Client.CoreV1().ConfigMaps(rig.Namespace).Create(t.Context(), &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "ebb-state"},
		Data:       map[string]string{"state.json": `{"version": 99, "pools": ["of another shape"]}`},
	}, metav1.CreateOptions{})
	require.NoError(t, err)
	c.startEbb()

	assert.Contains(t, c.operator().waitForEvent("Failed", "").Message, complaint)
	for _, command := range []string{"status", "plan", "pause", "resume"} {
		assert.Contains(t, c.operator().fail(command), complaint, command)
	}
	c.assertEbbTouchedNothing()

	autoscaler := c.manualAutoscaler()
	groups, err := autoscaler.NodeGroups(t.Context(), &protos.NodeGroupsRequest{})
	require.NoError(t, err)
	require.Len(t, groups.GetNodeGroups(), 1)
	assert.EqualValues(t, 1, groups.GetNodeGroups()[0].GetMinSize())
	// A scale-up is something that Ebb would store.
	autoscaler.addNode("general")
	c.operator().waitForEvent("ScaledUp", "")
	require.NoError(t, c.ebb.Stop())
	assert.Equal(t, newer.Data, c.storedState())
}

func (c *testCluster) storedState() map[string]string {
	c.t.Helper()
	configMap, err := c.Client.CoreV1().ConfigMaps(rig.Namespace).Get(c.t.Context(), "ebb-state", metav1.GetOptions{})
	require.NoError(c.t, err)
	return configMap.Data
}

// waitForKubernetesEvents waits until Ebb's Events on an object have exactly these reasons.
func (c *testCluster) waitForKubernetesEvents(kind, name string, reasons ...string) {
	c.t.Helper()
	selector := fields.Set{"source": "ebb", "involvedObject.kind": kind, "involvedObject.name": name}
	c.waitFor(fmt.Sprintf("the Events %q on %s %s", reasons, kind, name), func(ctx context.Context) error {
		events, err := c.Client.CoreV1().Events(metav1.NamespaceAll).List(ctx, metav1.ListOptions{FieldSelector: selector.String()})
		if err != nil {
			return err
		}
		var found []string
		for i := range events.Items {
			found = append(found, events.Items[i].Reason)
		}
		if !slices.Equal(found, reasons) {
			return fmt.Errorf("%q", found)
		}
		return nil
	})
}

func streamedEvents(t *testing.T, follower *rig.Process) (events []printedEvent) {
	t.Helper()
	output, err := follower.Log()
	require.NoError(t, err)
	for line := range strings.Lines(output) {
		var event printedEvent
		require.NoError(t, json.Unmarshal([]byte(line), &event), line)
		events = append(events, event)
	}
	return events
}

func kindsAbout(node string, events []printedEvent) (kinds []string) {
	for _, event := range events {
		if event.Node == node {
			kinds = append(kinds, event.Kind)
		}
	}
	return kinds
}
