package storm

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ebb-autoscaler/ebb/e2e/rig"
)

const (
	stateConfigMap, stateKey = "ebb-state", "state.json"
	releaseAnnotation        = "ebb.dev/released"
	costAnnotation           = "ebb.dev/deletion-cost"
	// storedSwitch is set once at the start, and has to outlast every loss of the state.
	storedSwitch = `"enabled": true`
)

// spoil removes a record or cuts it in half, and reports whether there was one.
func spoil(records map[string]string, key string, pick int) bool {
	record, found := records[key]
	if found && pick%2 == 0 {
		records[key] = record[:len(record)/2]
	} else {
		delete(records, key)
	}
	return found
}

func (s *stage) spoilClaim(ctx context.Context, d draw) (bool, error) {
	nodes, err := s.awaitNodes(ctx, isHeldByEbb)
	if len(nodes) == 0 {
		return false, err
	}
	return s.editNode(ctx, nodes[d.pick/2%len(nodes)], func(node *corev1.Node) bool {
		return isHeldByEbb(node) && spoil(node.Annotations, rig.ClaimAnnotation, d.pick)
	})
}

// spoilPodRecords keeps looking, since a release lasts only a moment.
func (s *storm) spoilPodRecords(ctx context.Context, dice *rand.Rand) error {
	pick := dice.Int()
	pause(ctx, between(dice, time.Second, 4*time.Second))
	pods := s.rig.Client.CoreV1().Pods(corev1.NamespaceDefault)
	listed, err := pods.List(ctx, metav1.ListOptions{ResourceVersion: "0"})
	if err != nil {
		return nil //nolint:nilerr // The API server may be away.
	}
	for key, count := range map[string]*int{releaseAnnotation: &s.report.SpoiltReleases, costAnnotation: &s.report.SpoiltCosts} {
		i := slices.IndexFunc(listed.Items, func(pod corev1.Pod) bool {
			return pod.DeletionTimestamp == nil && strings.HasSuffix(pod.Annotations[key], "}")
		})
		if i < 0 {
			continue
		}
		pod := &listed.Items[i]
		spoil(pod.Annotations, key, pick)
		if _, err := pods.Update(ctx, pod, metav1.UpdateOptions{}); err == nil {
			*count++
		}
	}
	return nil
}

// spoilState fails the run unless Ebb puts the state back, paused. It then resumes, as an operator would.
func (s *stage) spoilState(ctx context.Context, d draw) (bool, error) {
	ctx = context.WithoutCancel(ctx)
	if _, err := s.spoilConfigMap(ctx, stateConfigMap, stateKey, d.pick); err != nil {
		return false, err
	}
	err := s.rig.WaitFor(ctx, "Ebb to put its state back", func(ctx context.Context) error {
		configMap, err := s.rig.Client.CoreV1().ConfigMaps(rig.Namespace).Get(ctx, stateConfigMap, metav1.GetOptions{})
		if err != nil {
			return err
		}
		if state := configMap.Data[stateKey]; !strings.Contains(state, `"lost"`) || !strings.Contains(state, storedSwitch) {
			return fmt.Errorf("it is %s", state)
		}
		return nil
	})
	if err != nil {
		return false, err
	}
	return true, s.rig.WaitFor(ctx, "ebb resume", func(ctx context.Context) error { return s.command(ctx, "resume") })
}

// spoilOtherRecord deletes in the end what it has damaged, since Ebb leaves most such records to an operator.
func (s *stage) spoilOtherRecord(ctx context.Context, d draw) (bool, error) {
	records := []struct{ configMap, key string }{
		{"ebb-status", "status.json"}, {"ebb-savings", "savings.json"}, {"ebb-events", "log.json"}, {"ebb-traces", "log.json"}, {stateConfigMap, "demand.json"},
	}
	record := records[d.pick/3%len(records)]
	how := d.pick
	if record.configMap == stateConfigMap {
		how = cutInHalf
	}
	landed, err := s.spoilConfigMap(ctx, record.configMap, record.key, how)
	if err != nil || how%3 == deleteConfigMap {
		return landed, err
	}
	pause(ctx, d.lasts)
	if how = deleteConfigMap; record.configMap == stateConfigMap {
		how = removeKey
	}
	_, err = s.spoilConfigMap(context.WithoutCancel(ctx), record.configMap, record.key, how)
	return landed, err
}

// The ways to spoil a record in a ConfigMap.
const (
	cutInHalf = iota
	removeKey
	deleteConfigMap
)

func (s *stage) spoilConfigMap(ctx context.Context, name, key string, pick int) (landed bool, err error) {
	configMaps := s.rig.Client.CoreV1().ConfigMaps(rig.Namespace)
	err = s.rig.WaitFor(ctx, "a write to ConfigMap "+name, func(ctx context.Context) error {
		configMap, err := configMaps.Get(ctx, name, metav1.GetOptions{})
		switch {
		case err != nil:
		case pick%3 == deleteConfigMap:
			landed, err = true, configMaps.Delete(ctx, name, metav1.DeleteOptions{})
		default:
			landed = spoil(configMap.Data, key, pick%3)
			_, err = configMaps.Update(ctx, configMap, metav1.UpdateOptions{})
		}
		return ignore(err, apierrors.IsNotFound)
	})
	return landed, err
}
