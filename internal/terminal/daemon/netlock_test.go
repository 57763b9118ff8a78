package daemon

import (
	"cmp"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pelletier/go-toml/v2"

	"veind/gpio"
	"veind/internal/protocol/wire"
	"veind/internal/sys/mosquitto"
	"veind/internal/testkit/brokertest"
	"veind/internal/testkit/doortest"
)

// recipe returns the [lock] section under a heading of the manual.
func recipe(t *testing.T, heading string) doortest.Keys {
	t.Helper()
	manual, err := os.ReadFile("../../../docs/installer/locks.md")
	must(t, err)
	found := regexp.MustCompile("(?s)## " + heading + ".*?```toml\n(.*?)```").FindSubmatch(manual)
	var file struct{ Lock map[string]any }
	must(t, toml.Unmarshal(found[1], &file))
	keys := doortest.Keys{}
	for key, value := range file.Lock {
		keys["lock."+key] = value
	}
	return keys
}

// ctl starts veinctl, and returns the function that waits for it and checks its output.
func ctl(t *testing.T, d *doortest.Door, args ...string) (expect func(succeeds bool, output string)) {
	t.Helper()
	var out strings.Builder
	cmd := d.Command("veinctl", args...)
	cmd.Stdout, cmd.Stderr = &out, &out
	must(t, cmd.Start())
	return func(succeeds bool, output string) {
		t.Helper()
		if err := cmd.Wait(); (err == nil) != succeeds || !strings.Contains(out.String(), output) {
			t.Fatalf("veinctl %q gave %v, and no %q in:\n%s", args, err, output, &out)
		}
	}
}

func awaitStatusText(t *testing.T, d *doortest.Door, text string) {
	t.Helper()
	brokertest.Eventually(t, "the status says "+text, func() bool {
		time.Sleep(100 * time.Millisecond)                // each try is a process
		out, _ := d.Command("veinctl", "status").Output() // a fault is an exit status
		return strings.Contains(string(out), text)
	})
}

func TestEveryRecipeOfTheManual(t *testing.T) {
	for heading, c := range map[string]struct{ unlock, unlocked, lock, locked, availability, offline string }{
		"Zigbee2MQTT": {`{"state":"UNLOCK"}`, `{"lock_state":"unlatched"}`, `{"state":"LOCK"}`, `{"lock_state":"locked"}`, "zigbee2mqtt/front/availability", `{"state":"offline"}`},
		"Nuki":        {"1", "5", "2", "1", "nuki/2BB28570/connected", "false"},
		"Tasmota":     {"ON", `{"POWER":"ON"}`, "OFF", `{"POWER":"OFF"}`, "tele/strike/LWT", "Offline"},
		"ESPHome":     {"UNLOCK", "UNLOCKED", "LOCK", "LOCKED", "strike/status", "offline"},
		"Shelly":      {"on", `{"id":0,"output":true}`, "off", `{"id":0,"output":false}`, "strike/online", "false"},
	} {
		t.Run(heading, func(t *testing.T) {
			keys := recipe(t, heading)
			keys["lock.unlock_for"] = "5m"
			s := newSite(t, keys)
			settings := s.Config.Lock
			lock := brokertest.Watch(t, s.broker, settings.Topic)
			s.start()
			skipTo(lock, cmp.Or(settings.QueryPayload, c.lock))
			for _, step := range [][3]string{{"unlock", c.unlock, c.unlocked}, {"lock", c.lock, c.locked}} {
				expect := ctl(t, s.Door, step[0])
				skipTo(lock, step[1])
				lock.Send(settings.StateTopic, step[2], false)
				expect(true, "is "+step[0]+"ed")
			}

			lock.Send(c.availability, c.offline, true)
			s.awaitState(func(state wire.State) bool { return state.Lock == wire.LockUnknown })
			ctl(t, s.Door, "unlock")(false, "reported offline")
			lock.Expect(c.lock) // with no unlock before it
		})
	}
}

const zigbeeLock, zigbeeUnlock = `{"state":"LOCK"}`, `{"state":"UNLOCK"}`

// startZigbee starts a door on the manual's recipe, whose lock says locked.
func startZigbee(s *site) (commands *brokertest.Peer, report func(string)) {
	s.t.Helper()
	commands = brokertest.Watch(s.t, s.broker, s.Config.Lock.Topic)
	report = func(word string) { commands.Send(s.Config.Lock.StateTopic, `{"lock_state":"`+word+`"}`, true) }
	report("locked")
	s.online()
	commands.Expect(zigbeeLock)
	return commands, report
}

