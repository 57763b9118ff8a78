package releases

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"veind/internal/access"
	"veind/internal/fleet/database"
	"veind/internal/protocol/wire"
	"veind/model"
	"veind/vein"
)

// enrolment is a hand from a door. It stays after a release has taken it, for
// then the door deletes its own, and a retrained or earlier model would lack it.
type enrolment struct {
	Arrival
	id          string
	revision    int64
	enrolled    time.Time // by the manager's clock
	listVersion uint64    // only a later erasure applies to it
	fingerprint string
	settings    vein.Settings
	limits      access.Person
	applied     bool // the limits are in the person's details
	settled     bool
	recipient   string
}

const enrolmentColumns = "id, revision, door, person, label, name, enrolled, list_version, fingerprint, settings, limits, limits_applied, settled, recipient"

func (e *enrolment) columns() []any {
	return []any{
		&e.id, &e.revision, &e.Door, &e.Person, &e.Hand, &e.Name, database.Time(&e.enrolled), &e.listVersion,
		&e.fingerprint, database.JSON(&e.settings), database.JSON(&e.limits), &e.applied, &e.settled, &e.recipient,
	}
}

// readEnrolments returns the enrolments, oldest first.
func readEnrolments(tx *database.Tx) ([]enrolment, error) {
	return database.All(tx, (*enrolment).columns, "SELECT "+enrolmentColumns+" FROM enrolments ORDER BY enrolled, rowid")
}

// Arrival is a hand that was collected from a door.
type Arrival struct {
	Door   string `json:"door"`
	Person string `json:"person"`
	Name   string `json:"name,omitempty"`
	Hand   string `json:"hand,omitempty"`
	// HeldBack says why a release does not take it.
	HeldBack string `json:"held_back,omitempty"`
}

// Offer is the hands that one door has sent and signed.
type Offer struct {
	Door    string
	Arrived time.Time
	Hands   []wire.LocalHand
}

// Collect keeps the hands of an offer with their limits, and returns those that
// are new. It keeps none if one cannot be read.
func (c *Catalog) Collect(ctx context.Context, offer Offer) (arrivals []Arrival, err error) {
	if _, err := c.state.Select([]string{offer.Door}, nil); err != nil {
		return nil, err
	}
	erasures := c.state.Revocations.Erasures()
	err = c.update(ctx, func(tx *database.Tx) error {
		// A hand that the door did not offer last time was enrolled since, whatever its clock says.
		var previous time.Time
		if err := tx.QueryRow("SELECT max(time) FROM collections WHERE door = ?", offer.Door).Scan(database.Time(&previous)); err != nil {
			return err
		}
		for _, local := range offer.Hands {
			e, err := decode(offer.Door, local)
			if err != nil {
				return err
			}
			age := time.Duration(local.AgeMillis) * time.Millisecond
			if !local.Restored { // whatever the door's clock says, the last collection did not find it
				age = min(age, offer.Arrived.Sub(previous))
			}
			e.enrolled = offer.Arrived.Add(-max(0, age))
			e.listVersion = min(local.ListVersion, c.state.Revocations.Version)
			if erasures.Covers(e.Person, e.Hand, e.listVersion) {
				continue
			}
			if fresh, err := c.keep(tx, e, local.Hand); err != nil {
				return err
			} else if fresh {
				arrivals = append(arrivals, e.Arrival)
			}
		}
		return tx.Exec("REPLACE INTO collections VALUES (?, ?)", offer.Door, database.Time(&offer.Arrived))
	})
	if err != nil {
		return nil, err
	}
	return arrivals, nil
}

func decode(door string, local wire.LocalHand) (enrolment, error) {
	var hand model.Hand
	if err := hand.UnmarshalBinary(local.Hand); err != nil {
		return enrolment{}, fmt.Errorf("a hand cannot be read: %w", err)
	}
	return enrolment{
		Arrival: Arrival{Door: door, Person: hand.Person, Name: local.Name, Hand: hand.Label},
		id:      hand.Person + "\n" + cmp.Or(local.ID, hand.Fingerprint()), fingerprint: hand.Fingerprint(), settings: local.Settings, limits: local.Limits,
	}, access.CheckName(hand.Person)
}

// settledHand returns the enrolment as its door knows it.
func (e enrolment) settledHand() wire.SettledHand {
	return wire.SettledHand{ID: strings.TrimPrefix(e.id, e.Person+"\n"), Person: e.Person, Hand: e.Hand, Enrolled: e.enrolled}
}

