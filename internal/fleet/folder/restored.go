package folder

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"reflect"
	"slices"

	"veind/internal/protocol/wire"
)

// MaxNumber bounds the versions and serials that are taken from a door, so that
// a stolen one cannot use up the numbers.
const MaxNumber = 1 << 52

// ErrRotated means that the site's notices bear a later key than this folder has.
var ErrRotated = errors.New("the site's key has been rotated since this folder was saved: use the newer folder")

// Witness is what the site's signed notices have shown, on the broker or the
// file server. It may be more than a folder knows that was restored from a backup.
type Witness struct {
	List wire.Revocations
	// Serial is the highest of an announcement, and Offered the highest release in one.
	Serial, Offered uint64
	// Rotated says that a notice bore a later key than the state's.
	Rotated bool
}

// Hear adds a notice to the witness, and returns its number. It ignores what
// the site did not sign, and then returns 0.
func (w *Witness) Hear(s *State, leaf wire.Leaf, message []byte) uint64 {
	var list wire.Revocations
	var announcement wire.Announcement
	content := map[wire.Leaf]wire.Content{wire.LeafRevoked: &list, wire.LeafModel: &announcement}[leaf]
	key, err := wire.Verifier{Site: s.Keys.Site, Key: s.Keys.Public()}.Open(message, "", content)
	if err != nil {
		return 0
	}
	w.Rotated = w.Rotated || !key.Equal(s.Keys.Public())
	w.List, w.Serial = w.List.Merge(list), max(w.Serial, announcement.Serial, list.Announcement)
	for _, offer := range announcement.Offers {
		w.Offered = max(w.Offered, offer.Version)
	}
	return max(list.Version, announcement.Serial)
}

// CatchUp takes in what a witness knows and the state does not, and returns the state.
func (f *Folder) CatchUp(ctx context.Context, w Witness) (*State, error) {
	state, err := f.State(ctx)
	switch {
	case w.Rotated:
		return nil, ErrRotated
	case err != nil || !state.behind(w):
		return state, err
	}
	return f.Update(ctx, func(s *State) error {
		s.CatchUp(w)
		return nil
	})
}

// AskServer returns what the notices on the file server show: nothing, if it cannot be asked.
func (f *Folder) AskServer(ctx context.Context) (w Witness) {
	state, err := f.State(ctx)
	if err != nil || f.RunBroker { // the site's own server holds nothing but the folder
		return w
	}
	for leaf, name := range map[wire.Leaf]string{wire.LeafRevoked: wire.RevocationsFile, wire.LeafModel: wire.AnnouncementFile} {
		if message, err := f.fetchNotice(ctx, state, name); err == nil {
			w.Hear(state, leaf, message)
		}
	}
	return w
}

func (f *Folder) fetchNotice(ctx context.Context, state *State, name string) ([]byte, error) {
	file, err := f.Fetch(ctx, name, "?"+rand.Text()) // as a door asks, past most caches
	if err != nil {
		return nil, err
	}
	defer file.Close()
	sealed, err := io.ReadAll(io.LimitReader(file, 2*wire.MaxSigned))
	if err != nil {
		return nil, err
	}
	return wire.Unseal(sealed, state.Keys.Notices.X25519Identity)
}

func (s *State) behind(w Witness) bool {
	return s.lacks(w.List) || w.Serial > s.Announcement.Serial || w.Offered > max(s.Announced, s.Seen)
}

func (s *State) lacks(list wire.Revocations) bool {
	return !reflect.DeepEqual(s.Revocations.Merge(list), s.Revocations.Merge(wire.Revocations{}))
}

