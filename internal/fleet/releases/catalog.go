// Package releases builds a fleet's releases and keeps the recent ones. In come
// a model, the site's people and rules, and the hands collected from doors; out
// come release files in the public folder, and an account of what each changes.
//
// A release is kept as a whole file, as a change from an earlier one, or as both.
// The whole files are the manager's only copy of earlier models. They are packed
// for the manager's key as for a door's, so no template is stored unencrypted.
package releases

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"veind/internal/fleet/database"
	"veind/internal/fleet/folder"
	"veind/internal/protocol/release"
	"veind/internal/protocol/wire"
	"veind/model"
)

// Why a release cannot be found or made.
var (
	ErrNoRelease  = errors.New("there is no release yet")
	ErrNoPeople   = errors.New("the release would let nobody in")
	ErrLatestLost = errors.New("the latest release is lost")
)

// Catalog is a fleet's releases. While it is open no other program can change them.
type Catalog struct {
	Index
	folder *folder.Folder
	state  *folder.State
	// Close lets other programs in again.
	Close func()
}

// Open waits until the catalog is free, and finishes or undoes whatever a killed program left.
func Open(ctx context.Context, f *folder.Folder) (*Catalog, error) {
	unlock, err := f.Lock("releases")
	if err != nil {
		return nil, err
	}
	c := &Catalog{folder: f, Close: unlock}
	if err := c.open(ctx); err != nil {
		unlock()
		return nil, err
	}
	return c, nil
}

func (c *Catalog) open(ctx context.Context) (err error) {
	if c.state, err = c.folder.State(ctx); err != nil {
		return err
	}
	if err := c.moveIn(ctx); err != nil {
		return err
	}
	if c.Index, err = database.Read(ctx, c.folder.DB, ReadIndex); err != nil {
		return err
	}
	return c.recover(ctx)
}

// update makes a change in the database, and reads the index again.
func (c *Catalog) update(ctx context.Context, change func(*database.Tx) error) error {
	index, err := database.Write(ctx, c.folder.DB, func(tx *database.Tx) (Index, error) {
		if err := change(tx); err != nil {
			return nil, err
		}
		return ReadIndex(tx)
	})
	if err == nil {
		c.Index = index
	}
	return err
}

// Path returns the path of a release's whole file or, if it has none, of its change.
func (c *Catalog) Path(version uint64) string {
	if entry, _ := c.Find(version); entry.Whole != 0 {
		return c.changePath(version)
	}
	return c.wholePath(version)
}

func (c *Catalog) wholePath(version uint64) string {
	return filepath.Join(c.folder.Public(), release.FileName(version))
}

// load verifies and opens a kept release, and leaves out the hands that were erased or removed since.
func (c *Catalog) load(tx *database.Tx, entry Entry) (contents release.Contents, err error) {
	chain, err := c.chain(entry)
	if err != nil {
		return contents, err
	}
	now := lastErasures(c.state.Revocations)
	if contents, _, err = c.loadWhole(chain[0], now); err != nil {
		return contents, err
	}
	for _, entry := range chain[1:] {
		change, err := c.loadChange(tx, entry.Version, now)
		if err := cmp.Or(err, contents.Apply(change)); err != nil {
			return contents, err
		}
	}
	return contents, nil
}

// loadWhole is load for a whole file. It reports whether it left out a hand.
func (c *Catalog) loadWhole(entry Entry, now erasureVersions) (contents release.Contents, erased bool, err error) {
	if contents, err = c.unpack(entry); err != nil {
		return contents, false, fmt.Errorf("open %s: %w", c.wholePath(entry.Version), err)
	}
	erasedSince := now.since(contents.Revocations)
	for _, hand := range contents.Gallery.Hands() {
		if erasedSince(wire.HandRef{Person: hand.Person, Hand: hand.Label}) {
			contents.Gallery.RemoveHand(hand.Person, hand.Label)
			erased = true
		}
	}
	return contents, erased, nil
}

// erasureVersions gives the version of the list that last erased a hand, or 0.
type erasureVersions func(wire.HandRef) uint64

func lastErasures(list wire.Revocations) erasureVersions {
	people, hands := map[string]uint64{}, map[handKey]uint64{}
	for _, entry := range list.People {
		people[entry.Person] = entry.Erased
	}
	for _, entry := range list.Hands {
		key := keyOf(entry.Person, entry.Hand)
		hands[key] = max(hands[key], entry.Changed)
	}
	return func(hand wire.HandRef) uint64 { return max(people[hand.Person], hands[keyOf(hand.Person, hand.Hand)]) }
}

