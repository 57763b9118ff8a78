package history

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"time"

	"veind/internal/access"
	"veind/internal/fleet/manager"
	"veind/internal/fleet/releases"
	"veind/internal/fleet/rollout"
	"veind/internal/sys/disk"
	"veind/internal/testkit/disktest"
	"veind/internal/testkit/fleettest"
)

// step is one thing that may happen. A mishap is one that must let in nobody new.
type step struct {
	name   string
	weight int
	mishap bool
	do     func(*history)
}

var steps = []step{
	{"enrol", 16, false, (*history).enrol},
	{"collect", 8, false, (*history).collect},
	{"change and push", 6, false, (*history).changeAndPush},
	{"change and release", 1, false, func(h *history) { h.change(); h.release() }},
	{"send changes", 6, false, (*history).sendChanges},
	{"roll back", 2, false, (*history).rollBack},
	{"revoke", 2, false, (*history).revoke},
	{"reinstate", 6, true, (*history).reinstate},
	{"erase", 1, false, (*history).erase},
	{"remove a hand", 1, false, (*history).removeHand},
	{"issue or move a card", 3, false, func(h *history) { h.issue(h.pickCard(), h.pick(people)) }},
	{"take back a card", 1, false, func(h *history) { h.takeBack(h.pickCard()) }},
	{"change a PIN", 2, false, func(h *history) { h.changePIN(h.pick(people)) }},
	{"revoke a card", 2, false, (*history).revokeCard},
	{"reinstate a card", 4, true, (*history).reinstateCard},
	{"lock down", 1, false, func(h *history) { h.lockdown(true) }},
	{"lift the lockdown", 4, true, func(h *history) { h.lockdown(false) }},
	{"ask for the status", 8, false, (*history).checkStatus},

	{"shut at a door", 2, false, (*history).shutLocally},
	{"reopen at a door", 5, false, (*history).reopenLocally},
	{"widen at a door", 2, true, (*history).widenLocally},
	{"back up a door", 3, false, func(h *history) { h.pickDoor().backUp() }},
	{"restore a door", 2, false, (*history).restoreDoor},
	{"back up the fleet's folder", 1, false, (*history).backUpFolder},

	{"disconnect", 3, true, func(h *history) { h.pickDoor().disconnect() }},
	{"connect", 14, true, (*history).connect},
	{"restart", 2, true, func(h *history) { h.pickDoor().restart() }},
	{"damage", 4, true, (*history).damage},
	{"restart the broker", 1, true, (*history).restartBroker},
	{"stop the file server", 1, true, func(h *history) { h.filesUp.Store(false) }},
	{"start the file server", 8, true, (*history).startFiles},
}

// stepsUnagreed follow a restore of the fleet's folder. Any may be refused.
var stepsUnagreed = []step{
	{"republish", 2, true, func(h *history) { h.try(h.manager.Republish(h.t.Context(), false)) }},
	{"release", 2, true, func(h *history) { h.try(h.manager.Release(h.t.Context(), releases.Draft{})) }},
	{"push", 3, true, func(h *history) { h.try(h.manager.Push(h.t.Context(), manager.Push{Wait: briefly})) }},
	{"send changes", 1, true, func(h *history) { h.try(h.manager.SendChanges(h.t.Context())) }},
	{"disconnect", 1, true, func(h *history) { h.pickDoor().disconnect() }},
	{"connect", 3, true, (*history).connect},
	{"restart the broker", 1, true, (*history).restartBroker},
}

// briefly is enough, since a door that is connected has answered before the manager looks.
var briefly = rollout.Wait{Timeout: time.Millisecond}

const longAgo access.Date = "2020-01-01"

func pickStep(random *rand.Rand, from []step) step {
	var tickets []int
	for i, s := range from {
		tickets = append(tickets, slices.Repeat([]int{i}, s.weight)...)
	}
	return from[tickets[random.IntN(len(tickets))]]
}

func (h *history) pick(from []string) string {
	picked := from[h.random.IntN(len(from))]
	h.note("%s", picked)
	return picked
}

func (h *history) pickDoor() *door  { return h.doors[h.pick(doorNames)] }
func (h *history) oneIn(n int) bool { return h.random.IntN(n) == 0 }

// try notes a refusal.
func (h *history) try(_ any, err error) bool {
	if err != nil {
		h.note("(%v)", err)
	}
	return err == nil
}

func (h *history) done(_ any, err error) {
	h.t.Helper()
	h.must(err)
}

