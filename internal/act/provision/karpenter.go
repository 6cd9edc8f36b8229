package provision

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/ebb-autoscaler/ebb/internal/act/guarded"
	"github.com/ebb-autoscaler/ebb/internal/decide"
	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
	"github.com/ebb-autoscaler/ebb/internal/store/marks"
	"github.com/ebb-autoscaler/ebb/internal/store/state"
	"github.com/ebb-autoscaler/ebb/pools"
)

const (
	nodeClaims = "nodeclaims"
	// creationLag is how long after it was recorded a NodeClaim may still be created. It is the API server's limit on a request.
	creationLag = time.Minute
)

// driftAnnotations let Karpenter tell whether a NodePool has changed since a NodeClaim was made.
var driftAnnotations = []string{"karpenter.sh/nodepool-hash", "karpenter.sh/nodepool-hash-version"}

// Karpenter is the provisioner for NodePools. A machine is a NodeClaim, made as Karpenter makes its own.
type Karpenter struct {
	*guarded.Client
	// seen has the NodeClaims that are known to have been created.
	seen map[string]bool
}

// NewKarpenter returns a provisioner.
func NewKarpenter(client *guarded.Client) *Karpenter { return &Karpenter{client, map[string]bool{}} }

func (k *Karpenter) request(verb string, path ...string) *rest.Request {
	root := []string{"/apis", cluster.NodePoolKind.Group, cluster.NodePoolKind.Version}
	return k.Kubernetes.Discovery().RESTClient().Verb(verb).AbsPath(append(root, path...)...).SetHeader("Accept", runtime.ContentTypeJSON)
}

func get[T nodeClaim | nodePoolTemplate](ctx context.Context, request *rest.Request) (object T, err error) {
	result := request.Do(ctx)
	if err := result.Error(); err != nil {
		return object, err
	}
	body, _ := result.Raw() // Its error is the one above.
	return object, json.Unmarshal(body, &object)
}

// nodePoolTemplate is a NodePool with the whole spec of its template, of which Ebb knows only a part.
type nodePoolTemplate struct {
	metav1.ObjectMeta `json:"metadata"`
	Spec              struct {
		Template nodeClaim `json:"template"`
	} `json:"spec"`
}

type nodeClaim struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata"`
	Spec              map[string]json.RawMessage `json:"spec"`
	Status            struct {
		Conditions []metav1.Condition `json:"conditions"`
	} `json:"status,omitzero"`
}

// Launch implements [launch.Provisioner].
func (k *Karpenter) Launch(ctx context.Context, v *decide.View, machine state.Launch) error {
	pool, err := get[nodePoolTemplate](ctx, k.request("GET", cluster.NodePoolKind.Resource, machine.Pool))
	if err != nil {
		return fmt.Errorf("reading its NodePool: %w", err)
	}
	claim, err := claimOf(pool, machine)
	if err != nil {
		return err
	}
	marks.Protect(&claim.ObjectMeta, v.Namespace)
	body, err := json.Marshal(claim)
	if err == nil {
		err = k.request("POST", nodeClaims).SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body).Do(ctx).Error()
	}
	if err != nil {
		return fmt.Errorf("creating NodeClaim %s: %w", machine.NodeClaim, err)
	}
	k.seen[machine.NodeClaim] = true
	return nil
}

// claimOf narrows a NodePool's template to one machine. The NodePool's other requirements stay, so Karpenter still holds it to them.
func claimOf(pool nodePoolTemplate, machine state.Launch) (nodeClaim, error) {
	claim := pool.Spec.Template
	var (
		class        cluster.NodeClassRef
		requirements []corev1.NodeSelectorRequirement
	)
	if err := errors.Join(json.Unmarshal(claim.Spec["nodeClassRef"], &class), json.Unmarshal(claim.Spec["requirements"], &requirements)); err != nil {
		return claim, fmt.Errorf("reading the template of NodePool %s: %w", pool.Name, err)
	}
	version := cluster.NodePoolKind.GroupVersion().String()
	claim.TypeMeta, claim.Name = metav1.TypeMeta{APIVersion: version, Kind: "NodeClaim"}, machine.NodeClaim
	claim.OwnerReferences = []metav1.OwnerReference{{APIVersion: version, Kind: cluster.NodePoolKind.Kind, Name: pool.Name, UID: pool.UID}}
	metav1.SetMetaDataLabel(&claim.ObjectMeta, cluster.NodePoolLabel, pool.Name)
	metav1.SetMetaDataLabel(&claim.ObjectMeta, class.Group+"/"+strings.ToLower(class.Kind), class.Name)
	for _, key := range driftAnnotations {
		if value, has := pool.Annotations[key]; has {
			metav1.SetMetaDataAnnotation(&claim.ObjectMeta, key, value)
		}
	}
	// A provider may read only the first requirement for a key.
	requirements = slices.DeleteFunc(requirements, func(r corev1.NodeSelectorRequirement) bool { return machine.Labels[r.Key] != "" })
	for _, key := range slices.Sorted(maps.Keys(machine.Labels)) {
		requirements = append(requirements, corev1.NodeSelectorRequirement{Key: key, Operator: corev1.NodeSelectorOpIn, Values: []string{machine.Labels[key]}})
		if cluster.IsOperatorsLabel(key) {
			claim.Labels[key] = machine.Labels[key]
		}
	}
	var err error
	claim.Spec["requirements"], err = json.Marshal(requirements)
	return claim, err
}

