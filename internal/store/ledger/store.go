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
func (l Log[E]) Append(ctx context.Context, client kubernetes.Interface, namespace string, entries ...E) error {
	added := batch[E]{writer: rand.Text()}
	var number uint64
	for _, entry := range entries {
		number++
		added.records = append(added.records, Record[E]{Number: number, Entry: entry})
	}
	return l.write(ctx, client.CoreV1().ConfigMaps(namespace), added)
}

// List returns the entries, newest first. There are none until the ConfigMap exists.
func (l Log[E]) List(ctx context.Context, client kubernetes.Interface, namespace string) ([]E, error) {
	stored, err := l.Read(ctx, client, namespace)
	return l.Entries(stored), err
}

// Read returns all that is stored.
func (l Log[E]) Read(ctx context.Context, client kubernetes.Interface, namespace string) (Stored[E], error) {
	configMap, _, err := l.fetch(ctx, client.CoreV1().ConfigMaps(namespace))
	if err != nil {
		return Stored[E]{}, fmt.Errorf("read %s: %w", l.Title, err)
	}
	c, err := l.decode(configMap)
	if err != nil {
		return Stored[E]{}, err
	}
	return Stored[E]{ID: c.ID, Records: c.Records, Attachments: configMap.BinaryData}, nil
}

// Entries returns those that are stored, newest first.
func (l Log[E]) Entries(stored Stored[E]) []E {
	entries := l.since(stored.Records, 0)
	slices.Reverse(entries)
	return entries
}

func (l Log[E]) write(ctx context.Context, configMaps corev1client.ConfigMapInterface, added batch[E]) error {
	if len(added.records) == 0 {
		return nil
	}
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	if err := retry.OnError(rivalry, lostRace, func() error { return l.tryWrite(ctx, configMaps, added) }); err != nil {
		return fmt.Errorf("write %s: %w", l.Title, err)
	}
	return nil
}

func (l Log[E]) tryWrite(ctx context.Context, configMaps corev1client.ConfigMapInterface, added batch[E]) error {
	configMap, exists, err := l.fetch(ctx, configMaps)
	if err != nil {
		return err
	}
	c, err := l.decode(configMap)
	if err != nil {
		return err
	}
	l.merge(c, added)
	if l.Digest != nil {
		configMap.BinaryData = l.Digest(Stored[E]{ID: c.ID, Records: c.Records, Attachments: configMap.BinaryData})
	}
	if err := l.trim(c); err != nil {
		return err
	}
	if err := l.encode(c, configMap); err != nil {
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
func (l Log[E]) fetch(ctx context.Context, configMaps corev1client.ConfigMapInterface) (_ *corev1.ConfigMap, exists bool, _ error) {
	configMap, err := configMaps.Get(ctx, l.ConfigMap, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		labels := map[string]string{"app.kubernetes.io/managed-by": "ebb"}
		return &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: l.ConfigMap, Labels: labels}}, false, nil
	}
	return configMap, err == nil, err
}

func (l Log[E]) decode(configMap *corev1.ConfigMap) (*contents[E], error) {
	if len(configMap.Data) == 0 {
		return &contents[E]{ID: rand.Text()}, nil
	}
	name := configMap.Namespace + "/" + configMap.Name
	version, err := strconv.Atoi(configMap.Data[versionKey])
	if err == nil && version > l.Version {
		return nil, fmt.Errorf("%s was written by a newer Ebb: ConfigMap %s has format %d and this Ebb knows format %d; upgrade Ebb", l.Title, name, version, l.Version)
	}
	var c contents[E]
	if err == nil {
		err = json.Unmarshal([]byte(configMap.Data[logKey]), &c)
	}
	if err != nil {
		return nil, fmt.Errorf("%s in ConfigMap %s is damaged; delete it to start a new one: %w", l.Title, name, err)
	}
	return &c, nil
}

func (l Log[E]) encode(c *contents[E], configMap *corev1.ConfigMap) error {
	encoded, err := json.Marshal(c)
	if err != nil {
		return err
	}
	configMap.Data = map[string]string{versionKey: strconv.Itoa(l.Version), logKey: string(encoded)}
	return nil
}
