//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
	"github.com/ebb-autoscaler/ebb/internal/testing/tooltest"
)

// cAdvisor writes series with one sample a minute. Times are in minutes, counted back from now.
type cAdvisor struct {
	now time.Time
	// labels are added to each series, and begin with a comma.
	labels      string
	cpu, memory bytes.Buffer
}

const minutesADay = 24 * 60

// containerUse says what a container uses, in millicores and MiB, at a time and at an age since its start.
type containerUse func(ago, age int) (millicores, mebibytes int)

func steadyUse(millicores, mebibytes int) containerUse {
	return func(int, int) (int, int) { return millicores, mebibytes }
}

// series adds one container's life. Its counter is reset every restartEvery minutes, if that is above zero.
func (c *cAdvisor) series(namespace, pod, container string, from, to, restartEvery int, use containerUse) {
	labels, seconds := fmt.Sprintf("{namespace=%q,pod=%q,container=%q%s}", namespace, pod, container, c.labels), 0.0
	for ago, age := from, 0; ago >= to; ago, age = ago-1, age+1 {
		if age > 0 && age == restartEvery {
			age, seconds = 0, 0
		}
		millicores, mebibytes := use(ago, age)
		seconds += 60 * float64(millicores) / 1000
		at := c.now.Unix() - int64(ago)*60
		fmt.Fprintf(&c.cpu, "container_cpu_usage_seconds_total%s %.3f %d\n", labels, seconds, at)
		fmt.Fprintf(&c.memory, "container_memory_working_set_bytes%s %d %d\n", labels, mebibytes<<20, at)
	}
}

func (c *cAdvisor) text() []byte { return fmt.Appendf(nil, "%s%s# EOF\n", &c.cpu, &c.memory) }

// knownUsage returns nine days of series, and the cluster as it is at their end. Every container asks for 2 CPUs and 4Gi.
func knownUsage() (samples []byte, b *ct.Builder) {
	const days = minutesADay
	c, b := &cAdvisor{now: time.Now()}, &ct.Builder{}
	b.Node("n1")
	app := func(name string, nodes ...string) {
		b.App(name, "2", nodes...).With(ct.Sized("2/4Gi", ""))
	}

	// Two pods of earlier revisions, then today's. What lies outside the windows is larger than anything inside.
	app("web", "n1")
	web := func(ago, _ int) (int, int) {
		mebibytes := max(300, map[int]int{8*days + 120: 3000, 7 * days: 1000}[ago])
		switch hour := ago / 60 % 10; {
		case ago > 3*days:
			return 1500, mebibytes
		case hour == 0:
			return 900, mebibytes
		case hour <= 2:
			return 400, mebibytes
		}
		return 100, mebibytes
	}
	c.series("default", "web-7d9f8c6b5-x7k2p", "main", 9*days, 5*days, 0, web)
	c.series("default", "web-5c6b7d9f8-b4n9q", "main", 5*days, 1*days, 0, web)
	c.series("default", "web-0", "main", 1*days, 0, 0, web)
	// None of these is web's container.
	c.series("default", "web-0", "", 1*days, 0, 0, steadyUse(1900, 3500))
	c.series("other", "web-0", "main", 1*days, 0, 0, steadyUse(1900, 3500))
	c.series("default", "web-agent-x7k2p", "main", 1*days, 0, 0, steadyUse(1900, 3500))

	app("web-api", "n1", "n1")
	c.series("default", "web-api-0", "main", 9*days, 0, 0, steadyUse(50, 2000))
	c.series("default", "web-api-1", "main", 9*days, 0, 0, steadyUse(1200, 200))

	// It starts up for a quarter of its time, which would be its 80th percentile.
	startsUp := func(_, age int) (int, int) {
		if age < 5 {
			return 1800, 1500
		}
		return 1000, 500
	}
	app("resets", "n1")
	c.series("default", "resets-0", "main", 9*days, 0, 20, startsUp)
	app("replaced", "n1")
	c.series("default", "replaced-7d9f8c6b5-00000", "main", 9*days, 3*days, 0, startsUp)
	for from := 3 * days; from > 20; from -= 20 {
		c.series("default", fmt.Sprintf("replaced-7d9f8c6b5-%05d", from), "main", from, from-19, 0, startsUp)
	}
	c.series("default", "replaced-0", "main", 20, 0, 0, startsUp)

	app("thin", "n1")
	c.series("default", "thin-0", "main", 12*60+30, 0, 0, steadyUse(100, 100))
	app("stale", "n1")
	c.series("default", "stale-0", "main", 9*days, 5*60, 0, steadyUse(100, 100))
	app("partial", "n1", "n1")
	c.series("default", "partial-0", "main", 9*days, 0, 0, steadyUse(100, 100))
	app("unseen", "n1")
	return c.text(), b
}

