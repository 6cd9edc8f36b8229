package dump

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/yaml"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/yamltree"
)

const (
	nodeYAML = "apiVersion: v1\nkind: Node\nmetadata: {name: n1}\n"
	nodeJSON = `{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n1"}}`
)

// smallBatches makes the YAML reader cut wherever it can.
var smallBatches = limits{bytes: 1 << 20, objects: 1000, objectBytes: 1 << 20, yamlBatchBytes: 1}

func readText(input string) (cluster.Objects, error) {
	return Read([]string{Stdin}, strings.NewReader(input))
}

func readWithin(l limits, input string) (cluster.Objects, error) {
	return newReader(l).read([]string{Stdin}, strings.NewReader(input))
}

func mustRead(tb testing.TB, input string) cluster.Objects {
	tb.Helper()
	objects, err := readText(input)
	require.NoError(tb, err)
	return objects
}

func testdata(tb testing.TB, name string) string {
	tb.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", filepath.Base(name)))
	require.NoError(tb, err)
	return string(data)
}

func gzipped(tb testing.TB, content string) string {
	tb.Helper()
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := io.WriteString(w, content)
	require.NoError(tb, err)
	require.NoError(tb, w.Close())
	return out.String()
}

func utf16(tb testing.TB, order unicode.Endianness, content string) string {
	tb.Helper()
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(content)
	require.NoError(tb, err)
	return encoded
}

func asJSON(tb testing.TB, document string) string {
	tb.Helper()
	compact, err := yaml.YAMLToJSON([]byte(document))
	require.NoError(tb, err)
	var indented bytes.Buffer
	require.NoError(tb, json.Indent(&indented, compact, "", "    "))
	return indented.String() + "\n"
}

// sample is the test cluster in pieces, from which each form of dump is made.
type sample struct {
	list string
	// documents has each object as YAML, and typedLists each as the kindless item of a list.
	documents, typedLists []string
}

func loadSample(tb testing.TB) sample {
	tb.Helper()
	s := sample{list: testdata(tb, "cluster.yaml")}
	var list struct{ Items []map[string]json.RawMessage }
	require.NoError(tb, yaml.Unmarshal([]byte(s.list), &list))
	for _, object := range list.Items {
		document, err := yaml.Marshal(object)
		require.NoError(tb, err)
		version, kind := object["apiVersion"], bytes.Trim(object["kind"], `"`)
		delete(object, "apiVersion")
		delete(object, "kind")
		kindless, err := json.Marshal(object)
		require.NoError(tb, err)
		s.documents = append(s.documents, string(document))
		s.typedLists = append(s.typedLists, fmt.Sprintf(`{"kind": "%sList", "apiVersion": %s, "items": [%s]}`+"\n", kind, version, kindless))
	}
	return s
}

func sampleForms(tb testing.TB) map[string]string {
	tb.Helper()
	s := loadSample(tb)
	var jsonDocuments, kindLast []string
	for i := range s.documents {
		jsonDocuments = append(jsonDocuments, asJSON(tb, s.documents[i]))
		kindLast = append(kindLast, asJSON(tb, s.typedLists[i]))
	}
	head, rest, _ := strings.Cut(s.list, "items:\n")
	items, tail, _ := strings.Cut(rest, "\nkind: List")
	const logs = "==== START logs for container main of pod shop/web-0 ====\n{\"kind\": \"Node\"\n\xff\x1b---\nno line break" +
		"==== END logs for container main of pod shop/web-0 ====\n"
	const foreign = "---\napiVersion: longhorn.io/v1beta2\nkind: Node\nmetadata: {name: other}\nspec: 3\n" +
		"---\napiVersion: example.com/v1\nkind: Basket\nitems: [apple]\n" +
		"---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: private}\ndata: {password: x}\n"
	return map[string]string{
		"JSON list":               asJSON(tb, s.list),
		"YAML list":               s.list,
		"indented YAML list":      head + "items:\n  " + strings.ReplaceAll(items, "\n", "\n  ") + "\nkind: List" + tail,
		"YAML documents":          "# a comment\n---\n" + strings.Join(s.documents, "---\n---\n") + "---\n",
		"concatenated JSON":       strings.Join(jsonDocuments, ""),
		"JSON between dashes":     strings.Join(jsonDocuments, "---\n"),
		"JSON array":              "[" + strings.Join(jsonDocuments, ",") + "]",
		"YAML array":              items,
		"typed lists":             strings.Join(s.typedLists, ""),
		"typed lists, kind last":  strings.Join(kindLast, ""),
		"typed YAML lists":        "---\n" + strings.Join(kindLast, "---\n"),
		"lists in a list":         `{"apiVersion": "v1", "kind": "List", "items": [` + strings.Join(s.typedLists, ",") + "]}",
		"cluster-info as JSON":    strings.Join(s.typedLists, logs) + logs,
		"cluster-info as YAML":    strings.Join(s.documents, logs+"---\n"),
		"gzip":                    gzipped(tb, s.list),
		"two gzip members":        gzipped(tb, s.typedLists[0]) + gzipped(tb, s.typedLists[1]+s.typedLists[2]),
		"CRLF":                    strings.ReplaceAll(s.list, "\n", "\r\n"),
		"byte-order mark":         "\ufeff" + asJSON(tb, s.list),
		"UTF-16LE":                utf16(tb, unicode.LittleEndian, strings.ReplaceAll(asJSON(tb, s.list), "\n", "\r\n")),
		"UTF-16BE in gzip":        gzipped(tb, utf16(tb, unicode.BigEndian, s.list)),
		"listed twice":            s.list + "---\n" + s.list,
		"foreign objects":         s.list + foreign,
		"newer fields":            strings.ReplaceAll(s.list, "  spec:\n", "  spec:\n    warpDrive: {factor: 9}\n"),
		"numbers for quantities":  strings.ReplaceAll(s.list, `cpu: "4"`, "cpu: 4"),
		"kinds in any case":       strings.NewReplacer("kind: Pod\n", "kind: pod\n", "kind: Node", "kind: NODES", "kind: List", "kind: list").Replace(s.list),
		"lists in lower case":     strings.NewReplacer("PodList", "podlist", "NodeList", "Nodelist").Replace(strings.Join(kindLast, "")),
		"fenced JSON":             "\n```json\n" + asJSON(tb, s.list) + "```",
		"fenced YAML":             "```yaml\n" + strings.Join(s.documents, "```\n\n```yaml\n") + "```\n",
		"no-break spaces in JSON": strings.ReplaceAll(asJSON(tb, s.list), " ", noBreakSpace),
		"no-break spaces in YAML": strings.ReplaceAll(s.list, " ", noBreakSpace),
		"no-break indentation":    strings.ReplaceAll(s.list, "  ", noBreakSpace+" "),
		"a space in a time":       strings.Replace(s.list, `"2026-01-01T00:00:00Z"`, "2026-01-01 00:00:00+00:00", 1),
		"bookkeeping": strings.ReplaceAll(s.list, "    name: n1\n", "    name: n1\n    managedFields: [{manager: kubelet, fieldsV1: {f:spec: {}}}]\n"+
			"    annotations: {kubectl.kubernetes.io/last-applied-configuration: '{}'}\n"),
	}
}

func TestEveryFormGivesTheSameObjects(t *testing.T) {
	want := mustRead(t, testdata(t, "cluster.yaml"))
	require.Len(t, want.Nodes, 1)
	require.Len(t, want.Pods, 1)
	require.Len(t, want.PDBs, 1)
	assert.Equal(t, "größe\n---\n- not an item\n", want.Pods[0].Annotations["note"])
	assert.Equal(t, int64(500), want.Pods[0].Spec.Containers[0].Resources.Requests.Cpu().MilliValue())
	assert.Equal(t, "50%", want.PDBs[0].Spec.MinAvailable.String())

	for name, input := range sampleForms(t) {
		t.Run(name, func(t *testing.T) {
			assert.Equal(t, want, mustRead(t, input))

			got, err := newReader(smallBatches).read([]string{Stdin}, iotest.OneByteReader(strings.NewReader(input)))
			require.NoError(t, err)
			assert.Equal(t, want, got)
		})
	}
}

func TestWhatLooksPastedStaysInAValue(t *testing.T) {
	nodes := mustRead(t, "apiVersion: v1\nkind: Node\nmetadata:\n  name: n1\n  annotations:\n"+
		"    plain: voir:\u00a0ici\n    block: |\n      ```\n      Error from server x\n").Nodes
	assert.Equal(t, map[string]string{"plain": "voir:\u00a0ici", "block": "```\nError from server x\n"}, nodes[0].Annotations)
}