func TestLockCommandsReturnTheLocksAnswer(t *testing.T) {
	s := newSite(t, recipe(t, "Zigbee2MQTT"))
	s.Join(s.broker)
	commands, report := startZigbee(s)
	for _, c := range []struct {
		command, answer string
		succeeds        bool
		output          string
	}{
		{"lock", "locked", true, "is locked"},
		{"fleet lock front", "locked", true, "locked"},
		{"lockdown", "locked", true, "locked (lockdown)"},
		{"lockdown", "not_fully_locked", false, "the lockdown is in force, but the lock is jammed"},
		{"fleet lock front", "not_fully_locked", false, "jammed"},
		{"fleet lockdown front", "not_fully_locked", false, "jammed"},
	} {
		report("unlocked") // by a key
		s.awaitState(func(state wire.State) bool { return state.Lock == wire.LockUnlocked })
		commands.Send(s.Config.Lock.Topic, "now", false)
		skipTo(commands, "now")
		expect := ctl(t, s.Door, strings.Fields(c.command)...)
		commands.Expect(zigbeeLock)
		report(c.answer)
		expect(c.succeeds, c.output)
	}
}

func TestBoltWaitsForTheDoorAndRetriesAJam(t *testing.T) {
	keys := recipe(t, "Zigbee2MQTT")
	keys["lock.unlock_for"] = "5m"
	s := newSite(t, keys)
	commands, report := startZigbee(s)
	s.board.Press()
	commands.Expect(zigbeeUnlock)
	report("a_new_word")
	s.awaitState(func(state wire.State) bool { return state.Lock == wire.LockUnknown })
	s.board.Set(gpio.Contact, true)
	s.board.Set(gpio.Contact, false) // which ends the exit button's time
	s.board.Set(gpio.Contact, true)
	s.next(wire.EventLock)
	s.next(wire.EventDoor)
	ctl(t, s.Door, "lock")(false, "will be locked when it shuts")
	commands.Send(s.Config.Lock.Topic, "nothing came before this", false)
	commands.Expect("nothing came before this")

	s.board.Set(gpio.Contact, false)
	commands.Expect(zigbeeLock)
	report("not_fully_locked")
	commands.Expect(zigbeeLock)
	report("locked")
	s.awaitState(func(state wire.State) bool { return state.Lock == wire.LockLocked })
	if slices.ContainsFunc(s.archive.Events(), func(e wire.Event) bool { return e.Type == wire.EventAlarm }) {
		t.Error("there was an alarm")
	}
}

// The doors run side by side, since each fault shows only after connectGrace.
func TestFaultsNameTheirCause(t *testing.T) {
	t.Parallel()
	start := func(broker *mosquitto.Broker, name string, keys doortest.Keys) *doortest.Door {
		keys["mqtt.broker"], keys["door"], keys["lock.report_within"] = broker.URL(), name, "200ms"
		return doortest.New(t, keys).Start()
	}
	// The doors may read the lock's state, but not command it.
	broker := brokertest.Start(t, mosquitto.Options{ACL: "topic veind/#\ntopic zigbee2mqtt/front\n"})
	peer := brokertest.Watch(t, broker, "veind/unused")
	peer.Send("zigbee2mqtt/front", `{"lock_state":"locked"}`, true)
	cutOff := start(broker, "cut-off", recipe(t, "Zigbee2MQTT"))
	twin := start(broker, "twin", doortest.Keys{})
	start(broker, "twin", doortest.Keys{})
	unretained := start(brokertest.Start(t, mosquitto.Options{Config: "retain_available false"}), "front", doortest.Keys{})

	awaitStatusText(t, cutOff, "locked (normal)")
	ctl(t, cutOff, "unlock")(false, "does not answer")
	awaitStatusText(t, cutOff, "lock: the lock does not answer")
	ctl(t, cutOff, "status")(false, "unknown (normal)")
	ctl(t, cutOff, "doctor", "--json")(false, `"part":"lock","state":"failed","detail":"the lock does not answer`)
	awaitStatusText(t, twin, `client ID "veind:hq:twin"`)
	awaitStatusText(t, unretained, "forbids retained messages")
	ctl(t, unretained, "doctor")(false, "forbids retained messages")
}
