package update

import (
	"bufio"
	"errors"
	"io"
	"os"

	"veind/internal/protocol/release"
	"veind/internal/protocol/wire"
	"veind/internal/terminal/store"
)

// InstallFile installs a release that a technician brought, with every check
// that a download gets, and returns its version.
func (u *Updater) InstallFile(file io.Reader, by string) (uint64, error) {
	body := bufio.NewReader(file)
	manifest, _, err := u.checkHeader(body)
	if err == nil {
		err = u.checkNewer(manifest.Version)
	}
	if err == nil {
		err = u.installFrom(body, manifest, by)
	}
	if err != nil {
		refusal := wire.AsRefusal(err)
		u.refused(refusal, manifest.Version, by)
		return 0, refusal
	}
	u.sweep(func(version uint64, _ string) bool { return version > manifest.Version })
	return manifest.Version, nil
}

func (u *Updater) installFrom(body io.Reader, manifest release.Manifest, by string) error {
	if err := os.MkdirAll(u.Folder, 0o700); err != nil {
		return err
	}
	copied, err := os.CreateTemp(u.Folder, "0-upload") // version 0, so that any sweep takes it
	if err != nil {
		return err
	}
	defer copied.Close()
	os.Remove(copied.Name()) // it lasts while it is open
	if err := (&part{file: copied, whole: manifest.Size}).fill(body); err != nil {
		return err
	}
	return u.install(manifest, copied, nil, by)
}

// checkHeader reads a release's header and says whether the body is worth fetching.
// It returns the size of the header too. The manifest is set if its signature holds.
func (u *Updater) checkHeader(file *bufio.Reader) (release.Manifest, int64, error) {
	header, err := release.ReadHeader(file)
	if err != nil {
		return release.Manifest{}, 0, err
	}
	if release.IsChange(header) {
		return release.Manifest{}, 0, wire.Refuse(wire.Malformed, "the file holds only a change: a release that is made without a push has a whole file")
	}
	var manifest release.Manifest
	if err := u.Verify(header, "", &manifest); err != nil {
		return release.Manifest{}, 0, err
	}
	if err := manifest.Check(u.Limits.Size); err != nil {
		return manifest, 0, err
	}
	if own := u.Store.Gallery().Settings(); manifest.Settings != own {
		return manifest, 0, wire.Refuse(wire.Incompatible, "the release needs the pipeline settings %+v, and this door runs %+v", manifest.Settings, own)
	}
	return manifest, int64(len(header)) + 1, nil
}

func (u *Updater) checkNewer(version uint64) error {
	// The newest may come again if it would not load, and an older one serves in its place.
	if status := u.Store.Status(); version <= status.Version || version < status.Newest {
		return wire.Refuse(wire.OlderVersion, "release %d is not newer than %d, which the door has had", version, max(status.Version, status.Newest))
	}
	return nil
}

// install puts a whole body into service, with the later changes. The old model serves until the last step.
func (u *Updater) install(manifest release.Manifest, body io.ReaderAt, later []release.SealedChange, by string) error {
	u.installing.Lock()
	defer u.installing.Unlock()
	contents, err := manifest.Unpack(body, u.Store.Gallery().ReadNext, u.Member.Identity.X25519Identity)
	if err != nil {
		return err
	}
	version, err := applyLater(&contents, manifest.Version, later)
	if err != nil {
		return err
	}
	if err := contents.SelfTest(); err != nil {
		return err
	}
	return u.putInService(store.ReleaseOf(version, contents), wire.Event{By: by})
}

// putInService hands a release to the store, and completes the event that says so.
func (u *Updater) putInService(r store.Release, installed wire.Event) error {
	err := u.Store.Install(r)
	switch {
	case errors.Is(err, store.ErrNotNewer):
		return wire.Refuse(wire.OlderVersion, "%v", err)
	case errors.Is(err, store.ErrOtherHistory):
		return wire.Refuse(wire.OtherHistory, "%v", err)
	case err != nil:
		return err
	}
	u.Log.Info("release installed", "version", r.Version)
	installed.Type, installed.Version = wire.EventModelInstalled, r.Version
	u.Raise(installed)
	return nil
}