// CatchUp takes in what a witness knows.
func (s *State) CatchUp(w Witness) {
	if w.Serial > s.Announcement.Serial {
		s.Announcement.Serial = s.after(w.Serial)
	}
	if s.lacks(w.List) {
		s.Revocations = s.Revocations.Merge(w.List)
		s.nextList()
	}
	for _, name := range s.DoorNames() {
		if slices.Contains(w.List.Retired, s.Doors[name].keyName()) {
			s.dropDoor(name)
		}
	}
	news := w.Offered > s.Seen
	s.Seen = max(s.Seen, w.Offered)
	if s.Restored() && (news || len(s.Announcement.Offers) > 0) {
		s.Announcement.Offers = nil // a door that joins would take them, with people who were dropped since
		s.HoldDoors(s.Seen)
	}
}

// Restored reports whether the site has offered a release that this folder does not know.
func (s *State) Restored() bool { return s.Seen > s.Announced }

// TakeFromDoor takes in what a door's copy of the list shuts out and the state
// does not. Only the door vouches for that copy, so nothing is opened on its
// word. What cannot be undone is taken only if agreed, and is otherwise returned in words.
func (s *State) TakeFromDoor(door string, theirs wire.Revocations, agreed bool) (untaken []string) {
	if theirs.Version > MaxNumber {
		return nil
	}
	next := s.after(max(s.Revocations.Version, theirs.Version))
	taken := wire.Revocations{Version: theirs.Version, Lockdowns: s.lockdownsFrom(door, theirs, next), Cards: s.cardsFrom(theirs, next)}
	permitted := func(format string, args ...any) bool {
		if !agreed {
			untaken = append(untaken, fmt.Sprintf(format, args...))
		}
		return agreed
	}
	for _, entry := range theirs.People {
		ours := s.Standing(entry.Person)
		switch ours.Person = entry.Person; {
		case entry.Changed <= ours.Changed || entry.Changed > theirs.Version:
		case entry.Revoked:
			ours.Revoked, ours.Changed = true, entry.Changed
		case ours.Revoked: // the door has a reinstatement that the state lacks
			ours.Changed = next
		}
		if entry.Erased > ours.Erased && entry.Erased <= theirs.Version && permitted("the erasure of %s", entry.Person) {
			ours.Erased = entry.Erased
		}
		if ours.Changed+ours.Erased > 0 {
			taken.People = append(taken.People, ours)
		}
	}
	for _, removal := range added(s.Revocations.Hands, s.Revocations.Merge(theirs).Hands) {
		if removal.Changed <= theirs.Version && permitted("the removal of the hand %q of %s", removal.Hand, removal.Person) {
			taken.Hands = append(taken.Hands, removal)
		}
	}
	for _, name := range s.DoorNames() {
		if key := s.Doors[name].keyName(); slices.Contains(theirs.Retired, key) && permitted("the removal of the door %s", name) {
			taken.Retired = append(taken.Retired, key)
		}
	}
	s.CatchUp(Witness{List: taken})
	return untaken
}

// cardsFrom returns the entries that keep every card revoked that either list revokes.
func (s *State) cardsFrom(theirs wire.Revocations, next uint64) (entries []wire.CardRevocation) {
	for _, entry := range added(s.Revocations.Cards, s.Revocations.Merge(theirs).Cards) {
		switch {
		case entry.Changed > theirs.Version:
		case entry.Revoked:
			entries = append(entries, entry)
		case s.Revocations.CardRevoked(entry.Card): // the door has a reinstatement that the state lacks
			entries = append(entries, wire.CardRevocation{Card: entry.Card, Revoked: true, Changed: next})
		}
	}
	return entries
}

// lockdownsFrom returns the orders that keep every door shut that either list shuts.
func (s *State) lockdownsFrom(door string, theirs wire.Revocations, next uint64) (orders []wire.LockdownOrder) {
	for _, order := range theirs.Lockdowns {
		if order.On && order.Changed <= theirs.Version && theirs.LockdownAt(order.Door) == order {
			orders = append(orders, order)
		}
	}
	if ours := s.Revocations.LockdownAt(door); ours.On && !s.Revocations.Merge(theirs).LockdownAt(door).On {
		ours.Door, ours.Changed = door, next
		orders = append(orders, ours)
	}
	return orders
}
