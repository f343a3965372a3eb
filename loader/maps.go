package loader

import (
	"errors"

	"github.com/cilium/ebpf"
)

// scan visits a hash map in batches. Unlike iteration by key, that does not start over when an entry is deleted.
func scan[K, V any](m *ebpf.Map, visit func(*K, *V)) error {
	const batch = 128
	keys, values := make([]K, batch), make([]V, batch)
	var cursor ebpf.MapBatchCursor
	for {
		n, err := m.BatchLookup(&cursor, keys, values, nil)
		for i := range n {
			visit(&keys[i], &values[i])
		}
		if err != nil {
			return ignore(err, ebpf.ErrKeyNotExist)
		}
	}
}

// take scans a hash map, and deletes the entries for which wanted returns true.
func take[K, V any](m *ebpf.Map, wanted func(*K, *V) bool) error {
	var taken []K
	err := scan(m, func(key *K, value *V) {
		if wanted(key, value) {
			taken = append(taken, *key)
		}
	})
	return errors.Join(err, each(taken, func(key K) error { return ignore(m.Delete(&key), ebpf.ErrKeyNotExist) }))
}

// each calls f for every item, even after a failure, and joins the errors.
func each[T any](items []T, f func(T) error) (err error) {
	for _, item := range items {
		err = errors.Join(err, f(item))
	}
	return err
}

// ignore returns err, or nil if it is the harmless one.
func ignore(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}
