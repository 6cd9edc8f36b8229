package usage

import (
	"testing"
	"time"

	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const (
	onePod     = "/kubepods/burstable/pod0f8fad5b-d9cb-469f-a165-70867728950e/4f1c"
	restarted  = "/kubepods.slice/kubepods-pod0f8fad5b_d9cb_469f_a165_70867728950e.slice/cri-containerd-77ab.scope"
	anotherPod = "/kubepods/burstable/pod7c9e6679-7425-40de-944b-e07fc1f90ae7/90de"
)

// streamOf has samples at two times, in minutes.
func streamOf(pod string, first, last int64, label model.LabelName, value model.LabelValue) *model.SampleStream {
	return &model.SampleStream{
		Metric: model.Metric{"pod": model.LabelValue(pod), "container": "main", label: value},
		Values: []model.SamplePair{{Timestamp: model.TimeFromUnix(60 * first)}, {Timestamp: model.TimeFromUnix(60 * last)}},
	}
}

func TestWhatShowsSeveralClusters(t *testing.T) {
	for name, test := range map[string]struct {
		answer   model.Matrix
		isPicked bool
		want     string
	}{
		"two names":                   {answer: model.Matrix{streamOf("web-0", 0, 5, "k8s_cluster_name", "a"), streamOf("web-1", 0, 5, "k8s_cluster_name", "b")}, want: `k8s_cluster_name="a" and "b"`},
		"two pods of one name":        {answer: model.Matrix{streamOf("web-0", 0, 90, "id", onePod), streamOf("web-0", 0, 90, "id", anotherPod)}, want: "ran at once"},
		"the same, but picked":        {answer: model.Matrix{streamOf("web-0", 0, 90, "id", onePod), streamOf("web-0", 0, 90, "id", anotherPod)}, isPicked: true},
		"a scraper that adds no name": {answer: model.Matrix{streamOf("web-0", 0, 90, "cluster", "a"), streamOf("web-0", 0, 90, "job", "b")}},
		"a name on a stranger's pod":  {answer: model.Matrix{streamOf("web-0", 0, 90, "cluster", "a"), streamOf("db-0", 0, 90, "cluster", "b")}},
		"two cgroups of one pod":      {answer: model.Matrix{streamOf("web-0", 0, 90, "id", onePod), streamOf("web-0", 0, 90, "id", restarted)}},
		"a pod that is replaced":      {answer: model.Matrix{streamOf("web-0", 0, 200, "id", onePod), streamOf("web-0", 190, 400, "id", anotherPod)}},
		"a static pod that is rolled back": {answer: model.Matrix{
			streamOf("web-0", 390, 600, "id", restarted), streamOf("web-0", 0, 200, "id", onePod), streamOf("web-0", 190, 400, "id", anotherPod),
		}},
	} {
		err := newOrigins(test.isPicked).check(test.answer, ownersByNamespace(newFixture().Cluster())["default"])
		if test.want == "" {
			assert.NoError(t, err, name)
		} else {
			assert.ErrorContains(t, err, test.want, name)
		}
	}
}

func TestASecondClusterIsNoticedAcrossShortReads(t *testing.T) {
	f, o := newFixture(), newOrigins(false)
	read := func(minute int64) error {
		defer o.forget(f.history, time.Unix(60*minute, 0))
		answer := model.Matrix{streamOf("web-0", minute, minute, "id", onePod), streamOf("web-0", minute, minute, "id", anotherPod)}
		return o.check(answer, ownersByNamespace(f.Cluster())["default"])
	}
	for minute := int64(0); minute <= 60; minute += 5 {
		require.NoError(t, read(minute))
	}
	assert.ErrorContains(t, read(65), "--prometheus-cluster-labels")
}
