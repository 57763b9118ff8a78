package changes

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"veind/internal/access"
	"veind/internal/fleet/database"
	"veind/internal/fleet/manager"
	"veind/internal/fleet/releases"
	"veind/internal/fleet/rollout"
	"veind/internal/protocol/release"
	"veind/internal/protocol/wire"
	"veind/internal/terminal/store"
	"veind/internal/terminal/update"
	"veind/internal/testkit/disktest"
	"veind/internal/testkit/fleettest"
	"veind/model"
)

var (
	seeds  = flag.Uint64("seeds", 1, "how many histories to run")
	steps  = flag.Int("steps", 25, "the length of each")
	people = []string{"ada", "bob", "cy"}
	labels = []string{"left", "right"}

	discard = slog.New(slog.DiscardHandler)
	noWait  = rollout.Wait{Timeout: time.Millisecond}
)

// door polls when it is told to, so that a test knows what it has had.
type door struct {
	*fleettest.Terminal
	s       *site
	updater *update.Updater
}

func (d *door) restart() {
	d.Disk, d.State = d.Disk.Reboot(), d.State.Reboot()
	d.Store = store.Open(store.Options{Dir: d.Disk, State: d.State, Door: d.Address.Door})
	var err error
	d.updater, err = update.New(update.Options{
		Member: d.Membership, Store: d.Store, Folder: d.Downloads(), Raise: func(wire.Event) {}, Changed: func() {}, Log: discard,
	})
	must(d.s.t, err)
}

func (d *door) wipe() {
	d.Disk, d.State = new(disktest.Dir), new(disktest.Dir)
	must(d.s.t, d.Membership.Save(d.State))
	d.restart()
}

func (d *door) poll(ctx context.Context) {
	t := d.s.t
	t.Helper()
	list, listErr := d.updater.Notice(ctx, wire.RevocationsFile)
	announcement, announcementErr := d.updater.Notice(ctx, wire.AnnouncementFile)
	var revocations wire.Revocations
	must(t, errors.Join(listErr, announcementErr, d.updater.Verify(list, "", &revocations)))
	must(t, errors.Join(d.Store.ApplyRevocations(revocations, true), d.updater.Announce(announcement), d.updater.InstallAnnounced(ctx), d.Store.Maintain()))
}

// view is a door's digest, and its decision for each hand and card at two times.
func (d *door) view() (wire.Digest, []access.Decision) {
	var decisions []access.Decision
	for _, hour := range []int{3, 12} {
		for i, person := range people {
			for _, credentials := range [][]access.Credential{access.ByHand(labels[0]), access.ByHand(labels[1]), access.ByCard(cardOf(i))} {
				at := time.Date(2031, 1, 6, hour, 0, 0, 0, time.UTC)
				decisions = append(decisions, d.Store.Decide(access.Request{Person: person, Credentials: credentials, Time: at, ClockTrusted: true}))
			}
		}
	}
	return *d.Store.Report().Digest, decisions
}

func cardOf(person int) access.Card { return access.Card(1000 + person) }

// history makes changes of every kind at a site.
type history struct {
	*site
	random *rand.Rand
	hands  map[string]model.Hand
}

func (h *history) hand(person, label string) model.Hand {
	name := fmt.Sprint(person, label, h.random.IntN(2))
	if _, made := h.hands[name]; !made {
		h.hands[name] = fleettest.Gallery(h.t).NewHand(person, label, fleettest.Pattern(name))
	}
	return h.hands[name]
}