// knownUsageWithDump skips a test that has no Prometheus to give the samples to.
func knownUsageWithDump(t *testing.T) (samples []byte, file string) {
	t.Helper()
	tooltest.Require(t, "prometheus")
	tooltest.Require(t, "promtool")
	samples, cluster := knownUsage()
	return samples, writeDump(t, cluster)
}

// sizesIn reads the output of `ebb sizes -o json` by its published shape alone.
func sizesIn(t *testing.T, output string) map[string]string {
	t.Helper()
	var report struct {
		Workloads []struct {
			Namespace, Kind, Name string
			Containers            []struct {
				Name                 string
				Current, Recommended struct{ CPU, Memory string }
			}
		}
	}
	require.NoError(t, json.Unmarshal([]byte(output), &report))
	sizes := map[string]string{}
	for _, w := range report.Workloads {
		for _, c := range w.Containers {
			sizes[fmt.Sprintf("%s %s/%s %s", w.Kind, w.Namespace, w.Name, c.Name)] =
				fmt.Sprintf("%s/%s -> %s/%s", c.Current.CPU, c.Current.Memory, c.Recommended.CPU, c.Recommended.Memory)
		}
	}
	return sizes
}

// withStartUp writes settings that name Prometheus and count the start-up too.
func withStartUp(t *testing.T, url string) string {
	t.Helper()
	file := filepath.Join(t.TempDir(), "settings.yaml")
	require.NoError(t, os.WriteFile(file, fmt.Appendf(nil, "sizing: {startupPeriod: 0s, prometheus: {url: %q}}", url), 0o600))
	return file
}

// metricsServer is a real server with Prometheus's API.
type metricsServer struct {
	program string
	start   func(context.Context, rig.Binaries, string, []byte, ...string) (*rig.Rig, string, error)
	// refusals matches its own metrics once it has refused a query.
	refusals string
}

var (
	prometheus      = metricsServer{"prometheus", rig.StartPrometheus, `prometheus_http_requests_total\{code="422"`}
	victoriaMetrics = metricsServer{"victoria-metrics", rig.StartVictoriaMetrics, `vm_http_request_errors_total\{path="/api/v1/query_range"\} [1-9]`}
)

func (s metricsServer) serve(t *testing.T, samples []byte, flags ...string) (_ *rig.Rig, url string) {
	t.Helper()
	tooltest.Require(t, s.program)
	r, url, err := s.start(t.Context(), binaries, t.TempDir(), samples, flags...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, r.Close()) })
	return r, url
}

func (s metricsServer) refusedAQuery(t *testing.T, url string) bool {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/metrics", nil)
	require.NoError(t, err)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return regexp.MustCompile(s.refusals).Match(metrics)
}

