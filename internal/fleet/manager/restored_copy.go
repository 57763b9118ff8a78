package manager

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"veind/internal/fleet/database"
	"veind/internal/fleet/folder"
	"veind/internal/fleet/releases"
	"veind/internal/sys/disk"
)

// The database keeps the disk.Stamp of an empty file, which is another in any
// copy of the folder. So a restore shows even if it was made with cp or rsync.
const (
	originFile = ".origin"
	originKey  = "origin"
)

// holdDoorsIfCopied holds the doors if the folder is a copy that has not been opened before.
func (m *Manager) holdDoorsIfCopied(ctx context.Context) error {
	unlock, err := m.folder.Lock("origin")
	if err != nil {
		return err
	}
	defer unlock()
	path := m.folder.Path(originFile)
	stamp, err := disk.Stamp(path)
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.WriteFile(path, nil, 0o600); err == nil {
			stamp, err = disk.Stamp(path)
		}
	}
	var recorded int64
	err = errors.Join(err, m.db.View(ctx, func(tx *database.Tx) error { return tx.Setting(originKey, &recorded) }))
	if err != nil || recorded == stamp {
		return err
	}
	if recorded != 0 {
		if err := m.holdDoors(ctx); err != nil {
			return err
		}
	}
	return m.db.Update(ctx, func(tx *database.Tx) error { return tx.SetSetting(originKey, stamp) })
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
