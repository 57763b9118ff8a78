//go:build !windows

package model

import "github.com/google/renameio/v2"

// Save writes the gallery to path, whole or not at all. A new file is readable by its owner alone.
func (g *Gallery) Save(path string) error {
	file, err := renameio.NewPendingFile(path, renameio.WithPermissions(0o600), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // it only removes what a failed save left
	if _, err := g.WriteTo(file); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}
