package store

import (
	"runtime"
	"runtime/debug"
	"time"
	"weak"
)

// putInService makes v the service. It needs the store's lock, once the store is open.
func (s *Store) putInService(v *service) {
	v.gallery.SpoolIn(s.options.SpoolDir)
	if old := s.service.Swap(v.counted()); old != nil && old.gallery != v.gallery {
		s.replaced = weak.Make(old.gallery)
	}
}

// unspool brings the hands of a new release into the memory that the last one leaves.
func (s *Store) unspool(v *service) error {
	// A decision that began before the swap holds the old gallery for a few frames.
	const lookEvery, patience = 100 * time.Millisecond, 3 * time.Second
	if !v.gallery.Spooled() {
		return nil
	}
	runtime.GC()
	for end := time.Now().Add(patience); s.replaced.Value() != nil && time.Now().Before(end); runtime.GC() {
		time.Sleep(lookEvery)
	}
	defer debug.FreeOSMemory() // which also closes the spool
	return v.gallery.Unspool()
}
