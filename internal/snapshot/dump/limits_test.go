package dump

import (
	"fmt"
	"io"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"

	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func podJSON(name, containers string) string {
	return `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "` + name + `"}, "spec": {"containers": [` + containers + `{}]}}` + "\n"
}

func numbered(format string, count int) string {
	var all strings.Builder
	for n := range count {
		fmt.Fprintf(&all, format, n)
	}
	return all.String()
}

func allocatedBy(work func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestACostlyDumpIsRefusedEarly(t *testing.T) {
	const mebibyte, outOfProportion = 1 << 20, "unpacks to far more than a cluster's would"
	once := func(text string) func() io.Reader { return func() io.Reader { return strings.NewReader(text) } }
	// A gzip file may repeat a member.
	unending := func(start, repeat string) func() io.Reader {
		return func() io.Reader {
			return io.MultiReader(strings.NewReader(gzipped(t, start)), &endless{text: gzipped(t, strings.Repeat(repeat, 1+mebibyte/len(repeat)))})
		}
	}
	nothing := gzipped(t, "")
	for name, tc := range map[string]struct {
		input func() io.Reader
		want  string
	}{
		"empty containers":   {once(gzipped(t, podJSON("p", strings.Repeat("{},", 5_000_000)))), "Pod: it has more than the limit of 100000 mappings"},
		"null containers":    {once(gzipped(t, podJSON("p", strings.Repeat("null,", 1_000_000)))), "limit of 100000 mappings and nulls"},
		"many dense pods":    {once(numbered(podJSON("p%d", strings.Repeat("{},", 1000)), 200)), "one mapping or null for every 8 bytes"},
		"a flow list":        {unending("a: [", "1,"), "limit of 500000 YAML entries"},
		"a block list":       {unending("a:\n", "-\n"), "limit of 500000 YAML entries"},
		"empty documents":    {unending("", "---\n"), "limit of 100000 empty documents"},
		"many strings":       {once(gzipped(t, podJSON("p", `{"args": [`+strings.Repeat(`"",`, 1_000_000)+`""]},`))), "limit of 500000 keys and values"},
		"long arguments":     {unending("", podJSON("p", `{"args": ["`+strings.Repeat("x", mebibyte)+`"]},`)), ": the dump " + outOfProportion},
		"a log":              {unending("==== START logs for container x\n", "x\n"), outOfProportion},
		"gzip within gzip":   {unending("", nothing), outOfProportion},
		"blank lines":        {unending("{", "\n"), "limit of 1000000 lines"},
		"top-level keys":     {once("{" + numbered(`"%d": 1,`, 100_000)), "limit of 1000 top-level keys"},
		"a list in a list":   {once(`[{"apiVersion": "v1", "kind": "List", "items": [` + strings.Repeat("1,", 4_000_000) + "1]}]"), "not a Kubernetes object"},
		"aliased text":       {once(nodeYAML + "a: &a " + strings.Repeat("x", 2*mebibyte) + "\nb: [" + strings.Repeat("*a,", 45) + "]"), "the limit of 64 MiB"},
		"aliased values":     {once(nodeYAML + "a: &a [" + strings.Repeat("1,", 50_000) + "]\nb: [" + strings.Repeat("*a,", 45) + "]"), "or 2000000 values"},
		"a skipped file":     {once(gzipped(t, tarOf(t, map[string]string{"a.log": strings.Repeat("x", 32*mebibyte)}))), outOfProportion},
		"a long path":        {once(tarOf(t, map[string]string{strings.Repeat("a/", 3000) + "a.json": nodeJSON})), "limit of 4096 bytes"},
		"a long name":        {once(`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "` + strings.Repeat("x", mebibyte) + `"}}`), "it has no containers"},
		"a full ConfigMap":   {once(configMapYAML("kube-system", "ebb-state", "a", strings.Repeat("x", mebibyte+1))), "holds more than the limit of 1 MiB"},
		"a status's amounts": {once(configMapYAML("kube-system", "ebb-status", "status.json", `{"cpu": "1e-999999999"}`)), "out of range"},
	} {
		t.Run(name, func(t *testing.T) {
			var err error
			r, input := newReader(defaultLimits), tc.input()
			allocated := allocatedBy(func() { _, err = r.read([]string{Stdin}, input) })

			require.ErrorContains(t, err, tc.want)
			assert.NotContains(t, err.Error(), "invalid JSON")
			assert.Less(t, len(err.Error()), 500)
			assert.Less(t, r.meter.bytesRead+r.meter.archiveBytes, int64(40*mebibyte), "bytes read")
			assert.Less(t, allocated, uint64(512*mebibyte), "bytes allocated, with the garbage")
		})
	}
}

func TestMappingsStayInProportionToTheFile(t *testing.T) {
	pods := numbered(podJSON("p%d", strings.Repeat(`{"name": "a"},`, 10_000)), 20)
	_, err := readPart(defaultLimits, gzipped(t, pods))
	require.ErrorIs(t, err, errOutOfProportion)

	objects, err := readPart(defaultLimits, pods)
	require.NoError(t, err, "unpacking it is the way out")
	assert.Len(t, objects.Pods, 20)
}

func TestBracesInTextAreNoMappings(t *testing.T) {
	_, err := readText(nodeYAML + configMapYAML("monitoring", "dashboards", "all.json", strings.Repeat("{}", maxMappings+1)))
	assert.NoError(t, err)
}

// With no allowance for one object, a small cluster stands for a large one. It has no UIDs, so it packs better than a real one.
func TestAPackedClusterIsWellInProportion(t *testing.T) {
	objects := ct.Large(ct.Uniform, 50, 1).Objects
	for _, format := range []Format{JSON, YAML} {
		r := newReader(defaultLimits)
		r.partialAllowed = true
		_, err := r.read([]string{Stdin}, strings.NewReader(gzipped(t, written(t, objects, format))))
		require.NoError(t, err)
		m := r.meter
		assert.Less(t, m.unpackedBytes, maxUnpackedPerStoredByte*m.storedBytes, format)
		assert.Less(t, m.yamlValues, maxValuesPerStoredByte*m.storedBytes, format)
		assert.Less(t, m.mappings, maxMappingsPerStoredByte*m.storedBytes, format)
		assert.Less(t, m.mappings*minBytesPerMapping, m.decodedBytes, format)
	}
}

func TestSmallCopiesOfALargeObjectCostLittle(t *testing.T) {
	large := `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n1", "uid": "` + strings.Repeat("x", 1<<20) + `"}}`
	assert.Less(t, allocatedBy(func() { mustRead(t, large+strings.Repeat(nodeJSON, 1000)) }), uint64(64<<20))
}

func TestAmountsThatNoClusterCanAddUp(t *testing.T) {
	list := testdata(t, "cluster.yaml")
	for _, amount := range []string{"1e99", "1e19", "-1"} {
		_, err := readText(strings.Replace(list, "500m", strconv.Quote(amount), 1))
		require.ErrorContains(t, err, "Pod web-0: cpu: ", amount)
		require.ErrorContains(t, err, "is out of range", amount)

		_, err = readText(strings.Replace(list, `cpu: "4"`, "cpu: "+strconv.Quote(amount), 1))
		require.ErrorContains(t, err, "Node n1: cpu: ", amount)
	}

	// In millicores this would come to a negative number.
	capped := mustRead(t, strings.Replace(list, "500m", "10P", 1)).Pods[0].Spec.Containers[0].Resources.Requests
	assert.Equal(t, "100G", capped.Cpu().String())

	volume := mustRead(t, nodeYAML+"---\napiVersion: v1\nkind: PersistentVolume\nmetadata: {name: efs}\nspec: {capacity: {storage: 7Ei}}\n").PersistentVolumes[0]
	assert.Equal(t, "7Ei", new(volume.Spec.Capacity[corev1.ResourceStorage]).String())
}

func TestNegativeReplicasAreRefused(t *testing.T) {
	for kind, version := range map[string]string{"Deployment": "apps/v1", "ReplicaSet": "apps/v1", "StatefulSet": "apps/v1", "ReplicationController": "v1"} {
		_, err := readText(nodeYAML + "---\n{apiVersion: " + version + ", kind: " + kind + ", metadata: {name: web}, spec: {replicas: -1}}")
		assert.ErrorContains(t, err, kind+" web: spec.replicas: want 0 or more")
	}
}

func TestAnOldHPAsAnnotationHasTheSameLimits(t *testing.T) {
	hpa := func(metrics string) string {
		return nodeYAML + "---\napiVersion: autoscaling/v1\nkind: HorizontalPodAutoscaler\n" +
			"metadata: {name: web, annotations: {autoscaling.alpha.kubernetes.io/metrics: " + strconv.Quote(metrics) + "}}\n"
	}
	assert.Empty(t, mustRead(t, hpa(`[{"resource": {"name": "cpu", "targetAverageValue": "1e-999999999"}}]`)).HPAs[0].Spec.Metrics)

	_, err := readText(hpa("[" + strings.Repeat("{},", maxMappings) + "{}]"))
	assert.ErrorContains(t, err, "limit of 100000 mappings")
}
