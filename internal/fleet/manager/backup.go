package manager

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"filippo.io/age"

	"veind/internal/access"
	"veind/internal/fleet/database"
	"veind/internal/fleet/folder"
	"veind/internal/fleet/operators"
	"veind/internal/fleet/releases"
	"veind/internal/sys/disk"
)

// snapshotFile holds the database's copy during a backup. Like every name that
// starts with a dot, it is no part of one.
const snapshotFile = ".snapshot.db"

// brokerMemory holds Mosquitto's retained messages, which a restore must not bring back.
const brokerMemory = folder.BrokerFolder + "/mosquitto.db"

// Backup writes the whole folder, keys included, to a tar file encrypted with
// age. The site goes on running meanwhile; only releases wait, for the snapshot.
func (m *Manager) Backup(ctx context.Context, path, passphrase string) error {
	recipient, err := age.NewScryptRecipient(passphrase)
	if err != nil {
		return access.InField("passphrase", err)
	}
	inside, insideErr := os.Stat(m.folder.Path())
	beside, besideErr := os.Stat(filepath.Dir(path))
	if err := errors.Join(insideErr, besideErr); err != nil {
		return err
	}
	if os.SameFile(inside, beside) {
		return access.Invalid("file", "a backup belongs outside the fleet's folder")
	}
	unlock, err := m.folder.Lock("backup")
	if err != nil {
		return err
	}
	defer unlock()
	defer os.Remove(m.folder.Path(snapshotFile))
	files := map[string]*os.File{}
	defer func() {
		for _, file := range files {
			file.Close()
		}
	}()
	if err := m.withCatalog(ctx, func(*releases.Catalog) error { return m.snapshot(ctx, files) }); err != nil {
		return err
	}
	if err := disk.ReplaceFile(path, 0o600, func(w io.Writer) error { return writeBackup(ctx, w, recipient, files) }); err != nil {
		return err
	}
	return m.db.Update(ctx, func(tx *database.Tx) error { return tx.Audit("site.backup", m.folder.Site, nil, path) })
}

// snapshot copies the database, and then opens the other files, so that the
// keys are no older than what they open. An open file outlasts its replacement.
func (m *Manager) snapshot(ctx context.Context, files map[string]*os.File) error {
	copied := m.folder.Path(snapshotFile)
	if err := errors.Join(os.RemoveAll(copied), m.db.CopyTo(ctx, copied)); err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(m.folder.Path()), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || name == brokerMemory {
			return err
		}
		path := m.folder.Path(name)
		if name == snapshotFile {
			name = database.File
		} else if strings.HasPrefix(entry.Name(), ".") || strings.HasPrefix(name, database.File) {
			return nil
		}
		if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
			return err
		}
		files[name], err = os.Open(path)
		return err
	})
}

func writeBackup(ctx context.Context, w io.Writer, to age.Recipient, files map[string]*os.File) error {
	encrypted, err := age.Encrypt(w, to)
	if err != nil {
		return err
	}
	archive := tar.NewWriter(encrypted)
	for name, file := range files {
		info, err := file.Stat()
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		if err := archive.WriteHeader(&tar.Header{Name: name, Size: info.Size(), Mode: int64(info.Mode().Perm()), ModTime: info.ModTime()}); err != nil {
			return err
		}
		if _, err := io.CopyN(archive, file, info.Size()); err != nil {
			return err
		}
	}
	return errors.Join(archive.Close(), encrypted.Close())
}

// RestoreBackup makes a fleet's folder, which must not exist, from a backup. It
// ends every session, link and token, since some may have been ended after the backup.
// For that reason it also clears the operators' passwords, unless keep agrees to them.
func RestoreBackup(ctx context.Context, backup io.Reader, passphrase, dir string, keep func([]operators.Operator) bool) error {
	if _, err := os.Lstat(dir); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s exists: move it away, or name another folder", dir)
	}
	identity, err := age.NewScryptIdentity(passphrase)
	if err != nil {
		return access.InField("passphrase", err)
	}
	decrypted, err := age.Decrypt(backup, identity)
	if err != nil {
		return access.Invalid("passphrase", "the passphrase is wrong, or this is not a fleet's backup: %w", err)
	}
	partial, err := os.MkdirTemp(filepath.Dir(filepath.Clean(dir)), ".restoring-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(partial)
	if err := unpackBackup(decrypted, partial); err != nil {
		return fmt.Errorf("the backup cannot be unpacked: %w", err)
	}
	m, err := Open(ctx, partial, Options{})
	if err != nil {
		return err
	}
	err = m.db.Update(ctx, func(tx *database.Tx) error {
		return errors.Join(operators.EndAll(tx), markDoorsUnasked(tx), tx.Audit("site.restore", m.folder.Site, nil, nil))
	})
	if err == nil {
		err = errors.Join(m.holdDoors(ctx), operators.New(m.db).ResetAll(ctx, keep))
	}
	if err := errors.Join(err, m.Close()); err != nil {
		return err
	}
	return os.Rename(partial, dir)
}

func unpackBackup(r io.Reader, dir string) error {
	for archive := tar.NewReader(r); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, r) // which has age check the last block
			return err
		} else if err != nil {
			return err
		}
		name, err := filepath.Localize(header.Name)
		if err != nil {
			return fmt.Errorf("%q: %w", header.Name, err)
		}
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		err = disk.ReplaceFile(path, header.FileInfo().Mode().Perm(), func(w io.Writer) error {
			_, err := io.Copy(w, archive)
			return err
		})
		if err != nil {
			return err
		}
	}
}
