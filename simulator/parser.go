package simulator

import (
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	fwk "k8s.io/kube-scheduler/framework"
	"k8s.io/kubernetes/pkg/scheduler/framework"
)

// parser parses the rules that are about other pods, once for all the pods that have the same.
type parser struct {
	namespaceLabels map[string]labels.Set
	// hasListedNamespaces is true once a selector depends on their labels.
	hasListedNamespaces bool

	affinities map[encodedRule]*podAffinity
	spreads    map[encodedRule]*selector
	// selected has the namespaces that each selector of namespaces matches.
	selected map[string]sets.Set[string]
}

type encodedRule struct{ namespace, rule string }

func newParser(namespaces []*corev1.Namespace) *parser {
	p := &parser{}
	p.restart(namespaces)
	return p
}

// restart forgets what has been parsed. What it has handed out stays in use, so ask isValidFor first.
func (p *parser) restart(namespaces []*corev1.Namespace) {
	p.namespaceLabels = labelsByName(namespaces)
	p.affinities, p.spreads, p.selected = map[encodedRule]*podAffinity{}, map[encodedRule]*selector{}, map[string]sets.Set[string]{}
}

// isValidFor reports whether the selectors handed out would be the same with these namespaces.
func (p *parser) isValidFor(namespaces []*corev1.Namespace) bool {
	return !p.hasListedNamespaces || maps.EqualFunc(p.namespaceLabels, labelsByName(namespaces), maps.Equal)
}

func labelsByName(namespaces []*corev1.Namespace) map[string]labels.Set {
	byName := make(map[string]labels.Set, len(namespaces))
	for _, namespace := range namespaces {
		byName[namespace.Name] = namespace.Labels
	}
	return byName
}

func encode(message interface{ Marshal() ([]byte, error) }) string {
	encoded, err := message.Marshal()
	runtime.Must(err) // The generated encoders have no failing path for rules.
	return string(encoded)
}

// podAffinity is a pod's affinity and anti-affinity to other pods.
type podAffinity struct {
	// terms are the scheduler's own, without a pod. As there, a term that does not parse is left out.
	terms    framework.PodInfo
	isBroken bool
	// These match at least the pods that the terms do: of required affinity, of required anti-affinity and of preferred.
	seeks, repels, avoids []*selector
}

var noAffinity = &podAffinity{}

func (p *parser) affinityOf(pod *corev1.Pod) *podAffinity {
	written := pod.Spec.Affinity
	if written == nil || written.PodAffinity == nil && written.PodAntiAffinity == nil {
		return noAffinity
	}
	key := encodedRule{pod.Namespace, encode(&corev1.Affinity{PodAffinity: written.PodAffinity, PodAntiAffinity: written.PodAntiAffinity})}
	if known := p.affinities[key]; known != nil {
		return known
	}
	terms, err := framework.NewPodInfo(pod)
	a := &podAffinity{terms: *terms, isBroken: err != nil}
	a.terms.Pod, p.affinities[key] = nil, a
	if near := written.PodAffinity; near != nil {
		for _, term := range near.RequiredDuringSchedulingIgnoredDuringExecution {
			a.seeks = append(a.seeks, p.selectorOf(term, pod))
		}
	}
	if apart := written.PodAntiAffinity; apart != nil {
		for _, term := range apart.RequiredDuringSchedulingIgnoredDuringExecution {
			a.repels = append(a.repels, p.selectorOf(term, pod))
		}
		for _, preferred := range apart.PreferredDuringSchedulingIgnoredDuringExecution {
			a.avoids = append(a.avoids, p.selectorOf(preferred.PodAffinityTerm, pod))
		}
	}
	return a
}

func (p *parser) selectorOf(term corev1.PodAffinityTerm, pod *corev1.Pod) *selector {
	switch {
	case term.NamespaceSelector == nil && len(term.Namespaces) == 0:
		return newSelector(term.LabelSelector, sets.New(pod.Namespace))
	case term.NamespaceSelector == nil:
		return newSelector(term.LabelSelector, sets.New(term.Namespaces...))
	case len(term.Namespaces) == 0:
		return newSelector(term.LabelSelector, p.namespacesOf(term.NamespaceSelector))
	}
	return newSelector(term.LabelSelector, nil)
}

// manyNamespaces is more than are worth listing, since they would rule out too few pods.
const manyNamespaces = 32

// namespacesOf returns those that a selector matches, or nil if they are too many to list.
func (p *parser) namespacesOf(written *metav1.LabelSelector) sets.Set[string] {
	key := encode(written)
	selected, known := p.selected[key]
	if known {
		return selected
	}
	// A namespace that was not given counts as one without labels.
	if s := newSelector(written, nil).labels; !s.Matches(labels.Set{}) {
		selected = sets.New[string]()
		for name, namespaceLabels := range p.namespaceLabels {
			if s.Matches(namespaceLabels) {
				selected.Insert(name)
			}
		}
	}
	if len(selected) > manyNamespaces {
		selected = nil
	}
	p.selected[key], p.hasListedNamespaces = selected, p.hasListedNamespaces || selected != nil
	return selected
}

// spreadOf returns the pods that one of a pod's spread constraints selects.
func (p *parser) spreadOf(pod *corev1.Pod, constraint corev1.TopologySpreadConstraint) *selector {
	if constraint.LabelSelector == nil {
		return newSelector(nil, nil)
	}
	written := *constraint.LabelSelector
	for _, key := range constraint.MatchLabelKeys {
		if value, ok := pod.Labels[key]; ok {
			own := metav1.LabelSelectorRequirement{Key: key, Operator: metav1.LabelSelectorOpIn, Values: []string{value}}
			written.MatchExpressions = append(slices.Clip(written.MatchExpressions), own)
		}
	}
	key := encodedRule{pod.Namespace, encode(&written)}
	if p.spreads[key] == nil {
		p.spreads[key] = newSelector(&written, sets.New(pod.Namespace))
	}
	return p.spreads[key]
}

// resident is a pod on a node, with its requests summed and its affinity parsed.
type resident struct {
	framework.PodInfo
	weight   fwk.PodResource
	affinity *podAffinity
}

func newResident(pod *corev1.Pod, weight fwk.PodResource, affinity *podAffinity) *resident {
	r := &resident{PodInfo: affinity.terms, weight: weight, affinity: affinity}
	r.Pod = pod
	return r
}

func (r *resident) CalculateResource() fwk.PodResource { return r.weight }
