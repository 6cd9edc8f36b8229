//go:build nodes

package nodes_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/e2e/nodes"
	"github.com/ebb-autoscaler/ebb/e2e/nodes/guest/traffic"
	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

const drainsOn rig.Settings = "settings: {nodeOptimization: {enabled: true}}"

// gracefulServer takes longer to start than to stop, so evicting the last one fails requests.
func gracefulServer(name string) rig.App {
	return guestApp(name, 40, "serve", "--start-after=20s", "--linger=10s")
}

func testADrain(t *testing.T, c testCluster) {
	c.deployChart()
	solo, trio := gracefulServer("solo"), gracefulServer("trio")
	c.deploy(solo, nodes.SecondNode)
	c.deploy(trio, nodes.SecondNode, nodes.SecondNode, nodes.SecondNode)
	soloURL, trioURL := c.expose(solo), c.expose(trio)
	client := guestApp("client", 200, "call", soloURL, trioURL)
	require.NoError(t, c.RunBarePod(t.Context(), client, nodes.FirstNode))
	history, err := c.Watch(t.Context())
	require.NoError(t, err)
	earlier := c.evictionsByEbb()

	started, before := time.Now(), c.reportOf(client)
	c.deployChart(drainsOn)
	c.waitFor(nodes.SecondNode+" to go", func(context.Context) error {
		if len(history.Subjects(rig.NodeRemoved)) == 0 {
			return fmt.Errorf("what has happened is %v", history.Events())
		}
		return nil
	})
	took, after := time.Since(started), c.reportOf(client)

	for url, replicas := range map[string]int{soloURL: 1, trioURL: 3} {
		tally := after[url]
		requests := tally.Requests() - before[url].Requests()
		t.Logf("Replicas: %d. In %s, %d of %d requests failed, and the slowest took %s",
			replicas, took.Round(time.Second), len(tally.Failures), requests, tally.Slowest.Round(time.Millisecond))
		assert.Empty(t, tally.Failures[:min(len(tally.Failures), failureLogLines)])
		assert.Len(t, tally.Answers, 2*replicas, "each pod and each replacement should have answered")
		assert.InEpsilon(t, int(took/traffic.Interval), requests, 0.1)
	}
	assert.Equal(t, []string{nodes.SecondNode}, history.Subjects(rig.NodeRemoved))
	assert.Empty(t, history.Subjects(rig.PodUnschedulable))
	assert.Len(t, c.evictionsByEbb(), len(earlier)+4)
	c.assertChartNeverRestarted()

	// The client does notice the plain eviction that `kubectl drain` would have made.
	eviction := &policyv1.Eviction{ObjectMeta: metav1.ObjectMeta{Name: c.onlyPodOf(solo).Name}}
	require.NoError(t, c.Client.CoreV1().Pods(corev1.NamespaceDefault).EvictV1(t.Context(), eviction))
	c.waitFor("a plain eviction to fail requests", func(context.Context) error {
		if len(c.reportOf(client)[soloURL].Failures) == len(after[soloURL].Failures) {
			return errors.New("none has failed")
		}
		return nil
	})
}

// expose gives an app a Service, and returns its URL once the client's node routes that.
func (c testCluster) expose(app rig.App) string {
	c.t.Helper()
	service, err := c.Client.CoreV1().Services(corev1.NamespaceDefault).Create(c.t.Context(), &corev1.Service{
		ObjectMeta: metav1.ObjectMeta{Name: app.Name},
		Spec:       corev1.ServiceSpec{Selector: map[string]string{"app": app.Name}, Ports: []corev1.ServicePort{{Port: appPort}}},
	}, metav1.CreateOptions{})
	require.NoError(c.t, err)
	address := fmt.Sprint(service.Spec.ClusterIP, ":", appPort)
	c.waitFor("the Service "+app.Name, func(ctx context.Context) error { return c.Reach(ctx, address) })
	return "http://" + address
}

func (c testCluster) evictionsByEbb() rig.Requests {
	c.t.Helper()
	audit, err := c.Audit()
	require.NoError(c.t, err)
	return audit.By(rig.EbbUserName).Evictions()
}

func (c testCluster) reportOf(client rig.App) (report traffic.Report) {
	c.t.Helper()
	require.NoError(c.t, json.Unmarshal([]byte(c.get(c.onlyPodOf(client), "")), &report))
	return report
}