// Failure implements [launch.Provisioner].
func (k *Karpenter) Failure(ctx context.Context, v *decide.View, machine state.Launch) (string, error) {
	claim, err := get[nodeClaim](ctx, k.request("GET", nodeClaims, machine.NodeClaim))
	switch launched := meta.FindStatusCondition(claim.Status.Conditions, "Launched"); {
	case apierrors.IsNotFound(err) && !k.seen[machine.NodeClaim] && v.Now.Sub(machine.AskedAt) < creationLag:
		return "", nil
	case apierrors.IsNotFound(err) || claim.DeletionTimestamp != nil:
		return fmt.Sprintf("its NodeClaim %s is gone, as it is when the cloud has no capacity", machine.NodeClaim), nil
	case err != nil:
		return "", fmt.Errorf("reading NodeClaim %s: %w", machine.NodeClaim, err)
	case launched != nil && launched.Status != metav1.ConditionTrue && launched.Reason != "AwaitingReconciliation":
		// Karpenter would try again for minutes, and provisions nothing else meanwhile.
		return launched.Message, nil
	}
	return "", nil
}

// Withdraw implements [launch.Provisioner]. Should a node come at this moment, Karpenter drains it.
func (k *Karpenter) Withdraw(ctx context.Context, _ *decide.View, machine state.Launch) error {
	delete(k.seen, machine.NodeClaim)
	return k.deleteClaim(ctx, machine.NodeClaim)
}

// DeleteMachine deletes a node's NodeClaim. [pools.IsRefusal] is true of an error after which it is known to run on.
func (k *Karpenter) DeleteMachine(ctx context.Context, n *decide.Node) error {
	err := k.deleteClaim(ctx, cluster.NodeClaimOf(n.Node))
	if guarded.WasRefused(err) {
		return fmt.Errorf("%w: %w", pools.ErrDenied, err)
	}
	return err
}

func (k *Karpenter) deleteClaim(ctx context.Context, name string) error {
	if name == "" {
		return fmt.Errorf("%w: it has no NodeClaim", pools.ErrInvalid) // The request would be for all of them.
	}
	if err := k.request("DELETE", nodeClaims, name).Do(ctx).Error(); err != nil && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting NodeClaim %s: %w", name, err)
	}
	return nil
}

// Release lets Karpenter remove each machine of Ebb's that no replacement is about to fill. This one rule covers
// a finished replacement, a withdrawal, a crash and a record that was lost.
func (k *Karpenter) Release(ctx context.Context, v *decide.View) (changed bool, err error) {
	for _, n := range v.Nodes {
		if !marks.IsProtectedBy(n, v.Namespace) || marks.IsBeingDeleted(n.Node) || v.State.Replacement.Protects(n.Name) || v.State.Replacement.Awaits(n.Labels[cluster.NodePoolLabel]) {
			continue
		}
		releaseErr := k.release(ctx, n.Node)
		if releaseErr != nil {
			releaseErr = fmt.Errorf("taking the protection off node %s: %w", n.Name, releaseErr)
		}
		changed, err = changed || releaseErr == nil, errors.Join(err, releaseErr)
	}
	return changed, err
}

// release goes by the node, so that comes last. It is what Karpenter reads, so it goes even if the NodeClaim cannot be changed.
func (k *Karpenter) release(ctx context.Context, node *corev1.Node) error {
	if claim := cluster.NodeClaimOf(node); claim != "" {
		delete(k.seen, claim)
		dropped := map[string]*string{}
		for _, key := range marks.Protection(node) {
			dropped[key] = nil
		}
		patch, err := json.Marshal(map[string]map[string]map[string]*string{"metadata": {"annotations": dropped}})
		if err == nil {
			err = k.request("PATCH", nodeClaims, claim).SetHeader("Content-Type", string(types.MergePatchType)).Body(patch).Do(ctx).Error()
		}
		if err != nil && !guarded.WasRefused(err) {
			return err
		}
	}
	_, err := k.PatchNode(ctx, node, func(n *corev1.Node) {
		for _, key := range marks.Protection(node) {
			delete(n.Annotations, key)
		}
	})
	return err
}
