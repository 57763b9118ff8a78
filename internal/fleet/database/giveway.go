package database

import (
	"errors"
	"os"
	"time"
)

// Importing 100,000 people takes seconds, and SQLite has one writer. A long
// change therefore keeps a marker file, and starts again if that is taken away.
const (
	markerFile = ".long-change"
	// checkEvery is the number of people after which a change counts as long, and looks for its marker.
	checkEvery = 500
	// timesToGiveWay lets a long change end, however many urgent ones come.
	timesToGiveWay = 5
)

var errGaveWay = errors.New("an urgent change came first")

// Hurry has a long change that is under way, in any program, give way to the next Update.
func (db *DB) Hurry() { _ = os.Remove(db.marker) } // mostly there is none

// Busy reports whether an Update would have to wait for a long change.
func (db *DB) Busy() bool {
	const longest = time.Minute // an older marker was left by a program that was killed
	info, err := os.Stat(db.marker)
	return err == nil && time.Since(info.ModTime()).Abs() < longest
}

// giveWay is called before each of so many steps of a change.
func (tx *Tx) giveWay(step, of int) error {
	switch {
	case of <= checkEvery || step%checkEvery != 0 || tx.marker == "":
	case !tx.marked:
		tx.marked = os.WriteFile(tx.marker, nil, 0o600) == nil // without it, others only wait
	default:
		if _, err := os.Stat(tx.marker); errors.Is(err, os.ErrNotExist) {
			return errGaveWay
		}
	}
	return nil
}
