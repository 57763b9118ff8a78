package update

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"veind/internal/protocol/release"
	"veind/internal/protocol/wire"
)

// progressEvery is how often a long download says how far it has come.
const progressEvery = 2 * time.Second

// download fetches a whole release, and installs it with the later changes. What has
// arrived is kept for the next attempt, unless it is itself at fault or fills the disk.
func (u *Updater) download(ctx context.Context, wanted target, later []release.SealedChange) error {
	file, err := u.client.Get(ctx, wanted.URL, 0)
	if err != nil {
		return err
	}
	defer file.Close()
	body := bufio.NewReader(file)
	manifest, headerSize, err := u.checkHeader(body)
	if err != nil {
		return err
	}
	if announced := cmp.Or(wanted.Whole, wanted.Version); manifest.Version != announced {
		other := wire.Refuse(wire.Altered, "the server holds release %d where %d was announced", manifest.Version, announced)
		return cmp.Or(u.checkNewer(manifest.Version), other)
	}

	part, err := u.openPart(manifest)
	if err != nil {
		return err
	}
	resumed := part.size > 0
	part.grew = u.reporter(wanted, manifest.Size)
	if resumed {
		file.Close()
		err = u.resume(ctx, wanted.URL, headerSize, part)
	} else {
		err = part.fill(body)
	}
	if err == nil {
		err = u.install(manifest, part.file, later, "")
	}
	part.file.Close()
	if err == nil {
		return nil
	}

	reason := wire.AsRefusal(err).Reason
	if reason == wire.CutOff || reason == wire.Stalled || reason == wire.DownloadFailed || reason == wire.ChangeFailed {
		return err
	}
	removeErr := os.Remove(part.file.Name())
	if removeErr == nil && resumed && reason == wire.Altered {
		// The part is never synced, so a power cut may be to blame, not the server.
		return u.download(ctx, wanted, later)
	}
	return err
}

// resume fetches what a part still lacks.
func (u *Updater) resume(ctx context.Context, url string, headerSize int64, part *part) error {
	if part.size >= part.whole {
		return nil
	}
	offset := headerSize + part.size
	rest, err := u.client.Get(ctx, url, offset)
	if err != nil {
		return err
	}
	defer rest.Close()
	if !rest.Resumed { // the server knows nothing of ranges
		if _, err := io.CopyN(io.Discard, rest, offset); err != nil && !errors.Is(err, io.EOF) {
			return err
		}
	}
	return part.fill(rest)
}

// reporter returns a function that passes on a download's progress, though not
// for one that is over in a moment.
func (u *Updater) reporter(wanted target, whole int64) func(size int64) {
	last := time.Now()
	return func(size int64) {
		if time.Since(last) >= progressEvery {
			last = time.Now()
			u.setProgress(&wire.Update{Serial: wanted.serial, Version: wanted.Version, Percent: int(100 * size / whole)})
		}
	}
}

// part is as much of a release's body as has arrived.
type part struct {
	file        *os.File
	size, whole int64
	grew        func(size int64)
}

// partName holds the version and the digest, so that a part is continued only
// with bytes of the same body.
const partName = "%d-%s"

// openPart opens the part of this release, and deletes those of others.
func (u *Updater) openPart(m release.Manifest) (*part, error) {
	u.sweep(func(version uint64, digest string) bool { return version == m.Version && digest == m.SHA256 })
	if err := os.MkdirAll(u.Folder, 0o700); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(u.Folder, fmt.Sprintf(partName, m.Version, m.SHA256)), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	size, err := file.Seek(0, io.SeekEnd)
	if err != nil {
		file.Close()
		return nil, err
	}
	return &part{file: file, size: size, whole: m.Size}, nil
}

// HoldsPart reports whether some of a release lies in the download folder.
func (u *Updater) HoldsPart() bool {
	entries, _ := os.ReadDir(u.Folder) // there is none before the first download
	return len(entries) > 0
}

// sweep deletes the parts that are not to be kept.
func (u *Updater) sweep(keep func(version uint64, digest string) bool) {
	entries, _ := os.ReadDir(u.Folder) // there is none before the first download
	for _, entry := range entries {
		var version uint64
		var digest string
		if _, err := fmt.Sscanf(entry.Name(), partName, &version, &digest); err != nil || keep(version, digest) {
			continue
		}
		if err := os.Remove(filepath.Join(u.Folder, entry.Name())); err != nil {
			u.Log.Warn("cannot delete an old download", "error", err)
		}
	}
}

func (p *part) Write(data []byte) (int, error) {
	n, err := p.file.Write(data)
	p.size += int64(n)
	if p.grew != nil {
		p.grew(p.size)
	}
	return n, err
}

// fill takes the rest of the body from r, which must end there.
func (p *part) fill(r io.Reader) error {
	if _, err := io.CopyN(p, r, p.whole-p.size); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return wire.Refuse(wire.CutOff, "the release ends after %d of %d bytes", p.size, p.whole)
	} else if err != nil {
		return err
	}
	if n, _ := io.ReadFull(r, make([]byte, 1)); n > 0 {
		return wire.Refuse(wire.Endless, "the release goes on past its signed size of %d bytes", p.whole)
	}
	return nil
}
