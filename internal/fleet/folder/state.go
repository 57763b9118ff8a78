package folder

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"os"
	"reflect"
	"slices"
	"time"

	"veind/internal/fleet/database"
	"veind/internal/protocol/wire"
)

// State is the site's keys, doors and notices. One that is not given to a
// change by Update is shared, and must not be changed.
type State struct {
	// Keys are empty in a state from ReadState.
	Keys  Keys
	Doors map[string]Registration
	// Removed names the doors that were taken out, and Forgotten those of them
	// that no longer count as holding templates.
	Removed, Forgotten []string
	Revocations        wire.Revocations
	Announcement       wire.Announcement
	// Announced is the highest release that this folder has offered to a door,
	// and Seen the highest that the site is known to have offered. See Restored.
	Announced, Seen uint64

	revision int64
	keysText []byte
	now      time.Time
}

// columns are those of the table fleet.
func (s *State) columns() []any {
	return []any{&s.revision, database.JSON(&s.Removed), database.JSON(&s.Forgotten), database.JSON(&s.Revocations), database.JSON(&s.Announcement), &s.Announced, &s.Seen}
}

// ReadState returns the state as a transaction sees it, without the keys.
func ReadState(tx *database.Tx) (*State, error) {
	s := &State{Doors: map[string]Registration{}}
	err := tx.QueryRow("SELECT revision, removed, forgotten, revocations, announcement, announced, seen FROM fleet").Scan(s.columns()...)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, fmt.Errorf("%s has lost the doors and revocations: restore the folder from a backup", database.File)
	} else if err != nil {
		return nil, err
	}
	return s, tx.Each("SELECT name, groups, key, recipient, broker_hash FROM doors", nil, func(rows *sql.Rows) error {
		var name string
		var door Registration
		err := rows.Scan(&name, database.JSON(&door.Groups), database.JSON(&door.Key), &door.Recipient, &door.BrokerHash)
		s.Doors[name] = door
		return err
	})
}

// save writes what differs from old, but for the keys.
func (s *State) save(tx *database.Tx, old *State) error {
	s.revision = old.revision + 1
	err := tx.Exec("REPLACE INTO fleet VALUES (1, ?, ?, ?, ?, ?, ?, ?)", s.columns()...)
	for name := range old.Doors {
		if _, stays := s.Doors[name]; !stays && err == nil {
			err = tx.Exec("DELETE FROM doors WHERE name = ?", name)
		}
	}
	for name, door := range s.Doors {
		if !reflect.DeepEqual(door, old.Doors[name]) && err == nil {
			err = tx.Exec("REPLACE INTO doors VALUES (?, ?, ?, ?, ?)", name, database.JSON(door.Groups), database.JSON(door.Key), door.Recipient, door.BrokerHash)
		}
	}
	return err
}

// State returns the present state: the same one for as long as nothing changes.
func (f *Folder) State(ctx context.Context) (*State, error) {
	return database.Read(ctx, f.DB, f.StateIn)
}

// StateIn is State as a transaction sees it.
func (f *Folder) StateIn(tx *database.Tx) (*State, error) {
	keysText, err := os.ReadFile(f.Path(KeysFile))
	if err != nil {
		return nil, err
	}
	var revision int64
	err = tx.QueryRow("SELECT revision FROM fleet").Scan(&revision)
	if cached := f.cached.Load(); err == nil && cached != nil && cached.revision == revision && bytes.Equal(cached.keysText, keysText) {
		return cached, nil
	}
	s, err := ReadState(tx)
	if err != nil {
		return nil, err
	}
	if s.Keys, err = f.parseKeys(keysText); err != nil {
		return nil, err
	}
	s.keysText = keysText
	f.cached.Store(s)
	return s, nil
}

// Update changes the state and audits each difference, unless change fails.
// Other programs wait for it, a revocation among them, so change must be quick.
// A state beside an error was saved, though not all the files that follow from it.
func (f *Folder) Update(ctx context.Context, change func(*State) error) (*State, error) {
	f.DB.Hurry()
	state, err := database.Write(ctx, f.DB, func(tx *database.Tx) (*State, error) {
		old, err := f.StateIn(tx)
		if err != nil {
			return nil, err
		}
		next := old.clone(f.Now())
		if err := change(next); err != nil {
			return nil, err
		}
		if err := errors.Join(next.save(tx, old), audit(tx, old, next)); err != nil {
			return nil, err
		}
		if reflect.DeepEqual(next.Keys, old.Keys) {
			return next, nil
		}
		return next, f.saveKeys(next.Keys)
	})
	if err != nil {
		return nil, err
	}
	return state, f.WriteFiles(context.WithoutCancel(ctx))
}

func (s *State) clone(now time.Time) *State {
	next := *s
	next.now, next.Doors = now, maps.Clone(s.Doors)
	next.Keys.Handovers, next.Keys.Identities = slices.Clip(s.Keys.Handovers), slices.Clip(s.Keys.Identities)
	next.Removed, next.Forgotten = slices.Clone(s.Removed), slices.Clone(s.Forgotten)
	next.Announcement.Offers = slices.Clone(s.Announcement.Offers)
	return &next // the revocations change only by Merge, which copies
}

// WriteFiles brings the polled notices and the broker's files into line with the state.
func (f *Folder) WriteFiles(ctx context.Context) error {
	unlock, err := f.Lock("state")
	if err != nil {
		return err
	}
	defer unlock()
	state, err := f.State(ctx)
	if err != nil {
		return err
	}
	return errors.Join(f.writeNotices(state), f.writeBrokerFiles(state))
}

// after returns the number that follows a list's version or an announcement's
// serial. It keeps up with the clock, so that it still rises for the doors
// after this folder has been restored from a backup.
func (s *State) after(previous uint64) uint64 {
	return max(previous+1, uint64(max(s.now.Unix(), 0)))
}
