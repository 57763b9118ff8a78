package releases

import (
	"bytes"
	"database/sql"
	"errors"
	"slices"

	"veind/internal/access"
	"veind/internal/fleet/database"
	"veind/internal/fleet/roster"
	"veind/internal/protocol/release"
	"veind/internal/protocol/wire"
	"veind/model"
	"veind/vein"
)

// A partial build reads only the people who have changed since the latest
// release, and opens the model only to merge a hand. It can make only a change.

// errNeedsAll ends a partial build in favour of a full one.
var errNeedsAll = errors.New("the release needs all of the site")

// definitionsKey names the setting with the latest release's rules, less the people.
const definitionsKey = "released_definitions"

// mayBePartial says that the draft brings nothing, and that the latest release can be built on.
func (c *Catalog) mayBePartial(d Draft) bool {
	latest := c.Latest()
	whole, err := c.Find(latest.WholeVersion())
	brings := d.ModelPath != "" || d.Model != nil || d.Rules != nil || d.Roster != nil || len(d.Succeeds) > 0
	sameModel := d.From == 0 || d.From == latest.Version && d.Automatic
	return d.Files == ChangeOnly && !brings && sameModel && latest.Revision != 0 && err == nil && bytes.Equal(c.headOf(whole.Version), whole.head)
}

// assemblePart is assembleAll for a partial build. Before and next hold only some of the people.
func (b *build) assemblePart(tx *database.Tx) error {
	latest := b.Latest()
	b.entry.Model, b.revision, b.plan = latest.Model, latest.Enrolments, new(roster.Plan)
	before, err := b.readChangedPeople(tx)
	if err != nil {
		return err
	}
	collected, err := b.readUnmerged(tx, before, latest.Enrolments)
	if err != nil {
		return err
	}
	b.before = release.Contents{ID: latest.ID, Gallery: model.NewGallery(vein.DefaultSettings())}
	if len(collected) > 0 { // each new hand is compared with all the others
		if b.before, err = b.load(tx, latest); err != nil {
			return errors.Join(errNeedsAll, err)
		}
	}
	b.before.Rules, b.next.Gallery, b.next.Follows = before, b.before.Gallery.Clone(), []string{latest.ID}
	b.base, b.baseEntry = b.before, latest
	if err := errors.Join(b.number(tx), b.merge(tx, collected)); err != nil {
		return err
	}
	return b.countPart(tx, len(collected) > 0)
}

// readChangedPeople puts the people who have changed in the next rules, and returns them as they were.
func (b *build) readChangedPeople(tx *database.Tx) (before *access.Rules, err error) {
	if b.next.Rules, err = tx.Definitions(); err != nil {
		return nil, err
	}
	before = &access.Rules{People: map[string]access.Person{}}
	b.next.Rules.People, b.part = map[string]access.Person{}, map[string]bool{}
	if err := tx.Setting(definitionsKey, before); err != nil {
		return nil, err
	}
	const query = "SELECT id, u.listed, u.details, coalesce(p.listed, 0), p.details FROM unreleased_people u LEFT JOIN people p USING (id)"
	return before, tx.Each(query, nil, func(rows *sql.Rows) error {
		var id string
		var was, is bool
		var old, now *access.Person
		if err := rows.Scan(&id, &was, database.JSON(&old), &is, database.JSON(&now)); err != nil {
			return err
		}
		if was && is && old == nil { // deleted, and added again
			return errNeedsAll
		}
		b.part[id] = true
		if old == nil {
			old = new(access.Person)
		}
		if was {
			before.People[id] = *old
		}
		if is {
			b.next.Rules.People[id] = *now
		}
		return nil
	})
}

// readUnmerged returns the enrolments of each person who has one that the latest
// release may lack, and adds these people to both sets of rules.
func (b *build) readUnmerged(tx *database.Tx, before *access.Rules, revision int64) ([]enrolment, error) {
	const query = "SELECT " + enrolmentColumns + ` FROM enrolments WHERE person IN (
		SELECT person FROM enrolments WHERE revision > ?
		UNION SELECT person FROM enrolments WHERE NOT settled AND (SELECT listed FROM people WHERE id = person)
		UNION SELECT person FROM unreleased_people u CROSS JOIN enrolments ON person = u.id WHERE NOT (limits_applied AND u.listed)
			AND (SELECT listed FROM people WHERE id = person)
	) ORDER BY enrolled, rowid`
	all, err := database.All(tx, (*enrolment).columns, query, revision)
	if err != nil {
		return nil, err
	}
	for _, e := range all {
		if b.part[e.Person] {
			continue
		}
		b.part[e.Person] = true
		person, err := tx.Person(e.Person)
		if err != nil && !errors.Is(err, database.ErrNotFound) {
			return nil, err
		}
		if person.Listed {
			before.People[e.Person], b.next.Rules.People[e.Person] = person.Person, person.Person
		}
	}
	return all, nil
}

// countPart gives the entry its counts, and the summary the hands of the people who have changed.
func (b *build) countPart(tx *database.Tx, hasModel bool) error {
	latest := b.Latest()
	b.entry.Enrolments = b.revision
	b.entry.People, b.entry.Hands = latest.People+len(b.next.Rules.People)-len(b.before.Rules.People), latest.Hands
	switch {
	case hasModel:
		b.entry.Hands, b.oldHands, b.newHands = b.next.Gallery.Len(), b.handsByPerson(b.before.Gallery), b.handsByPerson(b.next.Gallery)
	case !b.Automatic || latest.ListVersion != b.state.Revocations.Version:
		outline, err := latest.ReadOutline(tx)
		if err != nil {
			return err
		}
		erasures, hands := b.state.Revocations.Erasures(), map[string][]wire.HandRef{}
		kept := slices.DeleteFunc(slices.Concat(outline.Hands, outline.Unlisted), func(hand wire.HandRef) bool {
			return erasures.Covers(hand.Person, hand.Hand, outline.ListVersion)
		})
		for _, hand := range kept {
			if b.covers(hand.Person) {
				hands[hand.Person] = append(hands[hand.Person], hand)
			}
		}
		b.entry.Hands, b.oldHands, b.newHands = len(kept), hands, hands
	}
	return nil
}

// markReleased notes that the release has the people and the rules as they are.
func markReleased(tx *database.Tx, rules access.Rules) error {
	var old access.Rules
	if err := errors.Join(tx.Exec("DELETE FROM unreleased_people"), tx.Setting(definitionsKey, &old)); err != nil || sameBesidesPeople(old, rules) {
		return err
	}
	rules.People = nil
	return tx.SetSetting(definitionsKey, rules)
}
