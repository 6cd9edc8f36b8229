package dump

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"sigs.k8s.io/yaml"
)

// clusterInfo returns what `kubectl cluster-info dump` writes, as a folder's files and as the documents of a stream.
func (s *shop) clusterInfo(t *testing.T, namespaces ...string) (files map[string]string, documents []string) {
	t.Helper()
	documents = []string{s.typedList(t, "Node", "")}
	files = map[string]string{"nodes.json": documents[0]}
	for _, namespace := range namespaces {
		for _, list := range [][2]string{
			{"events", "Event"}, {"replication-controllers", "ReplicationController"}, {"services", "Service"},
			{"daemonsets", "DaemonSet"}, {"deployments", "Deployment"}, {"replicasets", "ReplicaSet"}, {"pods", "Pod"},
		} {
			documents = append(documents, s.typedList(t, list[1], namespace))
			files[namespace+"/"+list[0]+".json"] = documents[len(documents)-1]
		}
		files[namespace+"/web-0/logs.txt"] = "hello"
	}
	return files, documents
}

// clusterInfoForms returns the path of each form of one dump.
func (s *shop) clusterInfoForms(t *testing.T, namespaces ...string) map[string]string {
	t.Helper()
	const logs = "==== START logs for container main of pod a/b ====\n{\n==== END logs for container main of pod a/b ====\n"
	files, documents := s.clusterInfo(t, namespaces...)
	var asYAML []string
	for _, document := range documents {
		converted, err := yaml.JSONToYAML([]byte(document))
		require.NoError(t, err)
		asYAML = append(asYAML, string(converted))
	}
	return map[string]string{
		"folder":  writeFiles(t, files),
		"archive": writeFile(t, gzipped(t, tarOf(t, files))),
		"JSON":    writeFile(t, strings.Join(documents, logs)),
		"YAML":    writeFile(t, strings.Join(asYAML, logs+"---\n")),
	}
}

func writeFile(t *testing.T, content string) string {
	t.Helper()
	return filepath.Join(writeFiles(t, map[string]string{"dump": content}), "dump")
}

func TestClusterInfoOfSomeNamespacesIsRefused(t *testing.T) {
	for want, namespaces := range map[string][]string{
		"only 2 namespaces": {"kube-system", "default"},
		"only 3 namespaces": {"default", "kube-system", "shop"},
	} {
		for form, path := range newShop(2).clusterInfoForms(t, namespaces...) {
			_, err := Read([]string{path}, nil)
			require.ErrorContains(t, err, path+": the dump is partial: kubectl cluster-info dump covered "+want, form)
			require.ErrorContains(t, err, "kubectl cluster-info dump --all-namespaces", form)

			_, err = ReadWorkloads([]string{path}, nil)
			require.NoError(t, err, form)
		}
	}
}

func TestClusterInfoOfAllNamespacesIsRead(t *testing.T) {
	for _, s := range []*shop{newShop(2), newShop(2).kinds().podsIn("default", "kube-system"), newShop(12).kinds().podsIn("kube-system")} {
		for form, path := range s.clusterInfoForms(t, shopNamespaces...) {
			objects, err := Read([]string{path}, nil)
			require.NoError(t, err, form)
			assert.Len(t, objects.Pods, len(s.Pods), form)
		}
	}
}

func TestClusterInfoThatStoppedIsRefused(t *testing.T) {
	files, documents := newShop(2).clusterInfo(t, shopNamespaces...)
	delete(files, "shop/pods.json")
	for _, path := range []string{writeFiles(t, files), writeFile(t, strings.Join(documents[:len(documents)-1], ""))} {
		_, err := Read([]string{path}, nil)
		require.ErrorContains(t, err, "stopped before the pods of a namespace")
	}
}

func TestOnlyAFreshListOfPodsMakesUpForClusterInfo(t *testing.T) {
	for form, path := range newShop(2).clusterInfoForms(t, "kube-system", "default") {
		_, err := Read([]string{path, Stdin}, strings.NewReader(newShop(2).kinds().list(t)))
		require.NoError(t, err, form)

		_, err = Read([]string{path, Stdin}, strings.NewReader(newShop(2).kinds().podsIn("shop").list(t)))
		require.ErrorContains(t, err, "covered only 2 namespaces", form)
	}
}
