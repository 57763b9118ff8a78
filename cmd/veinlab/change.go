package main

import (
	"os"
	"path/filepath"
	"syscall"

	"veind/model"
)

// changeModel loads a model file, changes it, and saves it unless that failed.
// Two changes at once take turns, or the later would undo the earlier.
func changeModel(path string, change func(*model.Gallery) error) (*model.Gallery, error) {
	// Saving replaces the file, so a link to it must be followed, and its folder holds the lock.
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		return nil, err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	_ = syscall.Flock(int(folder.Fd()), syscall.LOCK_EX) // a network folder may have no locks

	gallery, err := model.Load(path)
	if err != nil {
		return nil, err
	}
	if err := change(gallery); err != nil {
		return nil, err
	}
	return gallery, gallery.Save(path)
}
