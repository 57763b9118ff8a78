// Package database is a site's one SQLite file: its schema and migrations, its
// transactions, the audit trail, and the people and rules that releases are
// built from. Several programs may use the file at once.
package database

import (
	"context"
	"database/sql"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/pressly/goose/v3"
	"github.com/rogpeppe/go-internal/lockedfile"
	_ "modernc.org/sqlite" // the driver
)

// File is the database's name in the fleet's folder.
const File = "site.db"

// maxReaders bounds memory: each connection caches up to 2 MB of pages.
const maxReaders = 8

// busyTimeout is how many milliseconds SQLite waits for a lock of its own.
const busyTimeout = "busy_timeout(30000)"

var (
	// ErrNotFound is wrapped by the error for something that does not exist.
	ErrNotFound = errors.New("not found")
	// ErrStale is wrapped by the error for a change that was based on an outdated revision.
	ErrStale = errors.New("changed by someone else meanwhile")
)

//go:embed migrations/*.sql
var migrations embed.FS

// DB is an open database. It is safe for concurrent use.
type DB struct {
	readers, writer *sql.DB
	// queue and writing are the locks that lock takes.
	queue, writing *lockedfile.Mutex
	marker         string
}

// Open opens the database at path, creating or migrating it if need be.
func Open(ctx context.Context, path string) (*DB, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	connect := func(options string) (*sql.DB, error) {
		name := url.URL{Scheme: "file", OmitHost: true, Path: filepath.ToSlash(absolute), RawQuery: "mode=rw&_pragma=" + busyTimeout + "&" + options}
		return sql.Open("sqlite", name.String())
	}
	lockFile := func(name string) *lockedfile.Mutex {
		return lockedfile.MutexAt(filepath.Join(filepath.Dir(absolute), name))
	}
	db := &DB{queue: lockFile(".queue.lock"), writing: lockFile(".database.lock"), marker: filepath.Join(filepath.Dir(absolute), markerFile)}
	if db.readers, err = connect("_pragma=query_only(1)"); err != nil {
		return nil, err
	}
	db.writer, err = connect("_txlock=immediate&_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_pragma=foreign_keys(1)" +
		"&_pragma=secure_delete(1)&_pragma=temp_store(MEMORY)&_pragma=cache_size(-16000)&_pragma=journal_size_limit(16000000)")
	if err != nil {
		return nil, errors.Join(err, db.readers.Close())
	}
	db.writer.SetMaxOpenConns(1)
	db.readers.SetMaxOpenConns(maxReaders)
	db.readers.SetMaxIdleConns(maxReaders)
	if err := db.migrate(ctx, absolute); err != nil {
		return nil, errors.Join(fmt.Errorf("open %s: %w", path, err), db.Close())
	}
	return db, nil
}

// lock waits for the turn to write, among all programs. SQLite's own lock is
// polled, so a stream of events could keep a revocation waiting for seconds.
// Here the next writer holds queue, which stops the last from going again first.
func (db *DB) lock() (unlock func(), err error) {
	leave, err := db.queue.Lock()
	if err != nil {
		return nil, err
	}
	defer leave()
	return db.writing.Lock()
}

func (db *DB) migrate(ctx context.Context, path string) error {
	files, _ := fs.Sub(migrations, "migrations") // the name is valid
	if db.isCurrent(ctx, files) {
		return nil
	}
	unlock, err := db.lock()
	if err != nil {
		return err
	}
	defer unlock()
	if err := createPrivate(path); err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectSQLite3, db.writer, files)
	if err != nil {
		return err
	}
	current, target, err := provider.GetVersions(ctx)
	if err != nil {
		return err
	}
	if current > target {
		return fmt.Errorf("it has format %d and this version reads %d: upgrade veinctl", current, target)
	}
	_, err = provider.Up(ctx)
	return err
}

