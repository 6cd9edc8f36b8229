package console

import (
	"html"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

var codeElements = regexp.MustCompile(`<code[^>]*>(.*?)</code>`)

func TestAPluginsPagesOfferItsCommands(t *testing.T) {
	b := smallCluster()
	store(t, b, cluster.StateConfigMap, "state.json", state.State{Paused: &ebbv1.Pause{}})
	s := serve(t, Config{Dump: b.Cluster(), Plugin: text.NewPlugin([]string{"resume", "events"})})

	assert.Contains(t, s.get("node?name=spare").text(), "Run: kubectl ebb resume Copy")
	assert.Contains(t, s.get("events").text(), "`kubectl ebb events`")
}

func TestOnlyEbbWritesCommands(t *testing.T) {
	const free = "`echo free` x: kubectl get free #"
	b := smallCluster()
	pod := b.Pod("custom", "100m", "held")
	pod.OwnerReferences = []metav1.OwnerReference{{APIVersion: "example.com/v1", Kind: free, Name: free, Controller: new(true)}}
	pod.Spec.SchedulerName = free
	pod.Annotations = map[string]string{"ebb.dev/removal-disabled": free}
	store(t, b, cluster.StateConfigMap, "state.json", state.State{Paused: &ebbv1.Pause{Cause: free}})
	store(t, b, cluster.StatusConfigMap, "status.json", state.Status{
		Leader: "ebb-0", Updated: time.Now(), Problems: []string{free},
		Pools: []state.PoolFacts{{Name: "general", Nodes: []string{"held", "spare"}, CannotDelete: ebbv1.Obstacle{Cause: free, Fix: free}}},
	})
	s := serve(t, Config{Dump: b.Cluster(), DumpWarnings: []string{free}})

	var offered []string
	for _, page := range []string{"", "node?name=held", "node?name=spare", "settings"} {
		got := s.get(page)
		assert.Contains(t, got.text(), "get free", page)
		for _, code := range codeElements.FindAllStringSubmatch(got.body, -1) {
			offered = append(offered, html.UnescapeString(tags.ReplaceAllString(code[1], "")))
			assert.NotContains(t, code[1], "free", page)
		}
	}
	assert.Contains(t, offered, "kubectl -n default annotate pod debug --overwrite cluster-autoscaler.kubernetes.io/safe-to-evict=true")
}
