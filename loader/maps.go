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
	errs := []error{scan(m, func(key *K, value *V) {
		if wanted(key, value) {
			taken = append(taken, *key)
		}
	})}
	for i := range taken {
		errs = append(errs, ignore(m.Delete(&taken[i]), ebpf.ErrKeyNotExist))
	}
	return errors.Join(errs...)
}

// ignore returns err, or nil if it is the harmless one.
func ignore(err, harmless error) error {
	if errors.Is(err, harmless) {
		return nil
	}
	return err
}
