package state

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/util/retry"

	"github.com/ebb-autoscaler/ebb/internal/snapshot/cluster"
)

// Store writes Ebb's ConfigMaps. Sidecars and commands share them, so every
// write is guarded by the version that it read.
type Store struct {
	Client    kubernetes.Interface
	Namespace string
	// Memory is what a lost state is put back from. Without it, the copy in the status serves.
	Memory *Memory
}

// Get asks the API server for the state. It shows a lost one as [Store.Update] would put it back.
func (s Store) Get(ctx context.Context) (*State, error) {
	configMap, err := s.fetch(ctx, cluster.StateConfigMap)
	if err != nil {
		return nil, err
	}
	return s.open(ctx, configMap)
}

// fetch returns nil if there is no such ConfigMap.
func (s Store) fetch(ctx context.Context, name string) (*corev1.ConfigMap, error) {
	configMap, err := s.Client.CoreV1().ConfigMaps(s.Namespace).Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("reading ConfigMap %s/%s: %w", s.Namespace, name, err)
	}
	return configMap, nil
}

// Update applies edit to the latest state, and returns the ConfigMap as stored. After a conflict it calls edit again.
// Whoever is the first to find the state lost puts it back, paused, so that no write can pass it off as a new one.
func (s Store) Update(ctx context.Context, edit func(*State)) (*corev1.ConfigMap, error) {
	written, err := s.write(ctx, cluster.StateConfigMap, stateKey, func(configMap *corev1.ConfigMap) ([]byte, error) {
		current, err := s.open(ctx, configMap)
		if err != nil {
			return nil, err
		}
		if current.isJustRecovered && !isMissing(configMap) {
			configMap.Data[damagedKey] = configMap.Data[stateKey]
		}
		edit(current)
		current.Version = stateFormat.Version
		return json.MarshalIndent(json.RawMessage(stateFormat.Encode(current, []byte(configMap.Data[stateKey]))), "", "  ")
	})
	if err == nil {
		s.Memory.See(written)
	}
	return written, err
}

// Publish replaces the status. It is derived data, so whatever was there can go.
func (s Store) Publish(ctx context.Context, status Status) error {
	status.Version = statusFormat.Version
	_, err := s.write(ctx, cluster.StatusConfigMap, statusKey, func(*corev1.ConfigMap) ([]byte, error) {
		return json.Marshal(status)
	})
	return err
}

var onConflict = wait.Backoff{Steps: 8, Duration: 10 * time.Millisecond, Factor: 1.5, Jitter: 1}

func (s Store) write(ctx context.Context, name, key string, content func(*corev1.ConfigMap) ([]byte, error)) (*corev1.ConfigMap, error) {
	configMaps := s.Client.CoreV1().ConfigMaps(s.Namespace)
	raced := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	var stored *corev1.ConfigMap
	err := retry.OnError(onConflict, raced, func() error {
		configMap, err := configMaps.Get(ctx, name, metav1.GetOptions{})
		missing := apierrors.IsNotFound(err)
		if missing {
			configMap = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: s.Namespace, Name: name}}
		} else if err != nil {
			return err
		}
		data, err := content(configMap)
		if err != nil {
			return err
		}
		if configMap.Data[key] == string(data) {
			stored = configMap
			return nil
		}
		if configMap.Data == nil {
			configMap.Data = map[string]string{}
		}
		configMap.Data[key] = string(data)
		if missing {
			stored, err = configMaps.Create(ctx, configMap, metav1.CreateOptions{})
		} else {
			stored, err = configMaps.Update(ctx, configMap, metav1.UpdateOptions{})
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("writing ConfigMap %s/%s: %w", s.Namespace, name, err)
	}
	return stored, nil
}
