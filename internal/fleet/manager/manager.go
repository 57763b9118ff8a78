// Package manager has every workflow of a fleet. In come typed requests, from
// the command line or a server; out go results, progress and errors that name
// their cause. It prints nothing and asks nothing.
//
// Each change is audited as made by the context's database.Actor.
package manager

import (
	"context"
	"errors"
	"time"

	"veind/internal/fleet/archive"
	"veind/internal/fleet/database"
	"veind/internal/fleet/folder"
	"veind/internal/fleet/link"
	"veind/internal/fleet/releases"
)

// Options are a Manager's ties to its caller. All may be left out.
type Options struct {
	// Remind is told of each step that is left to the operator.
	Remind func(Reminder)
	// Now is the clock; time.Now if nil.
	Now func() time.Time
	// Dial is as in link.Options.
	Dial func(context.Context) (link.Broker, error)
}

// Reminder is a step that the manager cannot take itself.
type Reminder int

// The reminders.
const (
	// ReloadBroker says that the broker needs the folder's new access files.
	ReloadBroker Reminder = iota
	// UploadReleases says that the file server needs the public folder's new releases.
	UploadReleases
	// Republish says that a removed or replaced door could not be told.
	Republish
	// StopCaching says that the file server gives doors an old revocation list after the upload of a new one.
	StopCaching
)

// Manager runs one site. It is safe for concurrent use, also beside other programs.
type Manager struct {
	folder  *folder.Folder
	db      *database.DB
	options Options
	link    *link.Link
	basis   releases.BasisReader
	digests digestCache
	labels  labelCache
}

// Open returns the manager of the fleet in dir, and moves a folder of format 1
// into the database. Close it when done.
func Open(ctx context.Context, dir string, o Options) (*Manager, error) {
	f, err := folder.Open(ctx, dir)
	if err != nil {
		return nil, err
	}
	if o.Now != nil {
		f.Now = o.Now
	}
	if o.Remind == nil || f.RunBroker { // the site's own server takes these steps
		o.Remind = func(Reminder) {}
	}
	m := &Manager{folder: f, db: f.DB, options: o}
	if err = errors.Join(releases.MoveIn(ctx, f), archive.MoveIn(ctx, f.DB, f.Path(archive.Format1File))); err == nil {
		err = m.holdDoorsIfCopied(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, f.Close())
	}
	m.link = link.New(f, link.Options{Dial: o.Dial})
	return m, nil
}

// Folder returns the fleet's folder, for its settings, paths and database.
func (m *Manager) Folder() *folder.Folder { return m.folder }

// Link returns the connection that all workflows share. The first to need it connects it.
func (m *Manager) Link() *link.Link { return m.link }

// Close disconnects from the broker, and closes the database.
func (m *Manager) Close() error {
	m.link.Close()
	return m.folder.Close()
}

// Listen connects, passes each door's events to hear if it is not nil, and waits
// for the doors' retained reports. It must be the first to use the link.
func (m *Manager) Listen(ctx context.Context, hear func(door string, payload []byte)) (*link.Link, error) {
	m.link.Listen(hear)
	return m.link, m.observe(ctx)
}

// observe connects, and waits for the doors' retained reports.
func (m *Manager) observe(ctx context.Context) error {
	if err := m.link.Connect(ctx); err != nil {
		return err
	}
	m.link.Settle(ctx)
	return ctx.Err()
}

func (m *Manager) withCatalog(ctx context.Context, use func(*releases.Catalog) error) error {
	catalog, err := releases.Open(ctx, m.folder)
	if err != nil {
		return err
	}
	defer catalog.Close()
	return use(catalog)
}

// repack packs again the wanted releases that no longer fit the fleet, and uploads them.
func (m *Manager) repack(ctx context.Context, catalog *releases.Catalog, wanted func(version uint64) bool) error {
	repacked, err := catalog.Refresh(ctx, wanted)
	if len(repacked) == 0 {
		return err
	}
	if len(m.folder.Upload) == 0 {
		m.options.Remind(UploadReleases)
	}
	return errors.Join(err, m.Upload(ctx))
}

// Repack brings every release and collected hand into line with the fleet's doors, keys and erasures.
func (m *Manager) Repack(ctx context.Context) error {
	return m.withCatalog(ctx, func(catalog *releases.Catalog) error {
		return errors.Join(catalog.CleanCollected(ctx), m.repack(ctx, catalog, releases.Every))
	})
}