// isCurrent waits for no writer. After any failure, migrate names the cause.
func (db *DB) isCurrent(ctx context.Context, files fs.FS) bool {
	var version int
	all, _ := fs.ReadDir(files, ".") // they are embedded, and numbered from 1
	err := db.readers.QueryRowContext(ctx, "SELECT max(version_id) FROM "+goose.DefaultTablename).Scan(&version)
	return err == nil && version == len(all)
}

// createPrivate makes an empty file that only its owner can read, unless one
// exists. It never opens an existing one: closing that would drop SQLite's locks.
func createPrivate(path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	} else if err != nil {
		return err
	}
	return file.Close()
}

// Close ends the use of the database.
func (db *DB) Close() error { return errors.Join(db.readers.Close(), db.writer.Close()) }

// View reads from one snapshot. It waits for no writer.
func (db *DB) View(ctx context.Context, read func(*Tx) error) error {
	return transact(ctx, db.readers, read)
}

// Read is View for a function with a result.
func Read[T any](ctx context.Context, db *DB, read func(*Tx) (T, error)) (result T, err error) {
	err = db.View(ctx, func(tx *Tx) error {
		result, err = read(tx)
		return err
	})
	return result, err
}

// Update makes a change whole or not at all, and returns once it is on disk.
// Other changes wait for it, so change must be quick and must not call Update.
// One that saves many people may be undone and run again: see Hurry.
func (db *DB) Update(ctx context.Context, change func(*Tx) error) error {
	for range timesToGiveWay {
		if err := db.tryUpdate(ctx, db.marker, change); !errors.Is(err, errGaveWay) {
			return err
		}
	}
	return db.tryUpdate(ctx, "", change)
}

func (db *DB) tryUpdate(ctx context.Context, marker string, change func(*Tx) error) error {
	unlock, err := db.lock()
	if err != nil {
		return err
	}
	defer unlock()
	defer db.Hurry() // to take away the change's own marker
	return transact(ctx, db.writer, func(tx *Tx) error {
		tx.marker = marker
		return change(tx)
	})
}

// Write is Update for a function with a result.
func Write[T any](ctx context.Context, db *DB, change func(*Tx) (T, error)) (result T, err error) {
	err = db.Update(ctx, func(tx *Tx) error {
		result, err = change(tx)
		return err
	})
	return result, err
}

// Scrub empties the write-ahead log, which may still hold what was deleted. That
// has to wait for readers, so it makes short tries between which changes go on.
func (db *DB) Scrub(ctx context.Context) error {
	const tries = 40
	for range tries {
		if done, err := db.tryScrub(ctx); done || err != nil {
			return err
		}
	}
	return errors.New("another program is reading the database, so its log may still hold what was deleted")
}

func (db *DB) tryScrub(ctx context.Context) (done bool, err error) {
	unlock, err := db.lock()
	if err != nil {
		return false, err
	}
	defer unlock()
	conn, err := db.writer.Conn(ctx)
	if err != nil {
		return false, err
	}
	defer conn.Close()
	var busy, pages, moved int
	_, shortenErr := conn.ExecContext(ctx, "PRAGMA busy_timeout = 250")
	err = conn.QueryRowContext(ctx, "PRAGMA wal_checkpoint(TRUNCATE)").Scan(&busy, &pages, &moved)
	_, resetErr := conn.ExecContext(context.WithoutCancel(ctx), "PRAGMA "+busyTimeout)
	return busy == 0, errors.Join(shortenErr, err, resetErr)
}

// CopyTo writes one snapshot of the database to a new file, while changes go on.
func (db *DB) CopyTo(ctx context.Context, path string) error {
	if err := createPrivate(path); err != nil {
		return err
	}
	conn, err := db.readers.Conn(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	_, err = conn.ExecContext(ctx, "PRAGMA query_only = 0; VACUUM INTO ?", path)
	_, resetErr := conn.ExecContext(context.WithoutCancel(ctx), "PRAGMA query_only = 1")
	return errors.Join(err, resetErr)
}
