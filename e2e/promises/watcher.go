package promises

import (
	"context"
	"errors"
	"io"
	"sort"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
)

// Watcher keeps a [Record] of one cluster, in memory. It is safe for concurrent use.
type Watcher struct {
	etcd      *clientv3.Client
	auditFile io.Closer
	// failure says why the watch ended, once ended is closed.
	ended   chan struct{}
	failure error

	mu     sync.Mutex
	audit  auditLog
	record Record
	seen   Revision

	// following has judged the record so far, for [Watcher.Progress].
	followingMu sync.Mutex
	following   *judge
}

// auditLag is how long a request is given to reach the audit log after its write.
const auditLag = 2 * time.Second

// Watch starts to record the cluster whose API server runs through the tap.
// Nodes that exist already need no request from the autoscaler.
func Watch(ctx context.Context, tap *Tap, terms Terms) (*Watcher, error) {
	url, err := tap.etcdURL()
	if err != nil {
		return nil, err
	}
	auditFile, err := tap.openAuditLog()
	if err != nil {
		return nil, err
	}
	etcd, err := clientv3.New(clientv3.Config{Endpoints: []string{url}, Logger: zap.NewNop()})
	if err != nil {
		return nil, errors.Join(err, auditFile.Close())
	}
	w := &Watcher{etcd: etcd, auditFile: auditFile, audit: auditLog{source: auditFile}, ended: make(chan struct{}), record: Record{Terms: terms}}
	if err := w.list(ctx); err != nil {
		return nil, errors.Join(err, etcd.Close(), auditFile.Close())
	}
	w.following = newJudge(w.record)
	go func() {
		defer close(w.ended)
		w.failure = w.follow(context.WithoutCancel(ctx), w.revision())
	}()
	return w, nil
}

// Close ends the watch.
func (w *Watcher) Close() error {
	err := w.etcd.Close()
	<-w.ended
	return errors.Join(err, w.auditFile.Close())
}

// Verdict judges all that has happened up to now.
func (w *Watcher) Verdict(ctx context.Context) (Verdict, error) {
	if err := w.catchUp(ctx); err != nil {
		return Verdict{}, err
	}
	record, err := w.snapshot()
	if err != nil {
		return Verdict{}, err
	}
	return Judge(record), nil
}

// Progress is a [Watcher.Verdict] that judges only what is new, and so stays quick in a long run.
// It is a moment behind and has no leftovers, so it cannot have the last word.
func (w *Watcher) Progress(ctx context.Context) (Verdict, error) {
	if err := w.catchUp(ctx); err != nil {
		return Verdict{}, err
	}
	w.followingMu.Lock()
	defer w.followingMu.Unlock()
	record, err := w.snapshot()
	if err != nil {
		return Verdict{}, err
	}
	w.following.replay(record, sort.Search(len(record.Changes), func(i int) bool { return record.End.Sub(record.Changes[i].At) < auditLag }))
	return w.following.verdict, nil
}

// snapshot need not copy the record's lists, which are only appended to.
func (w *Watcher) snapshot() (record Record, err error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	record = w.record
	record.End = time.Now()
	record.Requests, err = w.audit.read()
	return record, err
}

func (w *Watcher) revision() Revision {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.seen
}
