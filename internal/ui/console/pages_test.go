package console

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/fake"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/settings"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/dump"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

// awayClient keeps ConfigMaps in memory, and sends its lists to a server that fails them.
// The end-to-end tests run the console against a real one.
type awayClient struct {
	*fake.Clientset
	lists rest.Interface
}

type awayCore struct {
	corev1client.CoreV1Interface
	lists rest.Interface
}

func (c awayClient) CoreV1() corev1client.CoreV1Interface {
	return awayCore{c.Clientset.CoreV1(), c.lists}
}
func (c awayCore) RESTClient() rest.Interface { return c.lists }

// serveLive takes the settings of --config, or nil.
func serveLive(t *testing.T, given *settings.Settings) (*session, state.Store) {
	t.Helper()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, "etcd is away", http.StatusInternalServerError)
	}))
	t.Cleanup(server.Close)
	failing, err := kubernetes.NewForConfig(&rest.Config{Host: server.URL})
	require.NoError(t, err)
	client := awayClient{fake.NewClientset(), failing.CoreV1().RESTClient()}
	status := state.Status{Leader: "ebb-0", Updated: time.Now(), Pools: []state.PoolFacts{{Name: "general"}}}
	stored := state.Store{Client: client, Namespace: "ebb"}
	require.NoError(t, stored.Publish(t.Context(), status))

	return serve(t, Config{Client: client, Settings: given}), stored
}

func parse(t *testing.T, file string) *settings.Settings {
	t.Helper()
	parsed, err := settings.Parse("file", []byte(file))
	require.NoError(t, err)
	return parsed
}

func store[T state.State | state.Status](t *testing.T, b *ct.Builder, name, key string, value T) {
	t.Helper()
	data, err := json.Marshal(value)
	require.NoError(t, err)
	b.ConfigMaps = append(b.ConfigMaps, &corev1.ConfigMap{ObjectMeta: ct.Meta("ebb", name), Data: map[string]string{key: string(data)}})
}

func TestEveryPageOfADump(t *testing.T) {
	b := smallCluster()
	b.Pods[2].Annotations["ebb.dev/removal-disabled"] = "<b>\u202eyes"
	for _, node := range b.Nodes {
		node.Labels[cluster.PoolLabel] = "general"
	}
	store(t, b, cluster.StateConfigMap, "state.json", state.State{Pools: map[string]state.Pool{
		"general": {Lowering: &state.Lowering{Configured: 3, Reported: 2, Floor: 2}},
	}})
	s := serve(t, Config{Dump: b.Cluster(), DumpWarnings: dump.Warnings(b.Cluster()), Settings: parse(t, "pools: [{name: general, minSize: 3, hourlyPrice: 0.25}]")})

	for page, words := range map[string][]string{
		"":                           {"Nodes 2 → 1", "Cost an hour 0.50 → 0.25", "Nodes held 1", "1 pod has no controller", "no PodDisruptionBudgets"},
		"nodes":                      {"1 node held of 2", "held general Held 50%", "spare general Remove 25%", `removal-disabled=<b>\u202eyes`},
		"nodes?search=debug&page=99": {"All 1 Held 1 Leaving 0 Remove 0", "1 to 1 of 1"},
		"nodes?verdict=needed":       {"Nothing matches"},
		"node?name=spare":            {"Step 1: 1 move", "Moves to held"},
		"node?name=gone":             {`There is no node "gone"`},
		"constraints":                {"NoReadinessProbe 1"},
		"sizes":                      {"default/web Deployment", "no samples"},
		"pools":                      {"lowered from 3 2", "This is a dump"},
		"settings":                   {"Node optimization", "This is a dump"},
		"savings":                    {"A dump holds no account of savings"},
		"events":                     {"A dump holds no event log"},
		"traces":                     {"A dump holds no traces"},
	} {
		got := s.get(page)
		for _, want := range words {
			assert.Contains(t, got.text(), want, page)
		}
		assert.NotContains(t, got.body, "<b>", page)
		assert.Contains(t, got.text(), "This may be off. What it was made from has 2 warnings", page)
	}

	refusal := s.post("pools", url.Values{"action": {"pool"}, "key": {"general"}, "value": {"false"}})
	assert.Equal(t, http.StatusForbidden, refusal.status)
	assert.Contains(t, refusal.text(), "This is a dump, so the console is read-only.")
}

