package manager

import (
	"context"
	"errors"
	"slices"
	"strings"

	"veind/internal/fleet/database"
	"veind/internal/fleet/folder"
	"veind/internal/fleet/releases"
	"veind/internal/fleet/rollout"
)

// Revoke shuts people out of every door. It returns once the change is saved
// and published; Confirm waits for the doors to reach the goal.
func (m *Manager) Revoke(ctx context.Context, people ...string) (rollout.Goal, error) {
	version, err := m.changeList(ctx, revoked(people, true), func(s *folder.State) error { return s.Revoke(people, false) })
	return rollout.HasRevocations(version), err
}

// Reinstate undoes Revoke, though not an erasure.
func (m *Manager) Reinstate(ctx context.Context, people ...string) (rollout.Goal, error) {
	version, err := m.changeList(ctx, revoked(people, false), func(s *folder.State) error { return s.Reinstate(people) })
	return rollout.HasOpened(version), err
}

// revoked returns a test of whether all the people are revoked, or all are not.
func revoked(people []string, want bool) func(*folder.State) bool {
	return func(s *folder.State) bool {
		return !slices.ContainsFunc(people, func(person string) bool { return s.Standing(person).Revoked != want })
	}
}

// changeList changes the revocation list, publishes it and returns its
// version. That is 0 only if the change was not saved.
func (m *Manager) changeList(ctx context.Context, holds func(*folder.State) bool, change func(*folder.State) error) (uint64, error) {
	for {
		saved, saveErr := m.folder.Update(ctx, change)
		if saved == nil {
			return 0, saveErr
		}
		// Trouble with the other files must not keep the list from the broker.
		sent, err := m.Publish(ctx)
		if err := errors.Join(saveErr, err); err != nil {
			return saved.Revocations.Version, err
		}
		// If the folder was behind the broker's list, that list may have overruled the change.
		if holds == nil || holds(sent) {
			return sent.Revocations.Version, nil
		}
	}
}

// Confirm follows every door to a goal.
func (m *Manager) Confirm(ctx context.Context, goal rollout.Goal, wait rollout.Wait) (rollout.Outcomes, error) {
	if err := m.observe(ctx); err != nil {
		return nil, err
	}
	return rollout.Follow(ctx, m.link, m.link.DoorNames(), goal, wait)
}

// UnknownID is an ID that the fleet has never had, and so may be mistyped.
type UnknownID struct {
	ID string
	// Similar is a known ID that differs only in letter case or spaces, if there is one.
	Similar string
}

// UnknownIDs returns those of the IDs that the fleet has never had.
func (m *Manager) UnknownIDs(ctx context.Context, people ...string) ([]UnknownID, error) {
	return database.Read(ctx, m.db, func(tx *database.Tx) ([]UnknownID, error) {
		ids, err := tx.UnknownIDs(people)
		if err != nil || len(ids) == 0 {
			return nil, err
		}
		known, err := releases.Known(tx)
		unknown, similar := make([]UnknownID, len(ids)), similarAmong(known)
		for i, id := range ids {
			unknown[i] = UnknownID{id, similar(id)}
		}
		return unknown, err
	})
}

// similarAmong returns a search for another known ID that differs only in letter case or spaces.
func similarAmong(known []string) func(person string) string {
	fold := func(id string) string { return strings.ToLower(strings.ToUpper(id)) }
	byFolded := make(map[string][]string, len(known))
	for _, id := range known {
		byFolded[fold(id)] = append(byFolded[fold(id)], id)
	}
	return func(person string) string {
		for _, id := range byFolded[fold(strings.TrimSpace(person))] {
			if id != person {
				return id
			}
		}
		return ""
	}
}