func (h *history) enrol() {
	d := h.pickDoor()
	e := &enrolment{hand: hand{h.pick(people), h.pick(labels)}, number: len(h.log), door: d.name, expired: h.oneIn(25)}
	e.duress = e.label == "left" && h.oneIn(3)
	// A door that has not heard of an erasure cannot tell that its enrolment came after it.
	e.erased = d.store.Revocations().Version < h.erasedAt[e.hand]
	h.note("%+v", *e)
	veins := d.store.Gallery().NewHand(e.person, e.label, fleettest.Pattern(fmt.Sprint("enrolment ", e.number)))
	limited := e.expired
	err := d.store.Enrol(veins, func(p access.Person) access.Person {
		if limited {
			e.expired = p.ValidUntil != longAgo // a day that they have already is not this enrolment's
			p.ValidUntil = longAgo
		}
		if e.duress {
			p.DuressHand = e.label
		}
		return p
	})
	if h.try(nil, err) {
		h.enrolments[veins.Fingerprint()] = e
		h.limited[e.person] = h.limited[e.person] || limited
	}
	d.report()
}

func (h *history) collect() {
	for _, name := range doorNames {
		if d := h.doors[name]; d.connected {
			for _, e := range d.offers() {
				h.ref.collect(e)
			}
		}
	}
	h.done(h.manager.Collect(h.t.Context(), manager.Selection{}))
}

// change drops a person, limits them, or lists them with no limit.
func (h *history) change() {
	person := h.pick(people)
	switch h.random.IntN(8) {
	case 0:
		if len(h.ref.meant.people) > 1 { // rules that list nobody leave the people as they are
			delete(h.ref.meant.people, person)
		}
	case 1:
		h.ref.meant.people[person] = entry{expired: true}
	case 2:
		h.ref.meant.people[person] = entry{onlyDoor: h.pick(doorNames)}
	default:
		h.ref.meant.people[person] = entry{}
	}
	h.note("%+v", h.ref.meant.people)
}

func (h *history) release() {
	rules := &access.Rules{Groups: map[string]access.Group{"staff": {}}, People: map[string]access.Person{}}
	for id, row := range h.ref.meant.people {
		person := access.Person{Groups: []string{"staff"}}
		if row.expired {
			person.ValidUntil = longAgo
			h.takeOverLastDay(id)
		}
		if row.onlyDoor != "" {
			person.Doors = []string{row.onlyDoor}
		}
		rules.People[id] = person
	}
	for i := range h.bystanders {
		rules.People[fmt.Sprint("bystander ", i)] = access.Person{}
	}
	h.done(h.manager.Release(h.t.Context(), releases.Draft{Rules: rules, Agreed: true, Files: releases.ChangeOnly}))
	h.ref.made = h.ref.meant.clone()
}

// takeOverLastDay notes that the operator has replaced any last day given at a
// door with their own, which they may lift later.
func (h *history) takeOverLastDay(person string) {
	for _, e := range h.enrolments {
		e.expired = e.expired && e.person != person
	}
}

func (h *history) push() {
	_, err := h.manager.Push(h.t.Context(), manager.Push{Agreed: true, Wait: briefly})
	if errors.Is(err, manager.ErrNotServed) && !h.filesUp.Load() {
		return
	}
	h.must(err)
	h.ref.pushed = h.ref.made
}

func (h *history) releaseAndPush() {
	h.release()
	h.push()
}

func (h *history) changeAndPush() {
	h.change()
	h.releaseAndPush()
}

func (h *history) sendChanges() {
	sent, err := h.manager.SendChanges(h.t.Context())
	h.must(err)
	if h.note("%v", sent); sent {
		h.ref.made = h.ref.meant.clone()
		h.ref.pushed = h.ref.made
	}
}

func (h *history) rollBack() {
	kept, err := h.manager.Releases(h.t.Context())
	h.must(err)
	from := kept[h.random.IntN(len(kept))].Version
	h.note("to %d", from)
	h.done(h.manager.Release(h.t.Context(), releases.Draft{From: from, Agreed: true}))
	h.ref.made = h.ref.meant.clone()
	h.push()
}

func (h *history) revoke() {
	person := h.pick(people)
	h.ref.revoked[person] = true
	h.done(h.manager.Revoke(h.t.Context(), person))
}

func (h *history) reinstate() {
	if person := h.pick(people); h.ref.revoked[person] {
		h.ref.revoked[person] = false
		h.done(h.manager.Reinstate(h.t.Context(), person))
	}
}

func (h *history) erase() {
	person := h.pick(people)
	h.ref.revoked[person] = true
	h.done(h.manager.Erase(h.t.Context(), person))
	for _, label := range labels {
		h.erased(hand{person, label})
	}
}

func (h *history) removeHand() {
	if which := (hand{h.pick(people), h.pick(labels)}); h.try(h.manager.RemoveHand(h.t.Context(), which.person, which.label)) {
		h.erased(which)
	}
}

func (h *history) erased(which hand) {
	h.erasedAt[which] = h.manager.Link().State().Revocations.Version
	delete(h.ref.meant.hands, which)
	for _, e := range h.enrolments {
		e.erased = e.erased || e.hand == which
	}
}

