package wire

import "time"

// Report is a door's signed statement of what it holds. Unlike its state, a broker
// cannot forge it, so rollouts and confirmations rest on this.
type Report struct {
	// Time is by the door's own clock.
	Time time.Time `json:"time"`
	// Key names the site's signing key that the door trusts, as KeyName spells it.
	Key string `json:"key"`
	// Version is that of the release in service, and 0 if there is none.
	Version uint64 `json:"version"`
	// ReleaseID is that of the newest release that the door has had.
	ReleaseID string `json:"release_id,omitempty"`
	// Revocations is the version of the newest list that is on the door's disk.
	Revocations uint64 `json:"revocations"`
	// Erased is the version of the newest list whose erasures are complete.
	Erased uint64 `json:"erased"`
	// LocalHands counts the hands enrolled at the door that no release holds yet.
	LocalHands int `json:"local_hands"`
	// LocalChanges differs whenever those hands, or their limits, do.
	LocalChanges string `json:"local_changes,omitempty"`
	// Update is the update under way, or the last one if it was refused.
	Update *Update `json:"update,omitempty"`
	// Announcement is the serial of the newest announcement that the door has seen.
	Announcement uint64 `json:"announcement,omitempty"`
	// Waiting says that a reinstatement or the end of a lockdown waits for a release.
	Waiting bool `json:"waiting,omitempty"`
	// Held says that the door is behind the announcement's Hold.
	Held bool `json:"held,omitempty"`

	// Digest is nil in the report of a door that is too old to give one.
	Digest *Digest `json:"digest,omitempty"`
	// Refusing is why the door refuses everyone, lockdown apart, if it does.
	Refusing string `json:"refusing,omitempty"`
	// LocalLockdown is one that a technician or a Lockdown command began.
	LocalLockdown bool `json:"local_lockdown,omitempty"`
	// LocalRemovals counts the people and hands removed at the door, and
	// LocalLimits the listed people who were given further limits there.
	LocalRemovals int `json:"local_removals,omitempty"`
	LocalLimits   int `json:"local_limits,omitempty"`
	Condition
}

// Digest stands for all that decides who enters a door. Doors with equal
// digests admit the same hands at the same times. It has parts so that a
// difference can be named. Package release computes it.
type Digest struct {
	Rules    string `json:"rules"`
	Hands    string `json:"hands"`
	Revoked  string `json:"revoked"`
	Lockdown bool   `json:"lockdown"`
}

// Condition is what can make a door fail people although it holds the right rules.
type Condition struct {
	ClockTrusted bool `json:"clock_trusted"`
	// Faults and Mode are as in State.
	Faults []string `json:"faults,omitempty"`
	Mode   string   `json:"mode,omitempty"`
	// Drift holds the reasons of EventDrift that call for recalibration now.
	Drift []string `json:"drift,omitempty"`
}

// Update is how far a door has come with an offer.
type Update struct {
	// Serial is that of the announcement that made the offer.
	Serial  uint64 `json:"serial"`
	Version uint64 `json:"version"`
	// Percent is how much of the release has been downloaded.
	Percent int      `json:"percent"`
	Refusal *Refusal `json:"refusal,omitempty"`
	// Retrying says that the door will try again, despite the refusal.
	Retrying bool `json:"retrying,omitempty"`
}

// Purpose implements Content.
func (Report) Purpose() string { return "report" }
