package server

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"veind/internal/access"
	"veind/internal/fleet/database"
	"veind/internal/fleet/manager"
	"veind/internal/fleet/rollout"
)

// ErrRolloutRunning refuses a second rollout.
var ErrRolloutRunning = errors.New("another rollout is under way")

// Rollout is the latest push that the server was asked to make. It is kept in
// memory: after a restart, the doors' status shows how far it came.
type Rollout struct {
	Running bool   `json:"running"`
	Version uint64 `json:"version"`
	By      string `json:"by"`
	// Canaries are empty until they have been offered the release.
	Canaries []string         `json:"canaries"`
	Doors    rollout.Outcomes `json:"doors"`
	// Err is what Manager.Push returned, such as rollout.ErrCanaries or a *releases.WideningError.
	Err error `json:"-"`
}

// Rollout returns the latest rollout, which is zero if there has been none.
func (s *Server) Rollout() Rollout {
	s.mu.Lock()
	defer s.mu.Unlock()
	r := s.rollout
	r.Doors = slices.Clone(r.Doors)
	return r
}

// RollOutModel is StartRollout for a model's number, be it newer or older than the doors'.
func (s *Server) RollOutModel(ctx context.Context, number uint64, push manager.Push) (err error) {
	// These come first, since a rollback makes a release.
	if _, err := s.manager.Link().State().Select(push.Canaries, nil); err != nil {
		return access.InField("canaries", err)
	}
	if s.Rollout().Running {
		return ErrRolloutRunning
	}
	if push.Version, err = s.manager.ReleaseOfModel(ctx, number, push.Agreed); err != nil {
		return err
	}
	return s.StartRollout(ctx, push)
}

// StartRollout begins a push in the name of ctx's actor, and returns at once.
func (s *Server) StartRollout(ctx context.Context, push manager.Push) error {
	actor := database.ActorOf(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.rollout.Running {
		return ErrRolloutRunning
	} else if s.life.Err() != nil {
		return s.life.Err()
	}
	ctx, stop := context.WithCancel(database.WithActor(s.life, actor))
	s.rollout, s.stopPush = Rollout{Running: true, Version: push.Version, By: actor.Name}, stop
	s.news.add(RolloutChanged)

	const defaultTimeout = 10 * time.Minute
	push.Wait.Timeout = cmp.Or(push.Wait.Timeout, defaultTimeout)
	push.OnCanaries = func(doors []string) { s.changeRollout(func(r *Rollout) { r.Canaries = doors }) }
	push.Wait.Progress = func(o rollout.Outcome, _, _ int) { s.changeRollout(func(r *Rollout) { r.set(o) }) }
	s.tasks.Go(func() {
		defer stop()
		pushed, err := s.manager.Push(ctx, push)
		s.changeRollout(func(r *Rollout) {
			r.Running, r.Version, r.Err = false, cmp.Or(pushed.Version, r.Version), err
			for _, o := range pushed.Doors {
				r.set(o)
			}
		})
	})
	return nil
}

// StopRollout stops watching the doors. During the canaries' turn it leaves the release with them alone.
func (s *Server) StopRollout(ctx context.Context) error {
	s.mu.Lock()
	running, version, stop := s.rollout.Running, s.rollout.Version, s.stopPush
	s.mu.Unlock()
	if !running {
		return nil
	}
	stop()
	return s.manager.Folder().DB.Update(context.WithoutCancel(ctx), func(tx *database.Tx) error {
		return tx.Audit("release.stop", strconv.FormatUint(version, 10), "rolling out", "stopped")
	})
}

func (s *Server) changeRollout(change func(*Rollout)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.rollout)
	s.news.add(RolloutChanged)
}

// set keeps the doors in order.
func (r *Rollout) set(o rollout.Outcome) {
	i, found := slices.BinarySearchFunc(r.Doors, o, func(a, b rollout.Outcome) int { return cmp.Compare(a.Door, b.Door) })
	if !found {
		r.Doors = slices.Insert(r.Doors, i, o)
	}
	r.Doors[i] = o
}
