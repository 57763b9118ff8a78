package config

import (
	"strings"
	"time"
)

// Lock is the lock and the timing of the door.
type Lock struct {
	Driver          string   `toml:"driver"`
	Type            string   `toml:"type"`
	UnlockFor       Duration `toml:"unlock_for"`
	RelockOnClose   bool     `toml:"relock_on_close"`
	HeldOpenAfter   Duration `toml:"held_open_after"`
	ForcedOpenAlarm bool     `toml:"forced_open_alarm"`

	// The rest is for a networked lock.
	Topic         string `toml:"topic"`
	UnlockPayload string `toml:"unlock_payload"`
	LockPayload   string `toml:"lock_payload"`
	StateTopic    string `toml:"state_topic"`
	StateKey      string `toml:"state_key"`
	StateLocked   string `toml:"state_locked"`
	StateUnlocked string `toml:"state_unlocked"`
	StateJammed   string `toml:"state_jammed"`
}

// The lock drivers.
const (
	RelayLock = "relay"
	MQTTLock  = "mqtt"
	BothLocks = "both"
)

// The types of lock on a relay.
const (
	Strike  = "strike"
	Maglock = "maglock"
)

// HasRelay reports whether the relay works a lock.
func (l Lock) HasRelay() bool { return l.Driver != MQTTLock }

// Networked reports whether there is a lock behind the broker.
func (l Lock) Networked() bool { return l.Driver == MQTTLock || l.Driver == BothLocks }

func defaultLock() Lock {
	return Lock{
		Driver:          RelayLock,
		Type:            Strike,
		UnlockFor:       Duration{5 * time.Second},
		RelockOnClose:   true,
		HeldOpenAfter:   Duration{30 * time.Second},
		ForcedOpenAlarm: true,
		UnlockPayload:   "UNLOCK",
		LockPayload:     "LOCK",
		StateLocked:     "LOCKED",
		StateUnlocked:   "UNLOCKED",
		StateJammed:     "JAMMED",
	}
}

func (l Lock) check(r *report, broker MQTT) {
	oneOf(r, "lock.driver", l.Driver, RelayLock, MQTTLock, BothLocks)
	r.require(!l.Networked() || broker.Enabled(), "lock.driver", "%q needs mqtt.broker", l.Driver)
	oneOf(r, "lock.type", l.Type, Strike, Maglock)
	r.duration("lock.unlock_for", l.UnlockFor, 50*time.Millisecond, 5*time.Minute)
	r.duration("lock.held_open_after", l.HeldOpenAfter, 0, 24*time.Hour)
	checkTopic(r, "lock.topic", l.Topic)
	checkTopic(r, "lock.state_topic", l.StateTopic)
	r.require(l.UnlockPayload != "", "lock.unlock_payload", "must not be empty")
	r.require(l.LockPayload != "", "lock.lock_payload", "must not be empty")
	r.require(l.LockPayload != l.UnlockPayload, "lock.lock_payload", "must differ from unlock_payload")
}

func checkTopic(r *report, key, topic string) {
	r.require(!strings.ContainsAny(topic, "+#") && printable(topic), key, "%q must not hold +, # or control characters", topic)
}
