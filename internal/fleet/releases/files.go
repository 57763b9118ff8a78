package releases

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strings"

	"veind/internal/fleet/database"
	"veind/internal/protocol/release"
	"veind/internal/sys/disk"
)

const (
	// stagingFolder holds the body of a release until the database has its head.
	stagingFolder = "staging"
	stagedBody    = "body"
	// keep is how many releases stay for rollback, besides any that are
	// announced, the newest release of each of the last keepModels models, the
	// last keepWhole that have a whole file, and all that these are made up of.
	keep       = 10
	keepModels = 5
	keepWhole  = 2
)

func (c *Catalog) staging() disk.Folder { return disk.Folder(c.folder.Path(stagingFolder)) }

// store packs a release for today's doors, with today's keys and revocations,
// and records it in one transaction with commit. The signature first reaches the
// disk in that transaction, so no release exists that the index does not know.
func (c *Catalog) store(ctx context.Context, entry *Entry, contents release.Contents, commit func(*database.Tx) error) error {
	contents.Revocations, contents.ChangeKey = c.state.Revocations, c.changeKey()
	err := disk.Replace(c.staging(), stagedBody, func(w io.Writer) (err error) {
		entry.head, err = release.PackBody(w, c.state.Keys.Signer(), entry.Version, c.state.Recipients(), contents)
		return err
	})
	if err != nil {
		return err
	}
	if err := errors.Join(c.staging().Rename(stagedBody, entry.File()), c.staging().Sync()); err != nil {
		return err
	}
	outline := contents.Outline()
	entry.People, entry.Hands, entry.Rules = len(contents.Rules.People), contents.Gallery.Len(), outline.Rules
	entry.Key, entry.Recipients, entry.Erasures, entry.ChangeKey = c.state.Keys.Public(), c.recipientsDigest(), c.erasuresDigest(), c.keysDigest()
	err = c.update(ctx, func(tx *database.Tx) error {
		if err := commit(tx); err != nil {
			return err
		}
		return entry.insert(tx, outline)
	})
	return errors.Join(err, c.emptyStaging())
}

func (e Entry) insert(tx *database.Tx, outline release.Outline) error {
	return errors.Join(
		tx.Exec("REPLACE INTO releases VALUES (?, ?, ?, ?)", e.Version, database.JSON(e), e.head, database.JSON(outline)),
		addTo(tx, "release_ids", Name(e.Version, e.ID)),
	)
}

// emptyStaging publishes each staged body whose head is in the index, and deletes any other.
func (c *Catalog) emptyStaging() error {
	names, err := c.staging().Names()
	if err != nil {
		return err
	}
	for _, name := range names {
		if i := slices.IndexFunc(c.Index, func(e Entry) bool { return e.File() == name }); i >= 0 {
			if err := c.publish(c.Index[i]); err != nil {
				return err
			}
		}
		if err := c.staging().Remove(name); err != nil {
			return err
		}
	}
	return nil
}

func (c *Catalog) publish(entry Entry) error {
	body, err := c.staging().Open(entry.File())
	if err != nil {
		return err
	}
	defer body.Close()
	return c.folder.WritePublic(release.FileName(entry.Version), disk.Copy(io.MultiReader(bytes.NewReader(entry.head), body)))
}

// recover leaves just the index's releases in the public folder. Any other may
// hold someone whom no erasure would reach.
func (c *Catalog) recover(ctx context.Context) error {
	public := disk.Folder(c.folder.Public())
	names, err := public.Names()
	if err != nil {
		return err
	}
	var strays []string
	var versions []uint64
	for _, name := range names {
		whole, unfinished := strings.CutSuffix(name, disk.Unfinished)
		version, isRelease := release.VersionOf(whole)
		if isRelease && (unfinished || !c.has(version)) {
			strays, versions = append(strays, name), append(versions, version)
		}
	}
	if len(strays) > 0 {
		// A file server may have been given one, and its version is not to be used again.
		err := c.update(ctx, func(tx *database.Tx) error { return addTo(tx, "releases (version)", versions...) })
		for _, name := range strays {
			err = errors.Join(err, public.Remove(name))
		}
		if err != nil {
			return err
		}
	}
	return c.emptyStaging()
}

// headOf returns the signed start of a release's whole file, or nil if it has none.
func (c *Catalog) headOf(version uint64) []byte { return headAt(c.wholePath(version)) }

func headAt(path string) []byte {
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	return readHead(file)
}

func readHead(r io.Reader) []byte {
	header, err := release.ReadHeader(bufio.NewReader(r))
	if err != nil {
		return nil
	}
	return append(header, '\n')
}

// prune deletes the releases that are not to be kept.
func (c *Catalog) prune(ctx context.Context) error {
	wanted, models, whole := map[uint64]bool{}, map[uint64]bool{}, 0
	for i, entry := range slices.Backward(c.Index) {
		lastOfModel := !models[entry.Model] && len(models) < keepModels
		models[entry.Model] = true
		wanted[entry.Version] = i >= len(c.Index)-keep || lastOfModel || entry.Whole == 0 && whole < keepWhole || c.state.Offered(entry.Version)
		if entry.Whole == 0 {
			whole++
		}
	}
	needed := c.needed(func(version uint64) bool { return wanted[version] })
	pruned := slices.DeleteFunc(slices.Clone(c.Index), func(e Entry) bool { return needed[e.Version] })
	if len(pruned) == 0 {
		return nil
	}
	// If this is cut short, recover deletes the files that the index has lost.
	err := c.update(ctx, func(tx *database.Tx) (err error) {
		for _, entry := range pruned {
			err = errors.Join(err, tx.Exec("REPLACE INTO releases (version) VALUES (?)", entry.Version), tx.Exec("DELETE FROM changes WHERE version = ?", entry.Version))
		}
		return err
	})
	if err != nil {
		return err
	}
	return c.recover(ctx)
}
