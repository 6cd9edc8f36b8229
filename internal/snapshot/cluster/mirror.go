package cluster

import (
	"sync"

	"k8s.io/client-go/tools/cache"
)

// Mirror follows a cluster event by event. Each [Cluster] that it returns is
// built on the last, so that nobody lists or sorts what has not changed.
// It is safe for concurrent use.
type Mirror struct {
	mu   sync.Mutex
	last *Cluster
	// pending has the changes since last, by the name of their kind.
	pending map[string]edits
}

// NewMirror returns a Mirror that starts from the given cluster.
func NewMirror(start *Cluster) *Mirror { return &Mirror{last: start, pending: map[string]edits{}} }

// Put adds an object or replaces the one of its name. Nobody may edit it afterwards.
func (m *Mirror) Put(kind Kind, object Object) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.editsOf(kind)[cache.MetaObjectToName(object)] = object
}

// Delete removes the named object, if there is one.
func (m *Mirror) Delete(kind Kind, name cache.ObjectName) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if kind.list.find(&m.last.Objects, name) != nil {
		m.editsOf(kind)[name] = nil
	} else {
		// A standby may never ask for a Cluster, and must not remember every pod that there ever was.
		delete(m.pending[kind.Kind], name)
	}
}

func (m *Mirror) editsOf(kind Kind) edits {
	if m.pending[kind.Kind] == nil {
		m.pending[kind.Kind] = edits{}
	}
	return m.pending[kind.Kind]
}

// Get returns the named object as the next Cluster will have it, or nil.
func (m *Mirror) Get(kind Kind, name cache.ObjectName) Object {
	m.mu.Lock()
	defer m.mu.Unlock()
	if object, edited := m.pending[kind.Kind][name]; edited {
		return object
	}
	return kind.list.find(&m.last.Objects, name)
}

// Cluster returns what [New] would make of the objects that the Mirror holds.
func (m *Mirror) Cluster() *Cluster {
	m.mu.Lock()
	defer m.mu.Unlock()
	if len(m.pending) == 0 {
		return m.last
	}
	objects, changed := m.last.Objects, changes{}
	for _, kind := range AllKinds {
		if latest := m.pending[kind.Kind]; len(latest) > 0 {
			kind.list.apply(&objects, latest, &changed)
		}
	}
	m.last = m.last.next(objects, changed)
	clear(m.pending)
	return m.last
}