// keep stores an enrolment and reports true, or else takes any new limits of one that is stored.
func (c *Catalog) keep(tx *database.Tx, e enrolment, hand []byte) (fresh bool, err error) {
	var stored access.Person
	err = tx.QueryRow("SELECT limits FROM enrolments WHERE id = ?", e.id).Scan(database.JSON(&stored))
	fresh = errors.Is(err, sql.ErrNoRows)
	if !fresh && (err != nil || len(stored.Differences(e.limits)) == 0) {
		return false, err
	}
	const revisionKey = "enrolment_revision"
	if err := tx.Setting(revisionKey, &e.revision); err != nil {
		return false, err
	}
	e.revision++
	if err := tx.SetSetting(revisionKey, e.revision); err != nil {
		return false, err
	}
	if !fresh {
		return false, errors.Join(
			tx.Exec("UPDATE enrolments SET revision = ?, limits = ?, limits_applied = 0 WHERE id = ?", e.revision, database.JSON(e.limits), e.id),
			tx.Audit("hand.change", e.Person, stored, e.limits),
		)
	}
	e.recipient = c.state.Keys.Identity().Recipient().String()
	sealed, err := wire.Seal(hand, e.recipient)
	if err != nil {
		return false, err
	}
	values := append(e.columns(), sealed)
	return true, errors.Join(
		tx.Exec("INSERT INTO enrolments ("+enrolmentColumns+", sealed) VALUES (?"+strings.Repeat(", ?", len(values)-1)+")", values...),
		addTo(tx, "known_people", e.Person),
		tx.Audit("hand.collect", e.Person, nil, e.Arrival),
	)
}

// readHand returns the binary form of an enrolment's hand, or nil if that has been deleted.
func (c *Catalog) readHand(tx *database.Tx, e enrolment) ([]byte, error) {
	var sealed []byte
	if err := tx.QueryRow("SELECT sealed FROM enrolments WHERE id = ?", e.id).Scan(&sealed); err != nil || sealed == nil {
		return nil, err
	}
	return c.unseal(sealed)
}

func (c *Catalog) unseal(sealed []byte) ([]byte, error) {
	identities := c.state.Keys.AgeIdentities()
	slices.Reverse(identities) // the present one is the likeliest
	return wire.Unseal(sealed, identities...)
}

// CleanCollected deletes the collected hands that were erased or removed, and
// puts the rest under today's key.
func (c *Catalog) CleanCollected(ctx context.Context) error {
	all, err := database.Read(ctx, c.folder.DB, readEnrolments)
	if err != nil {
		return err
	}
	erasures, recipient := c.state.Revocations.Erasures(), c.state.Keys.Identity().Recipient().String()
	erased := func(e enrolment) bool { return erasures.Covers(e.Person, e.Hand, e.listVersion) }
	all = slices.DeleteFunc(all, func(e enrolment) bool { return !erased(e) && e.recipient == recipient })
	if len(all) == 0 {
		return nil
	}
	const atOnce = 200 // so that a revocation waits for none for long
	for some := range slices.Chunk(all, atOnce) {
		err := c.update(ctx, func(tx *database.Tx) (err error) {
			for _, e := range some {
				if erased(e) {
					err = errors.Join(err, tx.Exec("DELETE FROM enrolments WHERE id = ?", e.id))
				} else {
					err = errors.Join(err, c.reseal(tx, e, recipient))
				}
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return c.folder.DB.Scrub(ctx)
}

func (c *Catalog) reseal(tx *database.Tx, e enrolment, recipient string) error {
	hand, err := c.readHand(tx, e)
	if hand != nil {
		hand, err = wire.Seal(hand, recipient)
	}
	if err != nil {
		return err
	}
	return tx.Exec("UPDATE enrolments SET recipient = ?, sealed = ? WHERE id = ?", recipient, hand, e.id)
}

// Distrust drops the hands from a door that no release has taken yet, as a
// thief may have enrolled them, and returns them.
func (c *Catalog) Distrust(ctx context.Context, door string) (dropped []Arrival, err error) {
	err = c.update(ctx, func(tx *database.Tx) error {
		dropped, err = database.All(tx, func(a *Arrival) []any { return []any{&a.Door, &a.Person, &a.Name, &a.Hand} },
			"DELETE FROM enrolments WHERE door = ? AND NOT settled RETURNING door, person, name, label", door)
		for _, hand := range dropped {
			err = errors.Join(err, tx.Audit("hand.drop", hand.Person, hand, nil))
		}
		return err
	})
	return dropped, err
}

// Awaiting returns the collected hands that no release has taken yet.
func Awaiting(tx *database.Tx, list wire.Revocations) (hands []Arrival, err error) {
	all, err := database.All(tx, (*enrolment).columns, "SELECT "+enrolmentColumns+" FROM enrolments WHERE NOT settled")
	erasures := list.Erasures()
	for _, e := range all {
		if !erasures.Covers(e.Person, e.Hand, e.listVersion) {
			hands = append(hands, e.Arrival)
		}
	}
	return hands, err
}