// step makes a change, and names it.
func (h *history) step(ctx context.Context) (string, error) {
	who := h.random.IntN(len(people))
	id, label, m := people[who], labels[h.random.IntN(2)], h.Manager
	save := func(change func(*database.Person)) error {
		return h.DB.Update(ctx, func(tx *database.Tx) error {
			person, _ := tx.Person(id) // they may be new
			person.ID, person.Listed = id, true
			change(&person)
			return tx.SavePerson(person)
		})
	}
	switch n := h.random.IntN(14); n {
	case 0, 1, 2:
		h.collect(h.hand(id, label))
		return "enrol " + id, nil
	case 3, 4:
		return "list " + id, save(func(p *database.Person) { p.Schedule = []access.Schedule{"", "day"}[h.random.IntN(2)] })
	case 5:
		return "card " + id, save(func(p *database.Person) { p.Cards = []access.Card{cardOf(who)}[:h.random.IntN(2)] })
	case 6:
		return "unlist " + id, save(func(p *database.Person) { p.Listed = false })
	case 7:
		return "delete " + id, h.DB.Update(ctx, func(tx *database.Tx) error { return tx.DeletePerson(id) })
	case 8:
		day := []access.Schedule{"Mon-Fri 08:00-18:00", "Mon 02:00-04:00"}[h.random.IntN(2)]
		return "schedule", h.DB.Update(ctx, func(tx *database.Tx) error {
			return tx.SaveDefinitions(&access.Rules{Timezone: "UTC", Schedules: map[string]access.Schedule{"day": day}})
		})
	case 9:
		_, eraseErr := m.Erase(ctx, id)
		_, err := m.Reinstate(ctx, id)
		return "erase and reinstate " + id, errors.Join(eraseErr, err)
	case 10:
		_, err := m.RemoveHand(ctx, id, label)
		return "remove a hand of " + id, err
	case 11:
		draft := crowd(h.t, crowdSize, 1)
		draft.Roster, draft.Files = nil, releases.ChangeOnly
		return "a model with " + id, errors.Join(draft.Model.Put(h.hand(id, label)), h.releaseAndPush(ctx, draft))
	case 12:
		kept, err := m.Releases(ctx)
		from := kept[h.random.IntN(len(kept))].Version
		return fmt.Sprint("roll back to ", from), errors.Join(err, h.releaseAndPush(ctx, releases.Draft{From: from, Files: releases.ChangeOnly}))
	default:
		return "release", h.releaseAndPush(ctx, releases.Draft{Files: releases.Files(h.random.IntN(2))})
	}
}

func (h *history) releaseAndPush(ctx context.Context, draft releases.Draft) error {
	h.Make(draft)
	_, err := h.Manager.Push(ctx, manager.Push{NoCheck: true, Wait: noWait})
	return err
}

// expected returns the digest that the manager wants of a door. It fails the
// test if a release made from all of the site would differ from the latest.
func (h *history) expected(ctx context.Context) (digest wire.Digest) {
	full, err := h.Manager.Release(ctx, releases.Draft{DryRun: true})
	must(h.t, err)
	must(h.t, h.DB.View(ctx, func(tx *database.Tx) error {
		index, indexErr := releases.ReadIndex(tx)
		rules, rulesErr := tx.Rules()
		latest := index.Latest()
		outline, outlineErr := latest.ReadOutline(tx)
		if len(full.Added)+len(full.Changed)+len(full.Removed) > 0 || full.RulesChanged || full.People != latest.People {
			h.t.Fatalf("release %d of %d people lacks %+v", latest.Version, latest.People, full)
		}
		outline.Rules = release.RulesDigest(rules)
		digest = outline.Digest(h.Now().Revocations)
		return errors.Join(indexErr, rulesErr, outlineErr)
	}))
	return digest
}

func TestChangesAndWholeReleasesGiveTheSameDoor(t *testing.T) {
	t.Parallel()
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			(&history{newSite(t), rand.New(rand.NewPCG(seed, 0)), map[string]model.Hand{}}).run(t.Context())
		})
	}
}

func (h *history) run(ctx context.Context) {
	var doors []*door
	for _, terminal := range h.AddDoors("front", "slow", "new") {
		doors = append(doors, &door{Terminal: terminal, s: h.site})
		doors[len(doors)-1].restart()
	}
	front, slow, fresh := doors[0], doors[1], doors[2]
	draft := crowd(h.t, crowdSize, 1)
	draft.Rules = &access.Rules{Schedules: map[string]access.Schedule{"day": "Mon-Fri 08:00-18:00"}}
	must(h.t, h.releaseAndPush(ctx, draft))
	front.poll(ctx)
	var log []string
	expectSame := func(d *door, digest wire.Digest, decisions []access.Decision) {
		d.poll(ctx)
		if gotDigest, got := d.view(); gotDigest != digest || !reflect.DeepEqual(got, decisions) {
			h.t.Fatalf("after %q the door %s has\n%v %v\nwant\n%v %v", log, d.Address.Door, gotDigest, got, digest, decisions)
		}
	}
	for range *steps {
		name, err := h.step(ctx)
		log = append(log, name)
		must(h.t, err)
		if h.random.IntN(4) == 0 {
			continue // so that changes go out together
		}
		h.send()
		h.downloads()
		front.poll(ctx)
		if got := h.downloads(); strings.Contains(got, "release") {
			h.t.Fatalf("after %q the door that has had every release downloads %s", log, got)
		}
		_, decisions := front.view()
		digest := h.expected(ctx)
		d := doors[h.random.IntN(len(doors))]
		if d.restart(); d == fresh {
			d.wipe()
		}
		expectSame(front, digest, decisions)
		expectSame(d, digest, decisions)
	}
	h.send()
	front.poll(ctx)
	digest, decisions := front.view()
	must(h.t, h.releaseAndPush(ctx, releases.Draft{Files: releases.WholeOnly}))
	expectSame(slow, digest, decisions)
}
