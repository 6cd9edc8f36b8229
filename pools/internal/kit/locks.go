package kit

import "sync"

// Locks has a mutex for each key, so that no pool's write waits for another's.
// The zero value is ready for use.
type Locks[K comparable] struct{ mutexes sync.Map }

// Lock waits for the key's turn, and returns the function that ends it.
func (l *Locks[K]) Lock(key K) (unlock func()) {
	stored, _ := l.mutexes.LoadOrStore(key, &sync.Mutex{})
	mutex := stored.(*sync.Mutex)
	mutex.Lock()
	return mutex.Unlock
}
