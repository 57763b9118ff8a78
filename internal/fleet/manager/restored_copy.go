package manager

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"strings"

	"veind/internal/fleet/database"
	"veind/internal/fleet/folder"
	"veind/internal/fleet/releases"
	"veind/internal/sys/disk"
)

// origin is the database's record of an empty file in the folder. The file has
// another disk.Stamp in any copy of the folder, and is replaced whenever notices
// go out. So a restore shows, even of the database alone, or by cp or rsync.
type origin struct {
	File  string `json:"file"`
	Stamp int64  `json:"stamp"`
}

const (
	originPrefix = ".origin-"
	originKey    = "origin_file"
)

// holdDoorsIfCopied holds the doors if the folder is a copy that has not been opened before.
func (m *Manager) holdDoorsIfCopied(ctx context.Context) error {
	unlock, err := m.folder.Lock("origin")
	if err != nil {
		return err
	}
	defer unlock()
	var recorded origin
	if err := m.db.View(ctx, func(tx *database.Tx) error { return tx.Setting(originKey, &recorded) }); err != nil {
		return err
	}
	if recorded.File != "" {
		stamp, err := disk.Stamp(m.folder.Path(recorded.File))
		if ignore(err, fs.ErrNotExist) != nil || stamp == recorded.Stamp {
			return err
		}
		if err := m.holdDoors(ctx); err != nil {
			return err
		}
	}
	return m.replaceOrigin(ctx)
}

// outdateCopies makes every copy so far show as one, even if it is put back over this folder.
func (m *Manager) outdateCopies(ctx context.Context) error {
	unlock, err := m.folder.Lock("origin")
	if err != nil {
		return err
	}
	defer unlock()
	return m.replaceOrigin(ctx)
}

// replaceOrigin deletes the old file last, so that a power cut does not look like a restore.
func (m *Manager) replaceOrigin(ctx context.Context) (err error) {
	dir, next := disk.Folder(m.folder.Path()), origin{File: originPrefix + rand.Text()}
	if err := disk.Replace(dir, next.File, disk.Bytes(nil)); err != nil {
		return err
	}
	if next.Stamp, err = disk.Stamp(m.folder.Path(next.File)); err != nil {
		return err
	}
	m.db.Hurry() // a revocation may be waiting for this
	if err := m.db.Update(ctx, func(tx *database.Tx) error { return tx.SetSetting(originKey, next) }); err != nil {
		return err
	}
	names, err := dir.Names()
	for _, name := range names {
		if strings.HasPrefix(name, originPrefix) && name != next.File {
			err = errors.Join(err, dir.Remove(name))
		}
	}
	return err
}

// holdDoors holds those doors that lack any of the folder's people, rules or hands.
func (m *Manager) holdDoors(ctx context.Context) error {
	var needed uint64
	err := m.db.View(ctx, func(tx *database.Tx) error {
		index, indexErr := releases.ReadIndex(tx)
		now, basisErr := m.basis.Read(tx)
		if needed = index.Latest().Version; needed > 0 && index.Latest().Lacks(now) {
			needed++ // no door has the changes that the backup had yet to release
		}
		return errors.Join(indexErr, basisErr)
	})
	if err != nil {
		return err
	}
	_, err = m.folder.Update(ctx, func(s *folder.State) error {
		s.HoldDoors(needed)
		return nil
	})
	return err
}
