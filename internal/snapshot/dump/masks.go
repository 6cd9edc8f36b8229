package dump

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"

	"github.com/go-json-experiment/json"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// mask is what troubleshoot.sh writes over a value, without and with --tokenize.
var mask = regexp.MustCompile(`\*\*\*(?:HIDDEN|TOKEN_\w+)\*\*\*`)

var errMasked = errors.New("a redactor has hidden the value, and Ebb needs it; collect the support bundle without that redactor, or use ebb snapshot")

func isMasked(raw []byte) bool { return bytes.Contains(raw, []byte("***")) && mask.Match(raw) }

// checkUnmasked refuses a mask where it would make different things look the same:
// nodes named by their addresses would become one. Elsewhere it does no harm.
func checkUnmasked(object cluster.Object, raw []byte) error {
	if !isMasked(raw) {
		return nil
	}
	for _, field := range decisiveFields(object) {
		if value, err := json.Marshal(field.value, jsonOptions); err == nil && isMasked(value) {
			return fmt.Errorf("%s: %w", field.path, errMasked)
		}
	}
	return nil
}

type namedField struct {
	path  string
	value any
}

func decisiveFields(object cluster.Object) []namedField {
	fields := []namedField{{"metadata.name", object.GetName()}, {"metadata.namespace", object.GetNamespace()}}
	switch o := object.(type) {
	case *corev1.Node:
		return append(fields, namedField{"spec.taints", o.Spec.Taints},
			namedField{"metadata.labels", []string{o.Labels[corev1.LabelHostname], o.Labels[corev1.LabelTopologyZone]}})
	case *corev1.Pod:
		return append(fields, namedField{"spec.nodeName", o.Spec.NodeName}, namedField{"spec.nodeSelector", o.Spec.NodeSelector},
			namedField{"spec.affinity", o.Spec.Affinity}, namedField{"spec.topologySpreadConstraints", o.Spec.TopologySpreadConstraints})
	case *corev1.PersistentVolume:
		return append(fields, namedField{"spec.nodeAffinity", o.Spec.NodeAffinity})
	case *policyv1.PodDisruptionBudget:
		return append(fields, namedField{"spec", o.Spec})
	}
	return fields
}