func (h *history) lockdown(on bool) {
	names, chosen := doorNames, manager.Selection{}
	if h.oneIn(2) {
		names = []string{h.pick(doorNames)}
		chosen.Doors = names
	}
	for _, name := range names {
		h.ref.lockdown[name] = on
	}
	h.done(h.manager.Lockdown(h.t.Context(), chosen, on, briefly))
}

func (h *history) shutLocally() {
	d := h.pickDoor()
	if h.oneIn(3) {
		d.local.lockdown = h.try(nil, d.store.SetLockdown(true)) || d.local.lockdown
	} else if person := h.pick(people); h.try(nil, d.store.Remove(person)) {
		d.local.removed[person] = true
	}
	d.report()
}

func (h *history) reopenLocally() {
	d := h.pickDoor()
	h.try(nil, d.store.SetLockdown(false))
	d.local.lockdown = false
	for _, person := range people {
		if d.local.removed[person] && h.try(nil, d.store.Reinstate(person)) {
			delete(d.local.removed, person)
		}
	}
	d.report()
}

func (h *history) widenLocally() {
	d := h.pickDoor()
	h.try(nil, d.store.SetDetails(h.pick(people), func(p access.Person) access.Person {
		p.Groups, p.Doors = []string{"staff"}, doorNames
		return p
	}))
	h.try(nil, d.store.SetDetails(h.pick(people), func(p access.Person) access.Person {
		p.Cards = []access.Card{h.pickCard()}
		return p
	}))
	h.try(nil, d.store.SetRules(nil))
	d.report()
}

// restoreDoor restores a backup onto the door as it is, or onto a new board.
func (h *history) restoreDoor() {
	d := h.pickDoor()
	if d.agent == nil || h.oneIn(3) {
		h.note("on a new board")
		d.newBoard()
	}
	if d.backup == nil {
		return
	}
	d.disconnect()
	before, accepted, list := d.admitted(), d.accepted(), d.store.Revocations()
	shown := d.restore()
	for _, a := range d.newlyAccepted(accepted) {
		if !slices.Contains(shown, a.person) || list.CardRevoked(a.card) && h.ref.lost[a.card] {
			h.fail("the restore showed %q, and accepts %+v", shown, a)
		}
	}
	for e := range d.admitted() {
		if _, was := before[e]; !was && !slices.Contains(shown, e.person) {
			h.fail("the restore showed %q, and lets in %+v", shown, *e)
		}
	}
}

func (h *history) connect() {
	d := h.pickDoor()
	if d.agent == nil {
		h.note("after joining again")
		h.must(d.bundle.Save(d.stateDisk))
		d.restart()
		d.noteWhoEnters() // joining puts back what the door had before it lost its bundle
	}
	d.connect()
}

// damage deletes a file, changes a byte of it, puts back an old copy of it, or
// deletes the store's whole folder. It then restarts the door.
func (h *history) damage() {
	d, which := h.pickDoor(), h.random.IntN(4)/3
	disks := [2]*disktest.Dir{d.storeDisk, d.stateDisk}
	dir, old := disks[which], d.oldDisks[which]
	if old == nil || h.oneIn(3) {
		d.oldDisks[which] = dir.Reboot()
	}
	names, err := dir.Names()
	h.must(err)
	if len(names) == 0 {
		return
	}
	name := h.pick(names)
	switch kind := h.pick([]string{"deleted", "deleted", "changed", "outdated", "with the store"}); {
	case kind == "deleted":
		h.must(dir.Remove(name))
	case kind == "changed":
		data, err := disk.ReadFile(dir, name)
		h.must(err)
		data[min(len(data)/2, 40)]++
		h.must(disk.Replace(dir, name, disk.Bytes(data)))
	case kind == "outdated" && old != nil:
		if data, err := disk.ReadFile(old, name); err == nil {
			h.must(disk.Replace(dir, name, disk.Bytes(data)))
		}
	case kind == "with the store":
		d.storeDisk = new(disktest.Dir)
	}
	h.must(dir.Sync())
	d.restart()
}

func (h *history) restartBroker() {
	h.broker.restart()
	for _, name := range doorNames {
		if d := h.doors[name]; d.connected {
			d.connect()
		}
	}
}

func (h *history) startFiles() {
	if h.filesUp.Swap(true) {
		return
	}
	for _, name := range doorNames {
		if d := h.doors[name]; d.connected {
			d.catchUp(h.t.Context())
		}
	}
}

func (h *history) backUpFolder() {
	h.folderBackup = fmt.Sprint(h.dir, len(h.log))
	h.must(errors.Join(h.manager.Close(), os.CopyFS(h.folderBackup, os.DirFS(h.dir))))
	h.openManager()
}

func (h *history) restoreFolder() {
	h.startFiles()
	if h.folderBackup != "" {
		h.must(errors.Join(h.manager.Close(), os.RemoveAll(h.dir), os.CopyFS(h.dir, os.DirFS(h.folderBackup))))
		h.openManager()
	}
}