func writeFiles(t *testing.T, files map[string]string) string {
	t.Helper()
	folder := t.TempDir()
	for name, content := range files {
		path := filepath.Join(folder, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	}
	return folder
}

func TestFilesFoldersAndStdinAreMerged(t *testing.T) {
	s := loadSample(t)
	folder := writeFiles(t, map[string]string{
		"dump/shop/pods.JSON.gz":   gzipped(t, s.typedLists[1]),
		"dump/shop/events.json":    `{"kind": "EventList", "apiVersion": "v1", "items": null}`,
		"dump/shop/web-0/logs.txt": "not YAML: [",
		"dump/.git/config.json":    "{",
		"dump/._pods.json":         "\x00\x05",
		"nodes.txt":                s.typedLists[0],
	})
	got, err := Read([]string{filepath.Join(folder, "dump"), Stdin, filepath.Join(folder, "nodes.txt"), Stdin}, strings.NewReader(s.documents[2]))
	require.NoError(t, err)
	assert.Equal(t, mustRead(t, s.list), got)
}

func TestErrorsNameTheFile(t *testing.T) {
	folder := writeFiles(t, map[string]string{"a/nodes.json": nodeJSON, "a/pods.json": "{\n", "b/logs.txt": "x"})

	_, err := Read([]string{filepath.Join(folder, "a")}, nil)
	require.ErrorContains(t, err, filepath.Join(folder, "a", "pods.json")+":1: document 1: the file is cut off")

	_, err = Read([]string{filepath.Join(folder, "b")}, nil)
	require.ErrorContains(t, err, filepath.Join(folder, "b")+": the folder holds no .json")

	_, err = Read([]string{filepath.Join(folder, "c")}, nil)
	require.ErrorIs(t, err, os.ErrNotExist)
}

func TestNewestCopyWinsInAnyOrder(t *testing.T) {
	node := func(version, zone string) string {
		return fmt.Sprintf("---\napiVersion: v1\nkind: Node\nmetadata: {name: n1, resourceVersion: %q, labels: {zone: %s}}\n", version, zone)
	}
	for want, copies := range map[string][]string{
		"newest": {node("9", "z"), node("100", "newest"), node("", "z"), node("99", "z")},
		"tied-b": {node("", "tied-a"), node("", "tied-b")},
	} {
		for range 2 {
			nodes := mustRead(t, strings.Join(copies, "")).Nodes
			require.Len(t, nodes, 1)
			assert.Equal(t, want, nodes[0].Labels["zone"])
			slices.Reverse(copies)
		}
	}
}

func TestNamespaces(t *testing.T) {
	objects := mustRead(t, "apiVersion: v1\nkind: Node\nmetadata: {name: n1, namespace: stray}\n---\n"+
		"apiVersion: v1\nkind: ConfigMap\nmetadata: {name: ebb-state}\n")
	assert.Empty(t, objects.Nodes[0].Namespace)
	require.Len(t, objects.ConfigMaps, 1)
	assert.Equal(t, "default", objects.ConfigMaps[0].Namespace)
}

func TestAliasesReachAcrossItems(t *testing.T) {
	objects, err := readWithin(smallBatches, `apiVersion: v1
kind: NodeList
items:
- metadata: {name: n0}
- metadata: {name: n1, labels: &labels {zone: a, pool: general}}
- metadata: {name: n2, labels: *labels}
- metadata: {name: n3, labels: {<<: [*labels], zone: b}}
`)
	require.NoError(t, err)
	require.Len(t, objects.Nodes, 4)
	assert.Equal(t, map[string]string{"zone": "a", "pool": "general"}, objects.Nodes[2].Labels)
	assert.Equal(t, map[string]string{"zone": "b", "pool": "general"}, objects.Nodes[3].Labels)
}

func aliasBomb() string {
	var bomb strings.Builder
	bomb.WriteString(nodeYAML + "a0: &a0 [x, x]\n")
	for i := 1; i < 60; i++ {
		fmt.Fprintf(&bomb, "a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	return bomb.String()
}

func TestBadInputIsRefusedWithItsPlace(t *testing.T) {
	list := testdata(t, "cluster.yaml")
	const deep = yamltree.MaxDepth + 1
	for name, tc := range map[string]struct{ input, want string }{
		"empty":            {"", "standard input: the file is empty"},
		"only comments":    {"# nothing\n---\n", "standard input: the file is empty"},
		"a table":          {"NAME STATUS\nn1 Ready\n", ":1: document 1: not a Kubernetes object"},
		"foreign JSON":     {nodeJSON + "\n\n{\"name\": \"x\"}", ":3: document 2: not a Kubernetes object: it needs an apiVersion and a kind"},
		"a number":         {nodeJSON + "\n7\n", ":2: document 2: not a Kubernetes object"},
		"binary":           {"\x00\x01\x02", ":1: invalid YAML: control characters"},
		"no nodes":         {`{"apiVersion": "v1", "kind": "List", "items": []}`, "the dump has no nodes; make a full one with: { kubectl get nodes,"},
		"kindless item":    {"apiVersion: v1\nkind: List\nitems:\n- metadata: {name: n1}\n", ":4: document 1, item 1: not a Kubernetes object"},
		"cut JSON":         {"{\"items\": [\n" + nodeJSON + ",\n{\"kind\":\n\"No", ":4: document 1, item 2: the file is cut off"},
		"cut YAML list":    {strings.Split(list, "- apiVersion: policy")[0], ":1: document 1: the file is cut off"},
		"cut in a kind":    {nodeYAML + "---\napiVersion: v1\nkind: Po", ":5: document 2: the file is cut off"},
		"cut in a pod":     {nodeYAML + "---\napiVersion: v1\nkind: Pod\nmetadata: {name: p}", ":5: document 2: Pod p: it has no containers"},
		"cut in a log":     {nodeJSON + "\n==== START logs for container x ====\nhello\n", "the file is cut off"},
		"cut gzip":         {gzipped(t, list)[:100], "the file is cut off"},
		"one page":         {`{"apiVersion": "v1", "kind": "NodeList", "metadata": {"continue": "x"}, "items": []}`, "one page of a longer one"},
		"a page in a list": {`[{"apiVersion": "v1", "kind": "PodList", "metadata": {"continue": "x"}, "items": []}]`, "item 1: the list is one page"},
		"a refusal":        {nodeJSON + `{"apiVersion": "v1", "kind": "Status", "message": "pods is forbidden"}`, "document 2: the API server sent a message and no objects: \"pods is forbidden"},
		"kubectl's error":  {list + "Error from server (Forbidden): no budgets\n", ":50: kubectl failed while it made the dump: Error from server (Forbidden)"},
		"open fence":       {"```yaml\n" + nodeYAML, ":4: the file is cut off: a Markdown fence is not closed"},
		"prose and fence":  {"Here it is:\n```\n" + nodeYAML + "```\n", "text around the Markdown fences"},
		"zip":              {"PK\x03\x04", "a zip archive; unpack it"},
		"no such kind":     {strings.Replace(list, "kind: Pod\n", "kind: Pod.\n", 1), `:15: document 1, item 2: "Pod." cannot be a kind`},
		"bad namespace":    {strings.Replace(list, "namespace: shop", "namespace: Shop", 1), `Pod web-0: metadata.namespace: "Shop" is not a name`},
		"tabs":             {"kind: Node\nmetadata:\n\tname: n1\n", "indent with spaces, not tabs"},
		"JSON comment":     {"// nodes\n" + nodeJSON, ":1: document 1: invalid JSON: invalid character '/'"},
		"bad JSON":         {"{\"items\": [\n" + nodeJSON + ",\n{\"kind\":\n\n oops}]}", ":5: document 1, item 2: invalid JSON: invalid character 'o'"},
		"bad YAML":         {strings.Replace(list, "minAvailable: 50%", "minAvailable: a: b", 1), ":43: invalid YAML: mapping values"},
		"appended YAML":    {list + list, `:50: document 1: the key "apiVersion" appears twice; put a line "---" between documents`},
		"repeated key":     {strings.Replace(list, "priority: -1", "nodeName: n2", 1), `:15: document 1, item 2: the key "nodeName" appears twice`},
		"wrong type":       {strings.Replace(list, "priority: -1", "priority: low", 1), ":15: document 1, item 2: Pod web-0: spec.priority: want a whole number"},
		"bad quantity":     {strings.Replace(list, "500m", "lots", 1), "Pod web-0: spec.containers.0.resources.requests.cpu: quantities must match"},
		"bad time":         {strings.Replace(list, "01T00", "01 at 00", 1), "metadata.creationTimestamp: want a time such as"},
		"huge exponent":    {strings.Replace(list, "500m", `"1e-999999999"`, 1), "spec.containers.0.resources.requests.cpu: the quantity is out of range"},
		"unknown version": {
			strings.Replace(list, "policy/v1", "policy/v2", 1),
			`:37: document 1, item 3: cannot read a PodDisruptionBudget of version "policy/v2"; fetch it as policy/v1`,
		},
		"removed version": {strings.Replace(list, "policy/v1", "policy/v1beta1", 1), "fetch it as policy/v1"},
		"older layout":    {"apiVersion: resource.k8s.io/v1beta1\nkind: ResourceClaim\nmetadata: {name: c}", "fetch it as resource.k8s.io/v1"},
		"control codes":   {`{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "\u001b[2J"}}`, `Pod \x1b[2J: it has no containers`},
		"deep JSON":       {strings.Repeat("[", deep), "exceeded max depth"},
		"deep YAML":       {"a: " + strings.Repeat("[", deep), "exceeded max depth"},
		"deep lists":      {strings.Repeat(`{"apiVersion": "v1", "kind": "List", "items": [`, 6) + strings.Repeat("]}", 6), "lists are nested deeper"},
		"alias bomb":      {aliasBomb(), "YAML aliases make the document more than 50 times larger"},
		"alias loop":      {nodeYAML + "spec: &a {<<: *a}\n", "nested deeper than the limit"},
	} {
		t.Run(name, func(t *testing.T) {
			objects, err := readText(tc.input)
			require.ErrorContains(t, err, tc.want)
			assert.Empty(t, objects)

			_, err = readWithin(smallBatches, tc.input)
			require.ErrorContains(t, err, tc.want)
		})
	}
}

func TestNoCutOfAListPassesForWhole(t *testing.T) {
	list := testdata(t, "cluster.yaml")
	for whole, end := range map[string]int{
		list:            strings.Index(list, "kind: List") + len("kind: List"),
		asJSON(t, list): strings.LastIndex(asJSON(t, list), "}") + 1,
	} {
		for size := range end {
			_, err := readText(whole[:size])
			require.Error(t, err, whole[:size])
		}
	}
}

// endless repeats a text for ever.
type endless struct {
	text string
	at   int
}

func (e *endless) Read(p []byte) (int, error) {
	n := copy(p, e.text[e.at:])
	e.at = (e.at + n) % len(e.text)
	return n, nil
}

func TestLimitsEndEndlessInput(t *testing.T) {
	l := limits{bytes: 4 << 20, objects: 1000, objectBytes: 1 << 20, yamlBatchBytes: 1 << 10}
	for name, tc := range map[string]struct{ start, repeat, want string }{
		"blanks":     {"{", strings.Repeat(" ", 1000), "an object is larger than the limit of 1 MiB"},
		"YAML text":  {"a: ", strings.Repeat("x", 1000), "an object is larger than the limit of 1 MiB"},
		"anchors":    {"items:\n- &a x\n", "- " + strings.Repeat("x", 1000) + "\n", "a list that uses YAML anchors"},
		"JSON items": {"[", nodeJSON + ",", "more than the limit of 1000 objects"},
		"documents":  {"", nodeYAML + "---\n", "more than the limit of 1000 objects"},
		"logs":       {"==== START logs for container x\n", strings.Repeat("x", 1000) + "\n", "the dump is larger than the limit"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := newReader(l).read([]string{Stdin}, io.MultiReader(strings.NewReader(tc.start), &endless{text: tc.repeat}))
			require.ErrorContains(t, err, tc.want)
		})
	}
}

func TestOversizedFileIsRefusedUnread(t *testing.T) {
	path := filepath.Join(writeFiles(t, map[string]string{"big.json": "not read"}), "big.json")
	_, err := newReader(limits{bytes: 4}).read([]string{path}, nil)
	require.ErrorContains(t, err, "big.json: the dump is larger than the limit")
}

func FuzzRead(f *testing.F) {
	for _, input := range sampleForms(f) {
		f.Add(input)
	}
	f.Add(aliasBomb())
	f.Add(tarOf(f, newShop(2).bundle(f, false, "default", "kube-public", "kube-system", "shop")))
	f.Add(testdata(f, "private.yaml"))
	f.Fuzz(func(t *testing.T, input string) {
		objects, err := readWithin(smallBatches, input)
		if err != nil {
			require.ErrorContains(t, err, stdinName)
			return
		}
		Warnings(cluster.New(objects))
		var written strings.Builder
		require.NoError(t, Write(&written, Redact(objects, cluster.DefaultNamespace), JSON))
		again, err := ReadWorkloads([]string{Stdin}, strings.NewReader(written.String()))
		require.NoError(t, err)
		assert.Len(t, again.Nodes, len(objects.Nodes))
		assert.Len(t, again.Pods, len(objects.Pods))
	})
}

func BenchmarkRead(b *testing.B) {
	objects := mustRead(b, testdata(b, "cluster.yaml"))
	for i := range 10_000 {
		pod := objects.Pods[0].DeepCopy()
		pod.Name = fmt.Sprintf("web-%d", i+1)
		objects.Pods = append(objects.Pods, pod)
	}
	for _, format := range []Format{JSON, YAML} {
		var input strings.Builder
		require.NoError(b, Write(&input, objects, format))
		b.Run(string(format), func(b *testing.B) {
			b.SetBytes(int64(input.Len()))
			b.ReportAllocs()
			for b.Loop() {
				mustRead(b, input.String())
			}
		})
	}
}
