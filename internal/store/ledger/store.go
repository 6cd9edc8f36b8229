package ledger

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/util/retry"
)

const (
	versionKey = "version"
	logKey     = "log.json"
)

// rivalry spaces out writers that keep getting in each other's way.
var rivalry = wait.Backoff{Steps: 10, Duration: 10 * time.Millisecond, Factor: 1.6, Jitter: 1}

// Append adds entries and waits for the write. A process that must not wait uses a [Writer].
func (b Book[E]) Append(ctx context.Context, client kubernetes.Interface, namespace string, entries ...E) error {
	added := batch[E]{writer: rand.Text()}
	var number uint64
	for _, entry := range entries {
		number++
		added.records = append(added.records, Record[E]{Number: number, Entry: entry})
	}
	return b.write(ctx, client.CoreV1().ConfigMaps(namespace), added)
}

// List returns the entries, newest first. There are none until the ConfigMap exists.
func (b Book[E]) List(ctx context.Context, client kubernetes.Interface, namespace string) ([]E, error) {
	configMap, _, err := b.fetch(ctx, client.CoreV1().ConfigMaps(namespace))
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", b.Title, err)
	}
	l, err := b.decode(configMap)
	if err != nil {
		return nil, err
	}
	entries := b.since(l, 0)
	slices.Reverse(entries)
	return entries, nil
}

func (b Book[E]) write(ctx context.Context, configMaps corev1client.ConfigMapInterface, added batch[E]) error {
	if len(added.records) == 0 {
		return nil
	}
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	if err := retry.OnError(rivalry, lostRace, func() error { return b.tryWrite(ctx, configMaps, added) }); err != nil {
		return fmt.Errorf("write %s: %w", b.Title, err)
	}
	return nil
}

func (b Book[E]) tryWrite(ctx context.Context, configMaps corev1client.ConfigMapInterface, added batch[E]) error {
	configMap, exists, err := b.fetch(ctx, configMaps)
	if err != nil {
		return err
	}
	l, err := b.decode(configMap)
	if err != nil {
		return err
	}
	if err := b.merge(l, added); err != nil {
		return err
	}
	if err := b.encode(l, configMap); err != nil {
		return err
	}
	if exists {
		_, err = configMaps.Update(ctx, configMap, metav1.UpdateOptions{})
	} else {
		_, err = configMaps.Create(ctx, configMap, metav1.CreateOptions{})
	}
	return err
}

// fetch returns the log's ConfigMap, or an empty one to create.
func (b Book[E]) fetch(ctx context.Context, configMaps corev1client.ConfigMapInterface) (_ *corev1.ConfigMap, exists bool, _ error) {
	configMap, err := configMaps.Get(ctx, b.ConfigMap, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		labels := map[string]string{"app.kubernetes.io/managed-by": "ebb"}
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: b.ConfigMap, Labels: labels}}, false, nil
	}
	return configMap, err == nil, err
}

func (b Book[E]) decode(configMap *corev1.ConfigMap) (*log[E], error) {
	if len(configMap.Data) == 0 {
		return &log[E]{ID: rand.Text()}, nil
	}
	name := configMap.Namespace + "/" + configMap.Name
	version, err := strconv.Atoi(configMap.Data[versionKey])
	if err == nil && version > b.Version {
		return nil, fmt.Errorf("%s was written by a newer Ebb: ConfigMap %s has format %d and this Ebb knows format %d; upgrade Ebb", b.Title, name, version, b.Version)
	}
	var l log[E]
	if err == nil {
		err = json.Unmarshal([]byte(configMap.Data[logKey]), &l)
	}
	if err != nil {
		return nil, fmt.Errorf("%s in ConfigMap %s is damaged; delete it to start a new one: %w", b.Title, name, err)
	}
	return &l, nil
}

func (b Book[E]) encode(l *log[E], configMap *corev1.ConfigMap) error {
	encoded, err := json.Marshal(l)
	if err != nil {
		return err
	}
	configMap.Data = map[string]string{versionKey: strconv.Itoa(b.Version), logKey: string(encoded)}
	return nil
}
