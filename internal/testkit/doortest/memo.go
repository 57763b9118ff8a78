package doortest

import (
	"sync"

	"veind/internal/demo/simdoor"
	"veind/vein"
)

// memo keeps what is slow to make, for all the tests of a package.
type memo[K comparable, V any] struct{ made sync.Map }

func (m *memo[K, V]) get(key K, create func() (V, error)) (V, error) {
	once, _ := m.made.LoadOrStore(key, sync.OnceValues(create))
	return once.(func() (V, error))()
}

var shots memo[[2]int, vein.Frame]

// Shot returns simdoor.Hand(person).Shot(n), which the caller must not change.
func Shot(person, n int) vein.Frame {
	frame, _ := shots.get([2]int{person, n}, func() (vein.Frame, error) { return simdoor.Hand(person).Shot(n), nil })
	return frame
}
