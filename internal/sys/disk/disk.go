// Package disk is a folder of files that must outlast a power cut. Its few
// operations are an interface so that disktest can fail each one in turn.
package disk

import (
	"bufio"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// Unfinished ends the name of a file that Replace is still writing. One found
// at start was left by a power cut, and can go.
const Unfinished = ".unfinished"

// Dir is one folder. New names, renames and removals last only after Sync.
type Dir interface {
	Names() ([]string, error)
	Open(name string) (io.ReadCloser, error)
	// Overwrite opens a file to be written from its start, creating it if need
	// be. The file keeps its length and its blocks, so this works on a full disk.
	Overwrite(name string) (File, error)
	Rename(from, to string) error
	Remove(name string) error
	Sync() error
}

// File is open for writing. What is written lasts only after Sync.
type File interface {
	io.WriteCloser
	Sync() error
}

// ReadFile returns the whole of a file.
func ReadFile(dir Dir, name string) ([]byte, error) {
	file, err := dir.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(file)
}

// Write writes over the start of a file and syncs its contents.
func Write(dir Dir, name string, write func(io.Writer) error) error {
	file, err := dir.Overwrite(name)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriter(file)
	if err = write(buffer); err == nil {
		err = buffer.Flush()
	}
	if err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

// Replace gives a file new contents. A power cut leaves the old or the new.
func Replace(dir Dir, name string, write func(io.Writer) error) error {
	draft := name + Unfinished
	if err := dir.Remove(draft); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	err := Write(dir, draft, write)
	if err == nil {
		err = dir.Rename(draft, name)
	}
	if err != nil {
		_ = dir.Remove(draft) // it only wastes space, and goes at the next start
		return err
	}
	return dir.Sync()
}

// ReplaceFile is Replace for the file at a path, which gets the permissions perm.
func ReplaceFile(path string, perm fs.FileMode, write func(io.Writer) error) error {
	return ReplaceFileWith(path, func(f *os.File) error {
		_ = f.Chmod(perm) // a USB stick's file system may have no permissions
		return nil
	}, write)
}

// ReplaceFileWith is ReplaceFile with prepare setting the empty file's permissions and owner.
func ReplaceFileWith(path string, prepare func(*os.File) error, write func(io.Writer) error) error {
	return Replace(preparedFolder{Folder(filepath.Dir(path)), prepare}, filepath.Base(path), write)
}

type preparedFolder struct {
	Folder
	prepare func(*os.File) error
}

// Overwrite follows no link, since root may be writing in another user's folder.
func (f preparedFolder) Overwrite(name string) (File, error) {
	file, err := f.create(name, os.O_EXCL)
	if err != nil {
		return nil, err
	}
	if err := f.prepare(file); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

// Bytes returns a function for Write or Replace that writes data.
func Bytes(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// Copy is Bytes for data that is read from r.
func Copy(r io.Reader) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := io.Copy(w, r)
		return err
	}
}

// Folder is the Dir at a path. It is made, open to its owner alone, when first written to.
type Folder string

func (f Folder) path(name string) string { return filepath.Join(string(f), name) }

// Names lists the files. A folder that does not exist yet has none.
func (f Folder) Names() ([]string, error) {
	dir, err := os.Open(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	defer dir.Close()
	return dir.Readdirnames(0)
}

// Open opens a file for reading.
func (f Folder) Open(name string) (io.ReadCloser, error) { return os.Open(f.path(name)) }

// Overwrite opens a file for writing without emptying it.
func (f Folder) Overwrite(name string) (File, error) {
	file, err := f.create(name, 0)
	if err != nil {
		return nil, err
	}
	DropCache(file)
	return file, nil
}

func (f Folder) create(name string, flags int) (*os.File, error) {
	if _, err := os.Stat(string(f)); err != nil {
		if err := os.MkdirAll(string(f), 0o700); err != nil {
			return nil, err
		}
		if err := Folder(filepath.Dir(string(f))).Sync(); err != nil {
			return nil, err
		}
	}
	return os.OpenFile(f.path(name), os.O_WRONLY|os.O_CREATE|flags, 0o600)
}

// Rename moves a file over another.
func (f Folder) Rename(from, to string) error { return os.Rename(f.path(from), f.path(to)) }

// Remove deletes a file.
func (f Folder) Remove(name string) error { return os.Remove(f.path(name)) }

// Sync makes the folder's list of names last.
func (f Folder) Sync() error {
	if runtime.GOOS == "windows" {
		return nil // it cannot sync a folder
	}
	dir, err := os.Open(string(f))
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}
