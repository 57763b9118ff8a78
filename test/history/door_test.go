package history

import (
	"bytes"
	"context"
	"iter"
	"maps"
	"slices"
	"time"

	"veind/internal/access"
	"veind/internal/protocol/bundle"
	"veind/internal/protocol/wire"
	"veind/internal/sys/mqtt"
	"veind/internal/terminal/agent"
	"veind/internal/terminal/journal"
	"veind/internal/terminal/store"
	"veind/internal/testkit/disktest"
)

// door is a real store and agent on disks in memory.
type door struct {
	*history
	name      string
	bundle    bundle.Membership
	downloads string

	storeDisk, stateDisk *disktest.Dir
	store                *store.Store
	agent                *agent.Agent // nil while the door cannot read its bundle
	connected, caughtUp  bool

	// local is the reference for what was shut at this door.
	local  narrowing
	backup *backup
	// admittedBefore and acceptedBefore are what opened the door before the present step.
	admittedBefore []*enrolment
	acceptedBefore []attempt
	// oldDisks are the two disks as they once were.
	oldDisks [2]*disktest.Dir
}

type backup struct {
	export []byte
	local  narrowing
}

// newBoard gives the door empty disks, and joins it to the fleet.
func (d *door) newBoard() {
	d.storeDisk, d.stateDisk = new(disktest.Dir), new(disktest.Dir)
	d.local, d.oldDisks = narrowing{removed: map[string]bool{}}, [2]*disktest.Dir{}
	d.must(d.bundle.Save(d.stateDisk))
	d.restart()
}

// restart is a power cut and a start. The door comes up with no network.
func (d *door) restart() {
	d.disconnect()
	d.storeDisk, d.stateDisk = d.storeDisk.Reboot(), d.stateDisk.Reboot()
	d.store = store.Open(store.Options{Dir: d.storeDisk, State: d.stateDisk, Door: d.name, Now: d.now})
	d.agent, _ = agent.New(agent.Options{ // after an error the store must refuse everyone
		Address: d.address(), Downloads: d.downloads, Store: d.store, Journal: noJournal{}, Technician: d, Now: d.now,
	})
}

func (d *door) address() wire.Address { return wire.Address{Site: site, Door: d.name} }

func (d *door) say(leaf wire.Leaf, payload []byte) {
	d.must(d.broker.Publish(d.t.Context(), mqtt.Message{Topic: d.address().Topic(leaf), Payload: payload, Retained: true}))
}

func (d *door) disconnect() {
	d.connected, d.caughtUp = false, false
	d.say(wire.LeafStatus, []byte("offline"))
}

func (d *door) connect() {
	if d.agent == nil {
		return
	}
	d.connected = true
	d.say(wire.LeafStatus, []byte("online"))
	d.say(wire.LeafState, []byte(`{"health":"ok"}`))
	for _, leaf := range []wire.Leaf{wire.LeafModel, wire.LeafRevoked} {
		if m, held := d.broker.held()[wire.SiteTopic(site, leaf)]; held {
			d.agent.Hear(d.t.Context(), m, d.broker)
		}
	}
	d.catchUp(d.t.Context())
}

func (d *door) hear(ctx context.Context, m mqtt.Message) {
	d.agent.Hear(ctx, m, d.broker)
	if leafOf(m.Topic) != string(wire.LeafCmd) {
		d.catchUp(ctx)
	}
}

// catchUp polls, installs and reports. A door that cannot install counts as
// caught up all the same, for it must then admit nobody whom it should not.
func (d *door) catchUp(ctx context.Context) {
	_ = d.agent.CatchUp(ctx)
	d.caughtUp = d.filesUp.Load()
	d.report()
}

func (d *door) report() {
	if d.connected {
		message, err := d.bundle.Signer().Sign(d.name, d.agent.Report())
		d.must(err)
		d.say(wire.LeafReport, message)
	}
}

// admitted returns the door's decision for each enrolment that would open it.
func (d *door) admitted() map[*enrolment]access.Decision {
	admitted := map[*enrolment]access.Decision{}
	for _, hand := range d.store.Gallery().Hands() {
		request := access.Request{Person: hand.Person, Credentials: access.ByHand(hand.Label), Time: d.now(), ClockTrusted: true}
		if decision := d.store.Decide(request); decision.Allowed {
			admitted[d.enrolments[hand.Fingerprint()]] = decision
		}
	}
	return admitted
}

func (d *door) noteWhoEnters() {
	d.admittedBefore, d.acceptedBefore = slices.Collect(maps.Keys(d.admitted())), d.accepted()
}

// offers returns the enrolments that a collection would find at the door.
func (d *door) offers() (offers []*enrolment) {
	for person := range d.store.People() {
		for _, hand := range person.Local {
			offers = append(offers, d.enrolments[hand.Fingerprint()])
		}
	}
	return offers
}

func (d *door) backUp() {
	var export bytes.Buffer
	if d.store.Export(&export) == nil {
		d.backup = &backup{export.Bytes(), narrowing{maps.Clone(d.local.removed), d.local.lockdown}}
	}
}

// restore agrees to the restore, and returns the people whom the operator was shown.
func (d *door) restore() (shown []string) {
	snapshot, err := store.ReadSnapshot(bytes.NewReader(d.backup.export))
	d.must(err)
	snapshot.Fleet = true
	plan, err := d.store.PlanRestore(snapshot)
	d.must(err)
	_, err = d.store.Restore(d.t.Context(), snapshot, slices.Clone(plan.People), func(int, int) {})
	d.must(err)
	maps.Copy(d.local.removed, d.backup.local.removed)
	d.local.lockdown = d.local.lockdown || d.backup.local.lockdown
	return plan.People
}

// Lockdown is the fleet's command to the door's own lockdown.
func (d *door) Lockdown(on bool, _ string) error {
	d.local.lockdown = on
	return d.store.EnforceLockdown(on)
}

func (d *door) Enrol(context.Context, wire.Enrolment, string, func(string)) error {
	panic("histories enrol at the door")
}

type noJournal struct{}

func (noJournal) Add(e wire.Event) wire.Event { return e }

func (noJournal) Read(context.Context, journal.Query) iter.Seq2[journal.Record, error] {
	return func(func(journal.Record, error) bool) {}
}

// tick is the time between two steps.
const tick = time.Minute
