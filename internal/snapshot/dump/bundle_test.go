package dump

import (
	"archive/tar"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	bundleRoot = "support-bundle-2026-01-31T12_00_00/"
	resources  = bundleRoot + "cluster-resources/"
	// linkTo starts the content of a file that is to be a symbolic link.
	linkTo = "-> "
)

// bundle returns the files of a support bundle, in today's format or with the arrays of an old one.
func (s *shop) bundle(tb testing.TB, old bool, namespaces ...string) map[string]string {
	tb.Helper()
	list := s.typedList
	if old {
		list = s.items
	}
	files := map[string]string{
		bundleRoot + "version.yaml":                                "apiVersion: troubleshoot.sh/v1beta2\nkind: SupportBundle\nspec: {versionNumber: 0.120.0}\n",
		bundleRoot + "analysis.json":                               `[{"name": "node.count", "severity": "debug"}]`,
		bundleRoot + "cluster-info/cluster_version.json":           `{"string": "v1.34.1"}`,
		bundleRoot + "run/collector.json":                          `{"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "gone"}, "spec": {"containers": [{}]}}`,
		bundleRoot + "logs/web.json":                               linkTo + "nowhere",
		resources + "nodes.json":                                   list(tb, "Node", ""),
		resources + "namespaces.json":                              list(tb, "Namespace", ""),
		resources + "groups.json":                                  `[{"name": "apps"}]`,
		resources + "pvs.json":                                     "",
		resources + "pvs-errors.json":                              `["persistentvolumes is forbidden"]`,
		resources + "pods/logs/shop/web-0/main.json":               "{ not JSON",
		resources + "custom-resources/nodes.longhorn.io/shop.yaml": "- address: ***HIDDEN***\n",
	}
	for _, namespace := range namespaces {
		files[resources+"auth-cani-list/"+namespace+".json"] = `[{"verbs": ["*"]}]`
		for folder, kind := range map[string]string{
			"pods": "Pod", "pod-disruption-budgets": "PodDisruptionBudget", "deployments": "Deployment",
			"replicasets": "ReplicaSet", "daemonsets": "DaemonSet", "events": "Event",
		} {
			files[resources+folder+"/"+namespace+".json"] = list(tb, kind, namespace)
		}
	}
	return files
}

func tarOf(tb testing.TB, files map[string]string) string {
	tb.Helper()
	var out strings.Builder
	w := tar.NewWriter(&out)
	// In order, analysis.json comes before any sign of a bundle.
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if target, isLink := strings.CutPrefix(files[name], linkTo); isLink {
			require.NoError(tb, w.WriteHeader(&tar.Header{Name: name, Typeflag: tar.TypeSymlink, Linkname: target}))
			continue
		}
		require.NoError(tb, w.WriteHeader(&tar.Header{Name: name, Size: int64(len(files[name]))}))
		_, err := w.Write([]byte(files[name]))
		require.NoError(tb, err)
	}
	require.NoError(tb, w.Close())
	return out.String()
}

// bundleForms returns the path of each form of one bundle.
func bundleForms(t *testing.T, files map[string]string) map[string]string {
	t.Helper()
	folder := writeFiles(t, files)
	for name, content := range files {
		if target, isLink := strings.CutPrefix(content, linkTo); isLink {
			require.NoError(t, os.Remove(filepath.Join(folder, name)))
			require.NoError(t, os.Symlink(target, filepath.Join(folder, name)))
		}
	}
	return map[string]string{
		"parent folder":     folder,
		"folder":            filepath.Join(folder, bundleRoot),
		"cluster-resources": filepath.Join(folder, resources),
		"tar":               writeFile(t, tarOf(t, files)),
		"tar.gz":            writeFile(t, gzipped(t, tarOf(t, files))),
	}
}

func TestBundleGivesItsClusterAndNothingElse(t *testing.T) {
	s := newShop(2)
	s.Pods[0].Status.PodIP = "***HIDDEN***"
	s.Pods[0].Spec.Containers[0].Args = []string{"***TOKEN_PASSWORD_A1B2C3***"}
	const vpa = `[{"apiVersion": "autoscaling.k8s.io/v1", "kind": "VerticalPodAutoscaler", "metadata": {"name": "web", "namespace": "shop"}}]`
	want := mustRead(t, s.list(t)+vpa)
	require.Len(t, want.VPAs, 1)
	for _, old := range []bool{false, true} {
		files := s.bundle(t, old, shopNamespaces...)
		files[resources+"custom-resources/verticalpodautoscalers.autoscaling.k8s.io/shop.json"] = vpa
		files[resources+"custom-resources/verticalpodautoscalers.autoscaling.k8s.io/shop.yaml"] = linkTo + "shop.json"
		for form, path := range bundleForms(t, files) {
			got, err := Read([]string{path}, nil)
			require.NoError(t, err, form)
			assert.Equal(t, want, got, form)
		}
	}
}

func TestBundleNamesOfKinds(t *testing.T) {
	for name, kind := range map[string]string{
		"pvs.json": "PersistentVolume", "pvcs/a.json": "PersistentVolumeClaim", "storage-classes.json": "StorageClass",
		"resource-quota/a.json": "ResourceQuota", "resource-quotas/a.json": "ResourceQuota", "namespace.json": "Namespace",
		"services/a.json": "Service", "network-policy/a.json": "NetworkPolicy", "networkPolicy/a.json": "NetworkPolicy",
		"pods/logs.json": "Pod", "pods/a-errors.json": "Pod", "nodes.json": "Node",
	} {
		assert.Equal(t, bundleRole{kind: kindNamed(kind)}, roleInBundle("/"+resources+name), name)
	}
}

