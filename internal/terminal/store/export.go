package store

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"veind/internal/access"
	"veind/model"
)

// exportHeader starts an export. The records follow, then the release, if any.
type exportHeader struct {
	Denylist *denylist     `json:"guard"`
	Rules    *access.Rules `json:"rules,omitempty"`
	Records  int           `json:"records"`
	Release  bool          `json:"release"`
}

// Export writes the whole store as it is at one moment, templates included
// and not encrypted. A slow writer holds up nothing.
func (s *Store) Export(w io.Writer) error {
	if err := s.lock(); err != nil {
		return err
	}
	v, d := s.service.Load(), s.denylist.now()
	var release storedRelease
	err := cmp.Or(d.damage, v.rulesFault())
	if err == nil && v.version > 0 {
		f := s.files()
		release, err = f.loadChain(v.version, f.loadRelease, v.gallery.ReadNext, d)
	}
	s.unlock()
	if err != nil {
		return err
	}

	if err := writeHeader(w, exportHeader{d, v.ownRules, len(v.people), v.version > 0}); err != nil {
		return err
	}
	for _, id := range slices.Sorted(maps.Keys(v.people)) {
		p := v.people[id]
		if err := p.write(w); err != nil {
			return err
		}
	}
	if v.version > 0 {
		return release.write(w)
	}
	return nil
}

// Snapshot is an export that has been read back.
type Snapshot struct {
	// Fleet is for the caller to set if the export is known to be a fleet
	// door's, though it may never have had a list of removals.
	Fleet bool
	// Files are for the caller to set, by name, to have them restored in the same step.
	Files map[string][]byte

	denylist *denylist
	rules    *access.Rules
	people   map[string]record
	release  storedRelease
}

// ReadSnapshot reads an export, to the end of r.
func ReadSnapshot(r io.Reader) (*Snapshot, error) {
	var header exportHeader
	if err := readHeader(r, &header); err != nil {
		return nil, err
	}
	if header.Denylist == nil || header.Records > model.MaxHands {
		return nil, fmt.Errorf("it has no list of removals, or more than %d people", model.MaxHands)
	}
	if header.Rules != nil {
		if err := header.Rules.Validate(); err != nil {
			return nil, err
		}
	}
	header.Denylist.upgradeList()
	snapshot := &Snapshot{denylist: header.Denylist, rules: header.Rules, people: map[string]record{}}
	for range header.Records {
		var p record
		if err := p.read(r); err != nil {
			return nil, err
		}
		snapshot.people[p.ID] = p
	}
	if header.Release {
		return snapshot, snapshot.release.read(r, model.Read)
	}
	_, err := io.Copy(io.Discard, r) // a decrypting reader checks its last block only at the end
	return snapshot, err
}