// since returns a test of whether a hand has an erasure that an earlier list lacks.
// The lists' versions would not do: a restored folder has a high version, and lacks entries.
func (now erasureVersions) since(earlier wire.Revocations) func(wire.HandRef) bool {
	then := lastErasures(earlier)
	return func(hand wire.HandRef) bool { return now(hand) > then(hand) }
}

// handKey names one hand of a person, whatever the letter case of its label.
type handKey struct{ person, label string }

func keyOf(person, label string) handKey {
	return handKey{person, strings.ToLower(strings.ToUpper(label))}
}

func (c *Catalog) unpack(entry Entry) (release.Contents, error) {
	file, err := os.Open(c.wholePath(entry.Version))
	if err != nil {
		return release.Contents{}, err
	}
	defer file.Close()
	header, err := release.ReadHeader(bufio.NewReader(file))
	if err != nil {
		return release.Contents{}, err
	}
	var manifest release.Manifest
	if _, err := (wire.Verifier{Site: c.folder.Site, Key: entry.Key}).Open(header, "", &manifest); err != nil {
		return release.Contents{}, err
	}
	if err := manifest.Check(max(manifest.Size, manifest.Unpacked)); err != nil {
		return release.Contents{}, err
	}
	contents, err := manifest.Unpack(io.NewSectionReader(file, int64(len(header))+1, manifest.Size), model.Read, c.state.Keys.AgeIdentities()...)
	if err == nil && (manifest.Version != entry.Version || contents.ID != entry.ID) {
		err = errors.New("it holds another release")
	}
	return contents, err
}

// Refresh packs again each wanted release that no longer fits the fleet's
// doors, keys or erasures, and returns their versions. One that fails does not
// hold up the others.
func (c *Catalog) Refresh(ctx context.Context, wanted func(version uint64) bool) (repacked []uint64, err error) {
	needed, now := c.needed(wanted), lastErasures(c.state.Revocations)
	scrub := false
	for _, entry := range c.Index {
		var whole, change bool
		var wholeErr, changeErr error
		if needed[entry.Version] && entry.Change.Base != 0 {
			change, changeErr = c.refreshChange(ctx, &entry, now)
		}
		if needed[entry.Version] && entry.Whole == 0 {
			whole, wholeErr = c.refreshWhole(ctx, &entry, now)
		}
		if whole || change {
			repacked = append(repacked, entry.Version)
		}
		scrub, err = scrub || change, errors.Join(err, wholeErr, changeErr)
	}
	if scrub { // the database's log may hold a change as it was
		err = errors.Join(err, c.folder.DB.Scrub(ctx))
	}
	return repacked, err
}

func (c *Catalog) refreshWhole(ctx context.Context, entry *Entry, now erasureVersions) (repacked bool, err error) {
	outdated := entry.Recipients != c.recipientsDigest() || !entry.Key.Equal(c.state.Keys.Public()) ||
		entry.ChangeKey != "" && entry.ChangeKey != c.keysDigest() || !bytes.Equal(c.headOf(entry.Version), entry.head)
	erasures := c.erasuresDigest()
	if !outdated && entry.Erasures == erasures {
		return false, nil
	}
	contents, erased, err := c.loadWhole(*entry, now)
	switch {
	case errors.Is(err, fs.ErrNotExist): // deleted by hand, so it holds nobody
		return false, nil
	case err != nil:
		return false, err
	case outdated || erased:
		err := c.store(ctx, entry, contents, func(*database.Tx) error { return nil })
		return err == nil, err
	}
	entry.Erasures = erasures
	return false, c.update(ctx, entry.save)
}

// Every is the argument of Refresh that wants all releases.
func Every(uint64) bool { return true }

func (c *Catalog) recipientsDigest() string {
	return digestOf([]byte(strings.Join(c.state.Recipients(), " ")))
}

func (c *Catalog) erasuresDigest() string {
	text := fmt.Append(nil, c.state.Revocations.Hands)
	for _, entry := range c.state.Revocations.People {
		if entry.Erased > 0 {
			text = fmt.Appendln(text, entry.Person, entry.Erased)
		}
	}
	return digestOf(text)
}

func digestOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }
