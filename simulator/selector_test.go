package simulator

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	ct "github.com/ebb-autoscaler/ebb/internal/testing/clustertest"
)

func oneOf[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }

func randomLabels(random *rand.Rand) map[string]string {
	drawn := map[string]string{}
	for range random.IntN(4) {
		drawn[oneOf(random, "tier", "team", "track")] = oneOf(random, "a", "b")
	}
	return drawn
}

func randomSelector(random *rand.Rand) *metav1.LabelSelector {
	key := oneOf(random, "tier", "team", "track")
	expression := func(operator metav1.LabelSelectorOperator, values ...string) *metav1.LabelSelector {
		return &metav1.LabelSelector{
			MatchLabels:      oneOf(random, nil, randomLabels(random)),
			MatchExpressions: []metav1.LabelSelectorRequirement{{Key: key, Operator: operator, Values: values}},
		}
	}
	return oneOf(random, nil, &metav1.LabelSelector{MatchLabels: randomLabels(random)}, &metav1.LabelSelector{MatchLabels: map[string]string{key: "a"}},
		expression(metav1.LabelSelectorOpIn, "a", oneOf(random, "a", "b")), expression(metav1.LabelSelectorOpNotIn, "a"),
		expression(metav1.LabelSelectorOpExists), expression(metav1.LabelSelectorOpDoesNotExist))
}

// entangle puts pods in several namespaces, one of them unlisted, with rules that select across apps.
func entangle(b *ct.Builder, random *rand.Rand) {
	for _, name := range []string{"default", "shop"} {
		b.Namespaces = append(b.Namespaces, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name, Labels: randomLabels(random)}})
	}
	for _, pod := range b.Pods {
		maps.Copy(pod.Labels, randomLabels(random))
		if len(pod.Spec.Volumes) == 0 {
			pod.Namespace = oneOf(random, "default", "default", "default", "shop", "unlisted")
		}
		if random.IntN(12) == 0 {
			pod.DeletionTimestamp = &metav1.Time{}
		}
		topology := oneOf(random, corev1.LabelHostname, corev1.LabelTopologyZone)
		terms := []corev1.PodAffinityTerm{{
			TopologyKey: topology, LabelSelector: randomSelector(random),
			Namespaces: oneOf(random, nil, nil, []string{"shop"}), NamespaceSelector: randomSelector(random),
		}}
		switch random.IntN(10) {
		case 0, 1:
			pod.Spec.Affinity = &corev1.Affinity{PodAntiAffinity: &corev1.PodAntiAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}}
		case 2:
			pod.Spec.Affinity = &corev1.Affinity{PodAffinity: &corev1.PodAffinity{RequiredDuringSchedulingIgnoredDuringExecution: terms}}
		case 3, 4:
			ct.Spread(randomSelector(random), topology)(&pod.Spec)
		case 5, 6, 7:
			ct.PrefersSpread(randomSelector(random), topology)(&pod.Spec)
		}
		for i := range pod.Spec.TopologySpreadConstraints {
			c := &pod.Spec.TopologySpreadConstraints[i]
			c.MaxSkew, c.MatchLabelKeys = 1+random.Int32N(2), oneOf(random, nil, nil, []string{"track"})
		}
	}
}

func TestAReachMatchesWhatItsSelectorsDo(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 300 {
		reach, parsed := Reach{}, []labels.Selector(nil)
		for range random.IntN(5) {
			written := randomSelector(random)
			chosen, err := metav1.LabelSelectorAsSelector(written)
			require.NoError(t, err)
			reach.Add(written)
			parsed = append(parsed, chosen)
		}
		for range 10 {
			carried := labels.Set(randomLabels(random))
			require.Equal(t, slices.ContainsFunc(parsed, func(s labels.Selector) bool { return s.Matches(carried) }), reach.MayMatch(carried))
		}
	}
}

func TestAChartsReleasesAreFiledApartAndOnce(t *testing.T) {
	b := ct.Large(ct.Uniform, 10, 1)
	ct.WithAntiAffinity(b)
	ct.WithHelmLabels(b)
	s, reach := simulate(t, b), Reach{}
	for _, pod := range b.Pods {
		if pod.Spec.Affinity == nil || pod.Spec.Affinity.PodAntiAffinity == nil {
			continue
		}
		reach.Add(pod.Spec.Affinity.PodAntiAffinity.RequiredDuringSchedulingIgnoredDuringExecution[0].LabelSelector)
		rarest, _ := s.snapshot.rarestOf(s.snapshot.parser.affinityOf(pod).repels[0])
		assert.Equal(t, "app.kubernetes.io/instance", rarest[0].key)
	}
	for _, index := range []selectorIndex{selectorIndex(reach), s.snapshot.repelling.selectors} {
		require.Len(t, index, len(b.Deployments))
		for l, filed := range index {
			assert.Len(t, filed, 1, l)
		}
	}
}
