package releases

import (
	"bytes"
	"cmp"
	"context"
	"crypto/hkdf"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"veind/internal/access"
	"veind/internal/fleet/database"
	"veind/internal/protocol/release"
	"veind/internal/protocol/wire"
	"veind/internal/sys/disk"
)

// KeptChange describes the change that leads to a release.
type KeptChange struct {
	Base uint64 `json:"base"`
	// Hands is how many it puts.
	Hands int `json:"hands"`
	// File is a digest of its file, and Keys one of the keys that packed it.
	File string `json:"file"`
	Keys string `json:"keys"`
}

// changeKey is new whenever a door is retired or the site's keys are rotated.
// The doors then take one whole release, which brings it.
func (c *Catalog) changeKey() []byte {
	retired := strings.Join(c.state.Revocations.Retired, " ")
	key, _ := hkdf.Key(sha256.New, []byte(c.state.Keys.Identity().String()), nil, "veind changes "+retired, release.ChangeKeySize) // the size is valid
	return key
}

func (c *Catalog) keysDigest() string { return digestOf(c.changeKey()) }

func (c *Catalog) changePath(version uint64) string {
	return filepath.Join(c.folder.Public(), release.ChangeName(version))
}

// packedChange is a change that is ready for the database and the public folder.
type packedChange struct {
	outline      release.Change
	sealed, file []byte
}

// packChange packs a change with today's keys, and describes it in the entry.
func (c *Catalog) packChange(entry *Entry, change release.Change, listed func(id string) bool) (p packedChange, err error) {
	var plain bytes.Buffer
	if err := change.Encode(&plain); err != nil {
		return p, err
	}
	if p.sealed, err = wire.Seal(plain.Bytes(), c.state.Keys.Identity().Recipient().String()); err != nil {
		return p, err
	}
	if p.file, err = release.PackChange(c.state.Keys.Signer(), c.changeKey(), change); err != nil {
		return p, err
	}
	entry.Change = KeptChange{Base: change.Base, Hands: len(change.Put), File: digestOf(p.file), Keys: c.keysDigest()}
	p.outline = outlineOf(change, listed)
	return p, nil
}

// outlineOf returns as much of a change as release.Outline.After needs. Of each
// person who changes or gets a hand, it says only whether they are listed.
func outlineOf(change release.Change, listed func(id string) bool) release.Change {
	people := map[string]*access.Person{}
	note := func(id string) {
		people[id] = nil
		if listed(id) {
			people[id] = new(access.Person)
		}
	}
	for id := range change.Rules.People {
		note(id)
	}
	for _, hand := range change.Put {
		note(hand.Person)
	}
	return release.Change{
		Version: change.Version, Base: change.Base, Rules: release.RulesChange{People: people},
		Revocations: change.Revocations, Drop: change.Drop, Put: change.Put,
	}
}

func (p packedChange) insert(tx *database.Tx) error {
	return tx.Exec("REPLACE INTO changes VALUES (?, ?, ?)", p.outline.Version, database.JSON(p.outline), p.sealed)
}

// publishChange follows the transaction. If it is cut short, Refresh finds that the file differs.
func (c *Catalog) publishChange(p packedChange) error {
	return c.folder.WritePublic(release.ChangeName(p.outline.Version), disk.Bytes(p.file))
}

func readChangeOutline(tx *database.Tx, version uint64) (change release.Change, err error) {
	err = tx.QueryRow("SELECT outline FROM changes WHERE version = ?", version).Scan(database.JSON(&change))
	return change, err
}

// loadChange opens a kept change, and leaves out the hands that were erased or removed since.
func (c *Catalog) loadChange(tx *database.Tx, version uint64, now erasureVersions) (change release.Change, err error) {
	var sealed []byte
	if err := tx.QueryRow("SELECT sealed FROM changes WHERE version = ?", version).Scan(&sealed); err != nil {
		return change, fmt.Errorf("the change to release %d: %w", version, err)
	}
	plain, err := c.unseal(sealed)
	if err == nil {
		err = change.Decode(bytes.NewReader(plain))
	}
	change.Erase(now.since(change.Revocations))
	return change, err
}

// refreshChange packs a change again if its file is not as it should be, or
// holds someone who was erased. It reports whether it did.
func (c *Catalog) refreshChange(ctx context.Context, entry *Entry, now erasureVersions) (repacked bool, err error) {
	file, _ := os.ReadFile(c.changePath(entry.Version)) // one that cannot be read differs
	outdated := entry.Change.Keys != c.keysDigest() || entry.Change.File != digestOf(file)
	if !outdated && entry.Change.Hands == 0 {
		return false, nil
	}
	var packed packedChange
	err = c.folder.DB.View(ctx, func(tx *database.Tx) error {
		outline, err := readChangeOutline(tx, entry.Version)
		if err != nil || !outdated && !slices.ContainsFunc(outline.Put, now.since(outline.Revocations)) {
			return err
		}
		change, err := c.loadChange(tx, entry.Version, now)
		if err == nil {
			packed, err = c.packChange(entry, change, func(id string) bool { return outline.Rules.People[id] != nil })
		}
		return err
	})
	if err != nil || packed.file == nil {
		return false, err
	}
	if err := c.update(ctx, func(tx *database.Tx) error { return errors.Join(packed.insert(tx), entry.save(tx)) }); err != nil {
		return false, err
	}
	return true, c.publishChange(packed)
}

// chain returns the releases whose files make up this one: a whole release, then each change.
func (x Index) chain(entry Entry) (Index, error) {
	chain := Index{entry}
	for entry.Whole != 0 {
		var err error
		if entry, err = x.Find(entry.Change.Base); err != nil {
			return nil, err
		}
		chain = append(chain, entry)
	}
	slices.Reverse(chain)
	return chain, nil
}

// needed returns the versions of the wanted releases, and of those that they are made up of.
func (x Index) needed(wanted func(version uint64) bool) map[uint64]bool {
	needed := map[uint64]bool{}
	for _, entry := range slices.Backward(x) {
		if !needed[entry.Version] && !wanted(entry.Version) {
			continue
		}
		needed[entry.Version] = true
		if entry.Whole != 0 {
			needed[entry.Change.Base] = true
		}
	}
	return needed
}

// WholeVersion returns the version of the whole release that a door which lacks the base starts from.
func (e Entry) WholeVersion() uint64 { return cmp.Or(e.Whole, e.Version) }
