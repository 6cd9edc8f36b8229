package usage

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func TestPodsThatAreGoneAreTiedToTheirWorkloads(t *testing.T) {
	long, longer := strings.Repeat("a", 52), strings.Repeat("b", 60)
	var b ct.Builder
	for _, name := range []string{"web", "web-api", long, longer} {
		b.App(name, "1", "n1")
	}
	for name, kind := range map[string]string{"web-2": "DaemonSet", "db": "StatefulSet", "report": "CronJob"} {
		b.Pod(name+"-live", "1", "n1").OwnerReferences = ct.OwnedBy("apps/v1", kind, name)
	}
	b.App("idle", "1").ReplicaSet.Name = "idle-blue"
	owners := ownersByNamespace(b.Cluster())["default"]

	for pod, want := range map[string]string{
		"web-0":                    "Deployment web",
		"web-7d9f8c6b5-x7k2p":      "Deployment web",
		"web-api-7d9f8c6b5-x7k2p":  "Deployment web-api",
		"web-2-x7k2p":              "DaemonSet web-2",
		"idle-blue-x7k2p":          "Deployment idle",
		"db-12":                    "StatefulSet db",
		"report-29000000-x7k2p":    "CronJob report",
		long + "-7d9f8x7k2p":       "Deployment " + long,
		longer[:58] + "x7k2p":      "Deployment " + longer,
		"web-agent-x7k2p":          " ",
		"web-shop-7d9f8c6b5-x7k2p": " ",
		"db-backup":                " ",
		"web":                      " ",
	} {
		workload, found := owners.of(pod)
		assert.Equal(t, want, workload.Kind+" "+workload.Name, pod)
		assert.Equal(t, want != " ", found, pod)
	}
}
