package promises

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/mvccpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
)

// The watcher reads etcd itself. Through the API server it would get a stream
// for each kind, and a gap in each at every restart.

// watchedKeys are the prefixes of nodes, pods, Deployments, volumes and Ebb's state.
var watchedKeys = []string{
	"/registry/minions/", "/registry/pods/", "/registry/deployments/", "/registry/persistentvolumes/", "/registry/configmaps/kube-system/ebb-state",
}

func isWatched(key []byte) bool {
	return slices.ContainsFunc(watchedKeys, func(prefix string) bool { return strings.HasPrefix(string(key), prefix) })
}

func decode(stored *mvccpb.KeyValue) (metav1.Object, error) {
	decoded, _, err := scheme.Codecs.UniversalDeserializer().Decode(stored.Value, nil, nil)
	if err != nil {
		return nil, fmt.Errorf("decoding %s: %w", stored.Key, err)
	}
	object, err := meta.Accessor(decoded)
	if err != nil {
		return nil, err
	}
	object.SetManagedFields(nil) // They are most of a record's size.
	return object, nil
}

func (w *Watcher) list(ctx context.Context) error {
	all, err := w.etcd.Get(ctx, "", clientv3.WithPrefix())
	if err != nil {
		return fmt.Errorf("reading etcd: %w", err)
	}
	w.seen = Revision(all.Header.Revision)
	for _, stored := range all.Kvs {
		if !isWatched(stored.Key) {
			continue
		}
		object, err := decode(stored)
		if err != nil {
			return err
		}
		w.record.Initial = append(w.record.Initial, object)
	}
	return nil
}

// follow watches every key, so that it sees every revision and can tell when it has caught up.
func (w *Watcher) follow(ctx context.Context, after Revision) error {
	for batch := range w.etcd.Watch(ctx, "", clientv3.WithPrefix(), clientv3.WithPrevKV(), clientv3.WithRev(int64(after)+1)) {
		if err := batch.Err(); err != nil {
			return fmt.Errorf("watching etcd: %w", err)
		}
		for _, event := range batch.Events {
			if err := w.add(event); err != nil {
				return err
			}
		}
	}
	return errors.New("the watch on etcd has ended")
}

func (w *Watcher) add(event *clientv3.Event) (err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.seen = Revision(event.Kv.ModRevision)
	if !isWatched(event.Kv.Key) {
		return nil
	}
	change, stored := Change{Revision: w.seen, At: time.Now(), Deleted: event.Type == clientv3.EventTypeDelete}, event.Kv
	if change.Deleted {
		stored = event.PrevKv
	}
	if change.Object, err = decode(stored); err != nil {
		return err
	}
	w.record.Changes = append(w.record.Changes, change)
	return nil
}

// catchUp waits until the record has every change that etcd has made by now.
func (w *Watcher) catchUp(ctx context.Context) error {
	now, err := w.etcd.Get(ctx, watchedKeys[0], clientv3.WithCountOnly())
	if err != nil {
		return fmt.Errorf("reading etcd's revision: %w", err)
	}
	for w.revision() < Revision(now.Header.Revision) {
		select {
		case <-w.ended:
			return w.failure
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}
