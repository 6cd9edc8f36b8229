package scratch

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestOwnPaths(t *testing.T) {
	for _, c := range []struct {
		path          Path
		scratch, data string
	}{
		{"/tmp/kafka-logs", "/tmp/kafka-logs /tmp/kafka-logs/0", "/tmp /tmp/kafka-logs-2"},
		{"/prometheus/", "/prometheus /prometheus:mem", "/prometheus/wal /var/prometheus"},
		{"/tmp/*", "/tmp/a /tmp/a/b", "/tmp /tmp/kafka-logs"},
		{"/srv/build-*/out", "/srv/build-1/out", "/srv/build-1/x/out /srv/build-db/out"},
		{"**/data", "/data /srv/app/data", "/var/lib/mysql/data /database"},
		{"app:/work", "/work", "/tmp"},
		{"other:/work", "", "/work"},
	} {
		require.NoError(t, c.path.Validate())
		for at := range strings.FieldsSeq(c.scratch) {
			assert.Empty(t, dataMounts(podOf("app v:"+at), []Path{c.path}), c.path)
		}
		for at := range strings.FieldsSeq(c.data) {
			assert.Equal(t, at, dataMounts(podOf("app v:"+at), []Path{c.path}), c.path)
		}
	}
}

func TestNoPaths(t *testing.T) {
	pod := podOf("init fetch plugins:/plugins", "app tmp:/tmp shm:/dev/shm:mem plugins:/plugins:ro", istioProxy, "dex files:/shared")
	assert.Equal(t, "/tmp /shared", dataMounts(pod, nil))
}

func TestValidate(t *testing.T) {
	for _, p := range DefaultPaths() {
		require.NoError(t, p.Validate(), p)
	}
	for want, paths := range map[string][]Path{
		"want an absolute path":   {"", "tmp", " /tmp", "*/tmp", "**", "**tmp", ":/tmp", "app:", "app:tmp", `C:\tmp`},
		"want a container's name": {"App:/tmp", "*:/tmp"},
		"want ** only":            {"/tmp/**", "/**/tmp"},
		"want no wildcard":        {"/tmp?", "/[ab]", "/{a,b}"},
		"want a path that names":  {"/", "/*", "**/", "**/*"},
		"want a path with no":     {"/tmp/..", "/./tmp", "//tmp", "/tmp//", "/tmp "},
	} {
		for _, p := range paths {
			require.ErrorContains(t, p.Validate(), want, p)
		}
	}
}

func TestManualListsTheDefaults(t *testing.T) {
	page, err := os.ReadFile("../../../docs/reference/scratch.md")
	require.NoError(t, err)
	block := regexp.MustCompile(`(?s)\nscratchPaths: \[\n(.*?)\n\]\n`).FindSubmatch(page)
	require.NotNil(t, block)
	var listed []Path
	for _, entry := range regexp.MustCompile(`"(.*?)"`).FindAllSubmatch(block[1], -1) {
		listed = append(listed, Path(entry[1]))
	}
	assert.Equal(t, DefaultPaths(), listed)
}
