package scratch

import (
	"errors"
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"
)

// Path is one entry of the setting scratchPaths. It covers a directory and what is below it.
//
//	/tmp                 that directory
//	/opt/bitnami/*/conf  * is any text within one name
//	**/cache             a leading ** is any number of directories
//	dex:/shared          only in containers of that name
//
// A name that suggests data is covered only where the entry spells it out:
// /tmp and /tmp/* leave /tmp/kafka-logs alone, and /tmp/kafka-logs covers it.
type Path string

// DefaultPaths returns the default of scratchPaths.
func DefaultPaths() []Path {
	return []Path{
		"**/tmp", "**/temp", "/dev/shm",
		"**/cache", "**/.cache", "**/*-cache",
		"/run", "/var/run", "**/sockets", "/csi", "/var/lib/kubelet/plugins",
		"**/log", "**/logs",
		// Bitnami's images write their configuration anew at each start.
		"/opt/bitnami/*/conf", "/opt/bitnami/*/config", "/opt/bitnami/*/etc",
		// Argo CD keeps its state in the API server. Init containers fill the directories of its Dex and HAProxy.
		"/home/argocd", "/helm-working-dir", "/app/config/gpg/keys", "dex:/shared", "dex-server:/shared",
		"/usr/local/etc/haproxy",
		// Grafana's copies of ConfigMaps, and its search index.
		"/etc/grafana/provisioning", "/var/lib/grafana-search",
		// Datadog's copy of its configuration, and its working files.
		"/etc/datadog-agent", "/opt/datadog-agent/run",
	}
}

// Validate says what is wrong with the entry, in words that can follow the setting's name.
func (p Path) Validate() error {
	container, pattern := p.split()
	names, _, ok := cutRoot(pattern)
	switch {
	case !ok:
		return errors.New("want an absolute path, such as /tmp, or one that starts with **/")
	case container != "" && len(validation.IsDNS1123Label(container)) > 0:
		return errors.New("want a container's name before the colon, such as app:/work")
	case strings.Contains(names, "**"):
		return errors.New("want ** only at the start, such as **/cache; a path already covers what is below it")
	case strings.ContainsAny(names, `?[]{}\`):
		return errors.New("want no wildcard but * and a leading **/")
	case strings.Trim(names, "*/") == "":
		return errors.New("want a path that names a directory, such as /tmp")
	case path.Clean("/"+names) != "/"+names || strings.TrimSpace(names) != names:
		return errors.New("want a path with no ., .., doubled slash or space at its ends")
	}
	return nil
}

// split parts the container's name, if there is one, from the pattern.
func (p Path) split() (container, pattern string) {
	if i := strings.IndexAny(string(p), ":/"); i > 0 && p[i] == ':' {
		return string(p[:i]), string(p[i+1:])
	}
	return "", string(p)
}

// cutRoot returns a pattern without its outer slashes, and whether it may start at any depth.
func cutRoot(pattern string) (names string, anyDepth, ok bool) {
	pattern, anyDepth = strings.CutPrefix(pattern, "**")
	names, ok = strings.CutPrefix(pattern, "/")
	return strings.TrimSuffix(names, "/"), anyDepth, ok
}

func (p Path) covers(container string, at place) bool {
	only, pattern := p.split()
	names, anyDepth, ok := cutRoot(pattern)
	if !ok || names == "" || only != "" && only != container {
		return false
	}
	for start := range at {
		if matchesFrom(names, at, start) {
			return true
		}
		if !anyDepth {
			break
		}
	}
	return false
}

// matchesFrom reports whether the pattern's names stand at at[start:], and
// nothing that they leave unsaid suggests data.
func matchesFrom(names string, at place, start int) bool {
	end := start
	for name := range strings.SplitSeq(names, "/") {
		if end == len(at) || name != at[end] && (!matchesWildcard(name, at[end]) || at.suggestsData(end)) {
			return false
		}
		end++
	}
	for i := range at {
		if (i < start || i >= end) && at.suggestsData(i) {
			return false
		}
	}
	return true
}

func matchesWildcard(pattern, name string) bool {
	if !strings.Contains(pattern, "*") {
		return false
	}
	matched, err := path.Match(pattern, name)
	return matched && err == nil
}
