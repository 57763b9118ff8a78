package manager

import (
	"fmt"
	"strings"
	"sync"
	"time"

	"veind/internal/fleet/database"
	"veind/internal/fleet/folder"
	"veind/internal/fleet/link"
	"veind/internal/fleet/releases"
	"veind/internal/fleet/rollout"
	"veind/internal/protocol/wire"
)

// intent is what the fleet means its doors to enforce.
type intent struct {
	tx      *database.Tx
	state   *folder.State
	index   releases.Index
	basis   releases.Basis
	digests *digestCache
}

func (in intent) judge(door link.Status, now time.Time) (row DoorStatus, err error) {
	row = DoorStatus{
		Status: door, Groups: in.state.Doors[door.Name].Groups,
		Offered: in.state.Announcement.For(door.Name).Version, Lockdown: in.state.LockedDown(door.Name),
	}
	if door.Report != nil {
		row.Differences, err = in.differences(row)
		row.Current = len(row.Differences) == 0
	} else if row.Lockdown {
		row.Differences = []string{"lacks the lockdown"}
	}
	row.Problems = problems(door, now)
	switch {
	case !door.Online:
		row.Health = Offline
	case len(row.Problems)+len(door.Faults()) > 0:
		row.Health = Faulty
	case !row.Current:
		row.Health = Differs
	default:
		row.Health = OK
	}
	return row, err
}

func problems(door link.Status, now time.Time) (found notes) {
	r := door.Report
	if r == nil {
		found.addIf(door.Online, "no signed report: has it joined with its newest bundle?")
		return found
	}
	if r.Digest == nil {
		return notes{rollout.TooOld}
	}
	found.addIf(r.Refusing != "", "refuses everyone: %s", r.Refusing)
	found.addIf(!r.ClockTrusted, "its clock is not trusted")
	found.addIf(len(r.Drift) > 0, "the camera has drifted (%s)", strings.Join(r.Drift, ", "))
	if offset := r.Time.Sub(door.Reported).Abs(); !door.Reported.IsZero() && r.ClockTrusted {
		found.addIf(offset > clockTolerance, "its clock is %v from this computer's", offset.Round(time.Minute))
	}
	found.addIf(door.Online && now.Sub(door.Reported) > reportLife, "no recent report")
	return found
}

// notes are findings in words.
type notes []string

func (n *notes) addIf(found bool, format string, args ...any) {
	if found {
		*n = append(*n, fmt.Sprintf(format, args...))
	}
}

// differences rests on the digest. The report's other fields only name the cause.
func (in intent) differences(row DoorStatus) (found notes, err error) {
	r, list := *row.Report, in.state.Revocations
	found.addIf(r.Key != in.state.Keys.Name(), "trusts an old key")
	found.addIf(r.Revocations > list.Version, "has later revocations than this folder")
	lacksList := r.Revocations < list.Version && list.Entries() > 0
	found.addIf(lacksList, "lacks the latest revocations")
	found.addIf(r.Held, rollout.Held)
	found.addIf(r.Waiting && !r.Held, rollout.OpensLater)

	// A door may be ahead of its offer by a release from a USB stick.
	entry, unknown := in.index.Find(max(r.Version, row.Offered))
	hasRelease := unknown == nil && r.Version == entry.Version && r.ReleaseID == entry.ID
	switch {
	case r.Version < row.Offered:
		found.addIf(true, "lacks release %d", row.Offered)
	case r.Version == 0:
		found.addIf(true, "has no release")
	case !hasRelease:
		found.addIf(true, "has a release %d that this folder does not hold", r.Version)
	case entry.Lacks(in.basis):
		found.addIf(true, "lacks the changes made since release %d", entry.Version)
	}
	if r.Digest == nil {
		return append(found, "gives no digest"), nil
	}
	found.addIf(row.Lockdown && !r.Digest.Lockdown, "lacks the lockdown")
	found.addIf(!row.Lockdown && r.Digest.Lockdown && r.LocalLockdown, "was locked down at the door")
	found.addIf(!row.Lockdown && r.Digest.Lockdown && !r.LocalLockdown && !r.Waiting, "is in a lockdown that this folder has not ordered")
	if !hasRelease {
		return found, nil
	}
	want, err := in.digests.get(in.tx, entry, list)
	if err != nil || lacksList {
		return found, err
	}
	found.addIf(r.Digest.Revoked != want.Revoked && !r.Waiting, "refuses other people or cards than the fleet has revoked")
	if entry.SameRules(in.basis) { // a release that was made as a change has no digest of its rules
		want.Rules = in.basis.Rules
	}
	found.addIf(want.Rules != "" && r.Digest.Rules != want.Rules, "its rules differ%s", because(r.LocalLimits, "limits were set there"))
	found.addIf(r.Digest.Hands != want.Hands, "its hands differ%s%s", because(r.LocalHands, "some were enrolled there"), because(r.LocalRemovals, "some were removed there"))
	return found, nil
}

func because(count int, cause string) string {
	if count == 0 {
		return ""
	}
	return ", as " + cause
}

// digestCache holds the releases' digests under one version of the list.
type digestCache struct {
	mu          sync.Mutex
	listVersion uint64
	byFile      map[string]wire.Digest
}

func (c *digestCache) get(tx *database.Tx, entry releases.Entry, list wire.Revocations) (wire.Digest, error) {
	const most = 64 // releases
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byFile == nil || c.listVersion != list.Version || len(c.byFile) > most {
		c.listVersion, c.byFile = list.Version, map[string]wire.Digest{}
	}
	file := entry.File()
	if _, known := c.byFile[file]; !known {
		outline, err := entry.ReadOutline(tx)
		if err != nil {
			return wire.Digest{}, err
		}
		c.byFile[file] = outline.Digest(list)
	}
	return c.byFile[file], nil
}
