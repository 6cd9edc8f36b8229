package azure

import (
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/ebb-autoscaler/ebb/pools/internal/kit"
	"github.com/ebb-autoscaler/ebb/pools/nodetemplate"
)

const templateTagPrefix = "k8s.io_cluster-autoscaler_node-template_"

// A tag's name cannot hold a slash. These are the escapes of the autoscaler's
// own provider, which reads ~2 differently in the name of a resource.
var (
	keyEscapes      = strings.NewReplacer("_", "/", "~2", "_")
	resourceEscapes = strings.NewReplacer("_", "/", "~2", "/")
)

func applyTemplateTags(next *nodetemplate.Machine, from tags) error {
	for _, tag := range from.withPrefix(templateTagPrefix + "label_") {
		next.Labels[keyEscapes.Replace(tag.suffix)] = tag.value
	}
	for _, tag := range from.withPrefix(templateTagPrefix + "taint_") {
		taint, err := nodetemplate.ParseTaint(keyEscapes.Replace(tag.suffix), tag.value)
		if err != nil {
			return fmt.Errorf("tag %s: %w", tag.name, err)
		}
		next.Taints = kit.SetTaint(next.Taints, taint)
	}
	for _, tag := range from.withPrefix(templateTagPrefix + "resources_") {
		amount, err := resource.ParseQuantity(tag.value)
		if err != nil {
			return fmt.Errorf("tag %s: %q is not a quantity", tag.name, tag.value)
		}
		next.Resources[corev1.ResourceName(resourceEscapes.Replace(tag.suffix))] = amount
	}
	// Such a tag is there to say what pods can have, so nothing more comes off it.
	for name := range next.Resources {
		delete(next.Reserved, name)
	}
	return nil
}