func TestAPauseOrAClosedWindowPostponesThePlan(t *testing.T) {
	b := smallCluster()
	store(t, b, cluster.StateConfigMap, "state.json", state.State{Paused: &ebbv1.Pause{}})
	paused := serve(t, Config{Dump: b.Cluster()})
	assert.Contains(t, paused.get("").text(), "Nodes 2 → 1 1 can go once Ebb is resumed, with 1 pod move")
	assert.Contains(t, paused.get("nodes").text(), "Remove 0 Postponed 1 Needed 0 Skipped 0")

	closed, stored := serveLive(t, nil)
	later := time.Now().UTC().AddDate(0, 0, 3)
	file := fmt.Appendf(nil, `{"nodeOptimization": {"allowDuring": [{"days": [%q], "timeZone": "UTC"}]}}`, later.Format("Mon"))
	require.NoError(t, stored.Publish(t.Context(), state.Status{Leader: "ebb-0", Updated: time.Now(), Settings: file}))
	assert.Contains(t, closed.get("settings").text(), "Window closed. Drains are allowed only in set windows, and the next opens at "+later.Format(time.DateOnly))
}

func TestSwitchesWorkWhileTheClusterCannotBeRead(t *testing.T) {
	s, _ := serveLive(t, nil)
	assert.Contains(t, s.get("nodes").text(), "etcd is away")

	assert.Contains(t, s.post("pools", url.Values{"action": {"pool"}, "key": {"general"}, "value": {"false"}}).text(), "Pool general is disabled.")
	for want, form := range map[string]url.Values{
		`There is no pool "other"`:      {"action": {"pool"}, "key": {"other"}, "value": {"false"}},
		"needs a name":                  {"action": {"pool"}, "value": {"false"}},
		`"dryRun" cannot be overridden`: {"action": {"override"}, "key": {"dryRun"}, "value": {"false"}},
		"Nothing overrides":             {"action": {"clear"}, "key": {"evictor.enabled"}},
		"there is no action":            {},
		"too large":                     {"action": {"pause"}, "value": {strings.Repeat("x", maxFormBytes)}},
	} {
		got := s.post("settings", form)
		assert.Contains(t, got.text(), "Nothing was changed")
		assert.Contains(t, got.text(), want)
		assert.GreaterOrEqual(t, got.status, http.StatusBadRequest, want)
	}
	assert.Contains(t, s.get("events").text(), "1 to 1 of 1")
}

func TestASwitchSaysWhenItCannotTakeEffect(t *testing.T) {
	for file, want := range map[string]string{
		"dryRun: true":                            "This changes nothing while the settings file says dryRun: true",
		"evictor: {dryRun: true}":                 "This does not stop Node optimization",
		"evictor: {dryRun: true, enabled: false}": "This has no effect while the Evictor is off.",
		"sizing: {automaticallyOptimize: true}":   "Ebb's webhook is not known to work.",
	} {
		b := smallCluster()
		store(t, b, cluster.StatusConfigMap, "status.json", state.Status{Leader: "ebb-0", Updated: time.Now(), DryRun: parse(t, file).DryRun})
		assert.Contains(t, serve(t, Config{Dump: b.Cluster(), Settings: parse(t, file)}).get("settings").text(), want)
	}

	b := smallCluster()
	store(t, b, cluster.StatusConfigMap, "status.json", state.Status{Leader: "ebb-0", Updated: time.Now(), Steering: ebbv1.SteeringStatus{Works: true}})
	assert.NotContains(t, serve(t, Config{Dump: b.Cluster()}).get("settings").body, "caveat")
}