func TestSizesFromARealPrometheus(t *testing.T) {
	samples, file := knownUsageWithDump(t)

	for name, test := range map[string]struct {
		server metricsServer
		flags  []string
	}{
		"with its defaults":                 {prometheus, nil},
		"with a low sample limit":           {prometheus, []string{"--query.max-samples=4000"}},
		"VictoriaMetrics with its defaults": {victoriaMetrics, nil},
		// Its limit on samples counts whole blocks, which no shorter range avoids.
		"VictoriaMetrics with a low limit on points": {victoriaMetrics, []string{"-search.maxPointsPerTimeseries=500"}},
	} {
		t.Run(name, func(t *testing.T) {
			r, url := test.server.serve(t, samples, test.flags...)

			output, err := r.RunEbb(t.Context(), "sizes", "-f", file, "--prometheus", url, "-o", "json")

			require.NoError(t, err)
			assert.Equal(t, map[string]string{
				// 100m for 70% of the time, 400m for 20% and 900m for 10%. The peak is 7 days old.
				"Deployment default/web main": "2/4Gi -> 1035m/1100Mi",
				// One replica has the CPU and the other the memory.
				"Deployment default/web-api main":  "2/4Gi -> 1380m/2200Mi",
				"Deployment default/resets main":   "2/4Gi -> 1150m/1650Mi",
				"Deployment default/replaced main": "2/4Gi -> 1150m/1650Mi",
				// Half a day is 25% of 2 days, and 7% of 7.
				"Deployment default/thin main":    "2/4Gi -> 1500m/3810Mi",
				"Deployment default/stale main":   "2/4Gi -> 2/4Gi",
				"Deployment default/partial main": "2/4Gi -> 2/4Gi",
				"Deployment default/unseen main":  "2/4Gi -> 2/4Gi",
			}, sizesIn(t, output))

			output, err = r.RunEbb(t.Context(), "sizes", "-f", file, "--config", withStartUp(t, url), "-o", "json")
			require.NoError(t, err)
			assert.Equal(t, "2/4Gi -> 2070m/1650Mi", sizesIn(t, output)["Deployment default/resets main"])
			// VictoriaMetrics serves its own metrics from a cache.
			require.NoError(t, r.WaitFor(t.Context(), "a refusal to show under a low limit alone", func(context.Context) error {
				if refused := test.server.refusedAQuery(t, url); refused != (test.flags != nil) {
					return fmt.Errorf("refused is %t", refused)
				}
				return nil
			}))

			require.NoError(t, r.Processes()[0].Kill())
			output, err = r.RunEbb(t.Context(), "sizes", "-f", file, "--prometheus", url, "-o", "json")
			require.ErrorContains(t, err, "from Prometheus at "+url)
			assert.Empty(t, output)
		})
	}
}

// sharedUsage has a workload in each namespace. Its pod in this cluster uses 100Mi, but for 700Mi in its latest scrape.
func sharedUsage() []byte {
	const ours, theirs = "0f8fad5b-d9cb-469f-a165-70867728950e", "7c9e6679_7425_40de_944b_e07fc1f90ae7"
	c := &cAdvisor{now: time.Now()}
	scrape := func(namespace, pod, uid, labels string) {
		c.labels = fmt.Sprintf(`,id="/kubepods/burstable/pod%s/4f1c",%s`, uid, labels)
		c.series(namespace, pod, "main", 180, 0, 0, func(ago, _ int) (int, int) {
			switch {
			case uid == theirs:
				return 100, 3000
			case ago == 0:
				return 100, 700
			}
			return 100, 100
		})
	}
	for _, scraper := range []string{`replica="0",job="kubelet"`, `replica="1",job="kubelet"`, `replica="0",job="cadvisor"`} {
		scrape("scraped-thrice", "web-0", ours, `cluster="prod",`+scraper)
	}
	scrape("named", "web-0", ours, `cluster="prod"`)
	scrape("named", "web-7d9f8c6b5-x7k2p", theirs, `cluster="staging"`)
	scrape("unnamed", "web-0", ours, `site="north"`)
	scrape("unnamed", "web-0", theirs, `site="south"`)
	return c.text()
}

func TestSizesFromAServerThatClustersShare(t *testing.T) {
	t.Parallel()
	for _, server := range []metricsServer{prometheus, victoriaMetrics} {
		t.Run(server.program, func(t *testing.T) {
			r, url := server.serve(t, sharedUsage())
			sizes := func(namespace string, flags ...string) (string, error) {
				b := &ct.Builder{}
				b.Node("n1")
				app := b.App("web", "2", "n1").With(ct.Sized("2/200Mi", ""))
				app.Pods[0].Namespace, b.ReplicaSets[0].Namespace, b.Deployments[0].Namespace = namespace, namespace, namespace
				output, err := r.RunEbb(t.Context(), append([]string{"sizes", "-f", writeDump(t, b), "--prometheus", url, "-o", "json"}, flags...)...)
				if err != nil {
					return "", err
				}
				return sizesIn(t, output)["Deployment "+namespace+"/web main"], nil
			}

			alone, err := sizes("scraped-thrice")
			require.NoError(t, err)
			assert.Regexp(t, `/[78]\d\dMi$`, alone, "the latest peak, and a margin")

			for namespace, test := range map[string]struct{ refusal, labels string }{
				"named":   {`several clusters, with cluster="prod" and "staging"`, "cluster=prod"},
				"unnamed": {`several clusters, as two pods named "web-0" ran at once`, "site=north"},
			} {
				_, err := sizes(namespace)
				require.ErrorContains(t, err, test.refusal)
				picked, err := sizes(namespace, "--prometheus-cluster-labels", test.labels)
				require.NoError(t, err)
				assert.Equal(t, alone, picked)
			}
		})
	}
}
