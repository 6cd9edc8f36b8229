package kwok

import (
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/yaml"

	"github.com/ebb-autoscaler/ebb/pools"
	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
)

const (
	// configMapName is the ConfigMap that defines the groups.
	configMapName = "ebb-kwok"
	groupsKey     = "groups.yaml"
)

// Group defines one node group.
type Group struct {
	// ID is the value of [PoolLabel] on the group's nodes.
	ID      pools.ID `json:"id"`
	MinSize int      `json:"minSize"`
	MaxSize int      `json:"maxSize"`
	// Fixed makes the group one with autoscaling turned off.
	Fixed bool `json:"fixed,omitempty"`
	// Template gives new nodes their labels, taints and resources. A group
	// without one cannot grow.
	Template *corev1.Node `json:"template,omitempty"`
}

// Install writes the group definitions, replacing any earlier ones. It creates no nodes.
func Install(ctx context.Context, client kubernetes.Interface, namespace string, groups []Group) error {
	configMap := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: configMapName, Namespace: namespace}}
	if err := encodeGroups(configMap, groups); err != nil {
		return err
	}
	configMaps := client.CoreV1().ConfigMaps(namespace)
	_, err := configMaps.Create(ctx, configMap, metav1.CreateOptions{})
	if apierrors.IsAlreadyExists(err) {
		_, err = configMaps.Update(ctx, configMap, metav1.UpdateOptions{})
	}
	if err != nil {
		return fmt.Errorf("write ConfigMap %s/%s: %w", namespace, configMapName, kit.MarkDenial(err))
	}
	return nil
}

// Groups reads the group definitions.
func Groups(ctx context.Context, client kubernetes.Interface, namespace string) ([]Group, error) {
	_, groups, err := readGroups(ctx, client, namespace)
	return groups, err
}

func readGroups(ctx context.Context, client kubernetes.Interface, namespace string) (*corev1.ConfigMap, []Group, error) {
	configMap, err := client.CoreV1().ConfigMaps(namespace).Get(ctx, configMapName, metav1.GetOptions{})
	var groups []Group
	if err == nil {
		groups, err = decodeGroups(configMap)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("read ConfigMap %s/%s: %w", namespace, configMapName, kit.MarkDenial(err))
	}
	return configMap, groups, nil
}

func decodeGroups(configMap *corev1.ConfigMap) ([]Group, error) {
	text, found := configMap.Data[groupsKey]
	if !found {
		return nil, fmt.Errorf("it has no key %s", groupsKey)
	}
	var groups []Group
	if err := yaml.UnmarshalStrict([]byte(text), &groups); err != nil {
		return nil, err
	}
	return groups, validateGroups(groups)
}

func encodeGroups(configMap *corev1.ConfigMap, groups []Group) error {
	if err := validateGroups(groups); err != nil {
		return fmt.Errorf("%w: %w", pools.ErrInvalid, err)
	}
	text, err := yaml.Marshal(groups)
	if err != nil {
		return fmt.Errorf("encode the groups: %w", err)
	}
	configMap.Data = map[string]string{groupsKey: string(text)}
	return nil
}

func validateGroups(groups []Group) error {
	seen := sets.New[pools.ID]()
	for _, group := range groups {
		if err := group.validate(); err != nil {
			return fmt.Errorf("group %q: %w", group.ID, err)
		}
		if seen.Has(group.ID) {
			return fmt.Errorf("group %q is defined twice", group.ID)
		}
		seen.Insert(group.ID)
	}
	return nil
}

func (g Group) validate() error {
	if g.ID == "" {
		return errors.New("the id is empty")
	}
	if problems := validation.IsValidLabelValue(string(g.ID)); len(problems) > 0 {
		return fmt.Errorf("the id is not a label value: %s", strings.Join(problems, "; "))
	}
	if g.MinSize < 0 || g.MinSize > g.MaxSize {
		return fmt.Errorf("minSize %d is not between 0 and maxSize %d", g.MinSize, g.MaxSize)
	}
	return nil
}

// findGroup returns a pointer into groups.
func findGroup(groups []Group, id pools.ID) (*Group, error) {
	for i := range groups {
		if groups[i].ID == id {
			return &groups[i], nil
		}
	}
	return nil, fmt.Errorf("%w %q", pools.ErrUnknownPool, id)
}