func TestPartialBundleIsRefused(t *testing.T) {
	s := newShop(2)
	limited := func(namespaces string) map[string]string {
		files := s.bundle(t, false, "shop")
		files[resources+"namespaces.json"] = namespaces
		return files
	}
	failed := func(name string) map[string]string {
		files := s.bundle(t, false, shopNamespaces...)
		files[resources+name] = "{\n  \"shop\": \"forbidden\"\n}"
		return files
	}
	const onlyShop = "it has the pods of 1 namespace, and not those of default, kube-public and kube-system"
	for name, tc := range map[string]struct {
		files map[string]string
		want  string
	}{
		"namespaces in the spec": {limited(`[{"metadata": {"name": "shop"}}]`), onlyShop},
		"--namespace":            {limited(`{"metadata": {"name": "shop"}}`), onlyShop},
		"too few rights":         {s.bundle(t, false, shopNamespaces[:4]...), "and not those of shop"},
		"pods failed":            {failed("pods-errors.json"), `could not list pods: { "shop": "forbidden" }`},
		"budgets failed":         {failed("pod-disruption-budgets-errors.json"), "could not list poddisruptionbudgets"},
		"budgets failed, old":    {failed("pod-disruption-budgets-info.json"), "could not list poddisruptionbudgets"},
	} {
		for form, path := range bundleForms(t, tc.files) {
			_, err := Read([]string{path}, nil)
			require.ErrorContains(t, err, "the support bundle is partial", "%s, %s", name, form)
			require.ErrorContains(t, err, tc.want, "%s, %s", name, form)

			_, err = ReadWorkloads([]string{path}, nil)
			require.NoError(t, err, "%s, %s", name, form)
		}
	}
}

func TestDamageInABundleIsAnError(t *testing.T) {
	for _, name := range []string{"nodes.json", "pods/shop.json", "pod-disruption-budgets/shop.json"} {
		files := newShop(2).bundle(t, false, shopNamespaces...)
		whole := files[resources+name]
		for _, damaged := range []string{"", whole[:len(whole)/2], "forbidden", "{}", `{"apiVersion": "v1", "kind": "EventList", "items": []}`, linkTo + "nowhere"} {
			files[resources+name] = damaged
			for form, path := range bundleForms(t, files) {
				_, err := Read([]string{path}, nil)
				require.ErrorContains(t, err, name, "%q, %s", damaged, form)
			}
		}
	}
}

func TestAMaskOverWhatDecidesIsAnError(t *testing.T) {
	list := testdata(t, "cluster.yaml")
	for field, change := range map[string][2]string{
		"metadata.name": {"name: n1", `name: "***HIDDEN***"`},
		"spec.nodeName": {"nodeName: n1", `nodeName: "***TOKEN_IP_A1B2***"`},
		"web: spec":     {"matchLabels:\n        app: web", `matchLabels: {app: "***HIDDEN***"}`},
		"requests.cpu":  {"500m", `"***HIDDEN***"`},
	} {
		_, err := readText(strings.Replace(list, change[0], change[1], 1))
		require.ErrorContains(t, err, field+": a redactor has hidden the value")
	}
}

func TestAFolderThatIsOnlyNamedLikeABundleIsReadWhole(t *testing.T) {
	s := loadSample(t)
	files := map[string]string{"cluster-resources/nodes.json": s.typedLists[0], "cluster-resources/web.yaml": s.documents[1], "budget.yaml": s.documents[2]}
	for _, path := range []string{writeFiles(t, files), writeFile(t, tarOf(t, files))} {
		got, err := Read([]string{path}, nil)
		require.NoError(t, err)
		assert.Equal(t, mustRead(t, s.list), got)
	}
}

func TestNoCutOfAnArchivePassesForWhole(t *testing.T) {
	s := loadSample(t)
	archive := tarOf(t, map[string]string{"a.json": s.typedLists[0], "b.json": s.typedLists[1]})
	mustRead(t, archive)
	for size := 512; size < len(archive); size += 128 {
		_, err := readText(archive[:size])
		require.ErrorContains(t, err, "the file is cut off", size)
	}
	packed := gzipped(t, archive)
	_, err := readText(packed[:len(packed)-1])
	require.ErrorContains(t, err, "the file is cut off")
}

func TestLimitsHoldInArchives(t *testing.T) {
	half := strings.Repeat(" ", 600<<10)
	many := map[string]string{}
	for i := range smallBatches.objects + 1 {
		many[strconv.Itoa(i)] = ""
	}
	for name, tc := range map[string]struct {
		files map[string]string
		want  string
	}{
		"skipped files": {map[string]string{"a.log": half, "b.log": half}, "larger than the limit"},
		"gzip within":   {map[string]string{"a.json.gz": gzipped(t, nodeJSON+half), "b.json.gz": gzipped(t, nodeJSON+half)}, "larger than the limit"},
		"many files":    {many, "more than the limit of 1000 objects"},
	} {
		_, err := readWithin(smallBatches, gzipped(t, tarOf(t, tc.files)))
		require.ErrorContains(t, err, tc.want, name)
	}
}
