package releases

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"

	"veind/internal/fleet/database"
	"veind/internal/protocol/fetch"
	"veind/internal/protocol/release"
)

// CheckServed says why the doors would not find a release on the file server as it is here.
func (c *Catalog) CheckServed(ctx context.Context, version uint64) error {
	entry, err := c.Find(version)
	if err != nil {
		return err
	}
	for _, path := range slices.Compact([]string{c.Path(version), c.wholePath(entry.WholeVersion())}) {
		name := filepath.Base(path)
		if same, err := c.served(ctx, name); err != nil {
			return err
		} else if !same {
			return fmt.Errorf("%s is not the file that is here", c.folder.FileURL(name))
		}
	}
	return nil
}

// StaleOnServer returns the address of each release that the file server holds
// and that has been packed again or deleted here.
func (c *Catalog) StaleOnServer(ctx context.Context) (stale []string, err error) {
	versions, err := database.Read(ctx, c.folder.DB, func(tx *database.Tx) ([]uint64, error) {
		return readColumn[uint64](tx, "SELECT version FROM releases ORDER BY version")
	})
	if err != nil {
		return nil, err
	}
	if len(versions) > 0 {
		versions = append(versions, forgotten(slices.Max(versions), c.state.Seen)...)
	}
	var gone []uint64
	for _, version := range versions {
		held := false
		for _, name := range []string{release.FileName(version), release.ChangeName(version)} {
			switch same, err := c.served(ctx, name); {
			case errors.Is(err, fetch.ErrMissing):
				continue
			case err != nil:
				return stale, err
			case !same:
				stale = append(stale, c.folder.FileURL(name))
			}
			held = true
		}
		if !held {
			gone = append(gone, version)
		}
	}
	// What is gone from both places need not be asked for again.
	return stale, c.update(ctx, func(tx *database.Tx) error {
		return tx.Exec("DELETE FROM releases WHERE entry IS NULL AND version < ? AND version IN (SELECT value FROM json_each(?))", c.Latest().Version, database.JSON(gone))
	})
}

// forgotten returns the versions after a restored folder's latest, up to the highest
// that the site has had. Their files may still be on the file server.
func forgotten(latest, highest uint64) (versions []uint64) {
	const most = 1000 // versions can leap, and each costs two requests
	for version := highest; version > latest && len(versions) < most; version-- {
		versions = append(versions, version)
	}
	return versions
}

// served compares the head of the server's file with the one here. It holds the body's digest.
func (c *Catalog) served(ctx context.Context, name string) (same bool, err error) {
	served, err := c.folder.Fetch(ctx, name, "")
	if err != nil {
		return false, err
	}
	defer served.Close()
	ours := headAt(filepath.Join(c.folder.Public(), name))
	return ours != nil && bytes.Equal(readHead(served), ours), nil
}
