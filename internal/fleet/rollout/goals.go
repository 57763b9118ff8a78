package rollout

import (
	"fmt"

	"veind/internal/protocol/wire"
)

// Goal tells from a door's report how far it has come: Waiting, Done or Failed.
type Goal func(wire.Report) (Stage, string)

func reached(yes bool) (Stage, string) {
	if yes {
		return Done, ""
	}
	return Waiting, ""
}

// HasRevocations is reached when a list is on the door's disk.
func HasRevocations(version uint64) Goal {
	return func(r wire.Report) (Stage, string) { return reached(r.Revocations >= version) }
}

// Why a door has not obeyed an opening, or taken a release.
const (
	Held       = "was behind when this folder was restored, and waits for a push"
	OpensLater = "reinstates nobody and ends no lockdown until it has its release"
)

// HasOpened is HasRevocations for a list that reinstates someone or ends a lockdown.
func HasOpened(version uint64) Goal {
	return func(r wire.Report) (Stage, string) {
		switch {
		case r.Waiting && r.Held:
			return Waiting, Held
		case r.Waiting:
			return Waiting, OpensLater
		}
		return reached(r.Revocations >= version)
	}
}

// HasErased is reached when the door has carried out a list's erasures.
func HasErased(version uint64) Goal {
	return func(r wire.Report) (Stage, string) {
		if r.Erased < version && r.Revocations >= version {
			return Waiting, "revoked, still erasing"
		}
		return reached(r.Erased >= version)
	}
}

// HasLockdown is reached when a list that starts a lockdown is in force and on the door's disk.
func HasLockdown(version uint64) Goal {
	return Upgraded(func(r wire.Report) (Stage, string) {
		switch {
		case !r.Digest.Lockdown && r.Revocations >= version:
			return Failed, "a later order has ended the lockdown"
		case !r.Digest.Lockdown:
			return Waiting, ""
		case r.Revocations < version:
			return Waiting, "in lockdown, which it has yet to save"
		case r.Mode == "fire":
			return Done, "in lockdown, but the fire input holds it open"
		}
		return Done, ""
	})
}

// Upgraded fails a door that confirms a list but is too old to obey all of it.
func Upgraded(goal Goal) Goal {
	return func(r wire.Report) (Stage, string) {
		if r.Digest == nil {
			return Failed, TooOld
		}
		return goal(r)
	}
}

// TooOld describes a door that reports no digest.
const TooOld = "its veind is too old: upgrade it"

// TrustsKey is reached when the door has gone over to the key of this name.
func TrustsKey(name string) Goal {
	return func(r wire.Report) (Stage, string) { return reached(r.Key == name) }
}

// HasRelease is reached when a door serves a release, or a later one, that
// counts. It ignores what a door says of announcements before serial.
func HasRelease(version, serial uint64, counts func(wire.Report) bool) Goal {
	return func(r wire.Report) (Stage, string) {
		update := r.Update
		switch {
		case r.Version >= version && counts(r):
			return Done, ""
		case r.Version >= version:
			return Failed, fmt.Sprintf("it has another release, of version %d", r.Version)
		case update == nil || update.Serial < serial:
			return Waiting, ""
		case update.Refusal == nil:
			return Waiting, fmt.Sprintf("downloading, %d%%", update.Percent)
		case update.Retrying && update.Refusal.Reason != wire.ChangeFailed: // for which the manager has the cure
			return Waiting, "will retry: " + update.Refusal.Error()
		default:
			return Failed, update.Refusal.Error()
		}
	}
}
