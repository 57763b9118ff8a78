package manager

import (
	"context"
	"slices"

	"veind/internal/fleet/database"
	"veind/internal/fleet/folder"
	"veind/internal/fleet/rollout"
	"veind/internal/protocol/wire"
)

// Lockdown has doors refuse everyone, or ends that, and follows them. It is state:
// a door that is offline obeys when it returns. An empty selection also takes in
// doors that join later. Ending it also ends a lockdown begun at a door that is online.
func (m *Manager) Lockdown(ctx context.Context, doors Selection, on bool, wait rollout.Wait) (rollout.Outcomes, error) {
	names, err := m.names(ctx, doors)
	if err != nil {
		return nil, err
	}
	ordered, by := names, database.ActorOf(ctx).Name
	if doors.empty() {
		ordered = nil
	}
	holds := func(s *folder.State) bool {
		return !slices.ContainsFunc(names, func(door string) bool { return s.LockedDown(door) != on })
	}
	version, err := m.changeList(ctx, holds, func(s *folder.State) error { return s.Lockdown(ordered, on, by) })
	if err == nil {
		err = m.observe(ctx)
	}
	if err != nil {
		return nil, err
	}
	goal, action := rollout.HasLockdown(version), wire.Lockdown
	if !on {
		goal, action = rollout.HasOpened(version), wire.LiftLockdown
	}
	outcomes, err := rollout.Follow(ctx, m.link, names, goal, wait)
	if err != nil {
		return outcomes, err
	}

	// The list does not reach a lockdown that is the door's own, which is all that
	// an old door has. Nor does a report say whether a networked lock has obeyed.
	followUps := map[wire.Action][]string{}
	for i, door := range m.link.Doors(names) {
		switch r, done := door.Report, outcomes[i].Stage == rollout.Done; {
		case done && !on && r.LocalLockdown && (r.Held || r.Version < m.link.State().Announcement.For(door.Name).Least):
			outcomes[i].Stage, outcomes[i].Detail = rollout.Failed, "it was locked down at the door, and stays so while it lacks a release"
		case r != nil && r.Digest == nil, done && !on && r.LocalLockdown:
			followUps[action] = append(followUps[action], door.Name)
		case done && on && outcomes[i].Detail == "":
			followUps[wire.Relock] = append(followUps[wire.Relock], door.Name)
		}
	}
	for action, doors := range followUps {
		for _, outcome := range m.send(ctx, doors, wire.Command{Action: action}) {
			if action == wire.Relock && outcome.Stage != rollout.Done {
				outcome.Detail = "in lockdown, but its lock is not confirmed: " + outcome.Detail
			}
			i, _ := slices.BinarySearch(names, outcome.Door)
			outcomes[i] = outcome
		}
	}
	return outcomes, ctx.Err()
}
