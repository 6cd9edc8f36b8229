package advice

import (
	"encoding/json"

	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/intstr"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/operators"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/text"
)

// entries are labels or annotations in a merge patch, where nil takes one away.
type entries map[string]*string

type podMetadata struct {
	Labels      entries `json:"labels,omitempty"`
	Annotations entries `json:"annotations,omitempty"`
}

type templatePatch struct {
	Template struct {
		Metadata podMetadata `json:"metadata"`
	} `json:"template"`
}

// patch returns the change to the pod's template, or nil if there is none that a user could make.
func (d Definition) patch(change podMetadata) *ebbv1.Manifest {
	apiVersion, known := templated[d.owner.GroupKind()]
	if _, managed := operators.Of(d.cluster, d.pod); managed || !known {
		return nil
	}
	var spec templatePatch
	spec.Template.Metadata = change
	return newManifest(metav1.TypeMeta{APIVersion: apiVersion, Kind: d.owner.Kind}, d.owner.Namespace, d.owner.Name, encode(spec))
}

var budgetType = metav1.TypeMeta{APIVersion: policyv1.SchemeGroupVersion.String(), Kind: "PodDisruptionBudget"}

// NewBudget returns a budget that lets one of the pods with these labels go at a time.
func NewBudget(namespace, name string, labels map[string]string) *ebbv1.Manifest {
	return newManifest(budgetType, namespace, name, encode(policyv1.PodDisruptionBudgetSpec{
		Selector: &metav1.LabelSelector{MatchLabels: labels}, MaxUnavailable: new(intstr.FromInt32(1)),
	}))
}

// OneAtATime returns the patch after which a budget lets one pod go at a time.
func OneAtATime(budget *policyv1.PodDisruptionBudget) *ebbv1.Manifest {
	return newManifest(budgetType, budget.Namespace, budget.Name, json.RawMessage(`{"minAvailable":null,"maxUnavailable":1}`))
}

// LetUnreadyGo returns the patch after which a budget protects only Ready pods.
func LetUnreadyGo(budget *policyv1.PodDisruptionBudget) *ebbv1.Manifest {
	return newManifest(budgetType, budget.Namespace, budget.Name, json.RawMessage(`{"unhealthyPodEvictionPolicy":"AlwaysAllow"}`))
}

// Patch returns a fix that a merge patch makes.
func Patch(advice string, patch *ebbv1.Manifest) ebbv1.Fix {
	return ebbv1.Fix{Advice: advice, Command: patchCommand(patch), Manifest: patch}
}

func patchCommand(patch *ebbv1.Manifest) string {
	target := cluster.Ref{Group: schema.FromAPIVersionAndKind(patch.APIVersion, patch.Kind).Group, Kind: patch.Kind, Name: patch.Name}.KubectlName()
	if patch.TypeMeta == budgetType {
		target = "pdb/" + patch.Name
	}
	return text.Kubectl("-n", patch.Namespace, "patch", target, "--type=merge", "-p", `{"spec":`+string(patch.Spec)+"}")
}

func newManifest(kind metav1.TypeMeta, namespace, name string, spec json.RawMessage) *ebbv1.Manifest {
	return &ebbv1.Manifest{TypeMeta: kind, ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: spec}
}

func encode[T templatePatch | policyv1.PodDisruptionBudgetSpec](spec T) json.RawMessage {
	data, err := json.Marshal(spec)
	utilruntime.Must(err) // They hold only strings and numbers.
	return data
}
