package dump

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/randfill"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

func written(t *testing.T, objects cluster.Objects, format Format) string {
	t.Helper()
	var out strings.Builder
	require.NoError(t, Write(&out, objects, format))
	return out.String()
}

func TestRedactDropsWhatIsPrivateAndKeepsTheRest(t *testing.T) {
	source := testdata(t, "private.yaml")
	objects := mustRead(t, source)
	objects.Nodes[0].ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "PRIVATE"}}
	objects.ConfigMaps = append(objects.ConfigMaps, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "PRIVATE"}})
	before := written(t, objects, YAML)

	redacted := Redact(objects, cluster.DefaultNamespace)

	output := written(t, redacted, YAML)
	assert.NotContains(t, output, "PRIVATE")
	for _, kept := range regexp.MustCompile(`KEPT-[a-z-]+`).FindAllString(source, -1) {
		assert.Contains(t, output, kept)
	}
	container := &redacted.Pods[0].Spec.Containers[0]
	assert.NotNil(t, container.ReadinessProbe)
	params, _ := DNSAutoscalerDefaults(container)
	assert.True(t, params.Linear.PreventSinglePointFailure)
	assert.NotNil(t, redacted.Pods[0].Spec.Volumes[0].Secret, "a volume keeps its type")
	assert.Equal(t, before, written(t, objects, YAML), "the originals must not change")
	assert.Equal(t, redacted, Redact(redacted, cluster.DefaultNamespace))
}

func TestRedactTakesAnyObjectOfEveryKind(t *testing.T) {
	var objects cluster.Objects
	filler := randfill.NewWithSeed(1).NilChance(0.3).NumElements(1, 2)
	const copies = 5
	for _, kind := range cluster.AllKinds {
		for range copies {
			object := kind.New()
			filler.Funcs(skipRawExtensions).Fill(object)
			object.SetName(cluster.StateConfigMap)
			object.SetNamespace(cluster.DefaultNamespace)
			kind.Add(&objects, object)
		}
	}
	redacted := Redact(objects, cluster.DefaultNamespace)
	for _, kind := range cluster.AllKinds {
		require.Len(t, kind.Items(&redacted), copies, kind.Kind)
		for _, object := range kind.Items(&redacted) {
			assert.Empty(t, object.GetAnnotations(), kind.Kind)
			assert.Empty(t, object.GetManagedFields(), kind.Kind)
		}
	}
}

// skipRawExtensions leaves out the one API type that holds an interface.
func skipRawExtensions(*runtime.RawExtension, randfill.Continue) {}

func TestWrittenDumpReadsBack(t *testing.T) {
	objects := Redact(mustRead(t, testdata(t, "private.yaml")), cluster.DefaultNamespace)
	for _, format := range []Format{JSON, YAML} {
		output := written(t, objects, format)
		assert.Equal(t, output, written(t, mustRead(t, output), format))
	}
	assert.Empty(t, objects.Nodes[0].Kind, "the originals must not change")
	require.ErrorContains(t, Write(&strings.Builder{}, objects, "table"), `unknown format "table"`)
}
