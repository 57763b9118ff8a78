package store

import (
	"errors"
	"io/fs"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// The names of the store's files. On disk each follows its revision and a dot.
const (
	keyFile             = "key"
	rulesFile           = "rules"
	dirtFile            = "dirt"
	learnedFile         = "learned"
	personPrefix        = "person."
	releasePrefix       = "release."
	summaryPrefix       = "summary."
	changePrefix        = "change."
	changeSummaryPrefix = "change-summary."
	// restoredPrefix marks a restored file that has yet to reach Options.State.
	restoredPrefix = "parcel."
)

// manifest says which files the store should hold. No file is changed in
// place: a new revision is written beside it, and takes effect when the
// denylist lists it. So a change to several files is one step, and an old
// revision that turns up again is ignored.
type manifest struct {
	// Files is nil only in format 1.
	Files map[string]fileEntry `json:"files"`
	// Release is the highest version ever installed, and ReleaseID its ID.
	Release   uint64 `json:"release,omitempty"`
	ReleaseID string `json:"release_id,omitempty"`
	// ReleaseList is the version of the fleet's list that came with that release.
	ReleaseList uint64 `json:"release_list,omitempty"`
}

type fileEntry struct {
	// Revision is one more than the serial that the denylist had on disk when the file was written.
	Revision uint64 `json:"rev"`
	// Person is whose file it is, so that its loss can be named.
	Person string `json:"person,omitempty"`
}

func pathOf(revision uint64, name string) string {
	return strconv.FormatUint(revision, 10) + "." + name
}

func splitPath(path string) (revision uint64, name string, ok bool) {
	number, name, _ := strings.Cut(path, ".")
	revision, err := strconv.ParseUint(number, 10, 63)
	if err != nil {
		return 0, "", false
	}
	return revision, name, true
}

func newestRevision(paths []string) (newest uint64) {
	for _, path := range paths {
		revision, _, _ := splitPath(path)
		newest = max(newest, revision)
	}
	return newest
}

// adoptNewest lists the newest revision of each file that is there.
func (d *denylist) adoptNewest(paths []string) {
	for _, path := range paths {
		if revision, name, ok := splitPath(path); ok && revision >= d.Files[name].Revision {
			d.Files[name] = fileEntry{revision, d.Files[name].Person}
			d.Serial = max(d.Serial, revision)
		}
	}
	for _, version := range slices.Concat(d.releases(), d.versions(changePrefix)) {
		d.Release = max(d.Release, version)
	}
}

// named returns the names that start with prefix, in no order.
func (m manifest) named(prefix string) []string {
	return slices.DeleteFunc(slices.Collect(maps.Keys(m.Files)), func(name string) bool { return !strings.HasPrefix(name, prefix) })
}

func (m manifest) lists(name string) bool {
	_, ok := m.Files[name]
	return ok
}

// batch is a set of writes that take effect together, or not at all.
type batch struct {
	files
	revision uint64
}

// files returns what the manifest in force lists.
func (s *Store) files() files {
	return files{dir: s.options.Dir, key: s.key.Load(), manifest: s.denylist.now().manifest}
}

// newBatch needs the store's lock, and a denylist that is on disk or damaged.
func (s *Store) newBatch() *batch {
	onDisk, _ := s.denylist.saved()
	b := &batch{files: s.files(), revision: onDisk.Serial + 1}
	b.Files = maps.Clone(b.Files)
	return b
}

// commit runs write and makes its files the store's. It needs the store's lock.
// After an error the manifest is as it was. The caller sweeps in either case.
func (s *Store) commit(write func(*batch) error) error {
	if err := s.denylist.sync(changeWait); err != nil {
		return err
	}
	before, b := s.denylist.now().manifest, s.newBatch()
	if err := write(b); err != nil {
		return err
	}
	s.denylist.change(func(d *denylist) { d.manifest = b.manifest })
	if err := s.denylist.sync(changeWait); err != nil {
		s.denylist.change(func(d *denylist) { d.manifest = before })
		return err
	}
	s.key.Store(b.key)
	return nil
}

// sweep deletes the files that no copy of the denylist lists any more. It needs the store's lock.
func (s *Store) sweep() error {
	if err := s.denylist.sync(changeWait); err != nil {
		return err
	}
	paths, err := s.unlistedPaths()
	if len(paths) == 0 {
		return err
	}
	for _, path := range paths {
		if err := s.options.Dir.Remove(path); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return s.options.Dir.Sync()
}

func (s *Store) unlistedPaths() ([]string, error) {
	listed := s.denylist.now().Files
	paths, err := s.options.Dir.Names()
	return slices.DeleteFunc(paths, func(path string) bool {
		revision, name, ours := splitPath(path)
		entry, ok := listed[name]
		return !ours || ok && entry.Revision == revision
	}), err
}
