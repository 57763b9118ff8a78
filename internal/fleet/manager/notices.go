package manager

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"veind/internal/fleet/folder"
	"veind/internal/fleet/link"
	"veind/internal/protocol/release"
)

// ErrUnpublished goes with the cause when a change is saved and has not reached the broker.
var ErrUnpublished = errors.New("the change is saved here, and has not gone out")

// Publish takes the notices to the broker, and then to the file server for
// doors that poll. It returns the state that the broker was sent.
func (m *Manager) Publish(ctx context.Context) (*folder.State, error) {
	state, err := m.link.Publish(ctx)
	if errors.Is(err, folder.ErrRotated) {
		return nil, err
	} else if errors.Is(err, link.ErrNoBroker) {
		err = errors.Join(err, ErrUnpublished)
	}
	uploadErr := m.Upload(ctx)
	if err == nil && len(m.folder.Upload) > 0 && !m.link.Published(m.link.State()) { // the file server knew more
		state, err = m.link.Publish(ctx)
	}
	return state, errors.Join(err, uploadErr, m.outdateCopies(ctx))
}

// Upload runs the upload program, if there is one, without replacing notices that know more than the folder.
func (m *Manager) Upload(ctx context.Context) error {
	if len(m.folder.Upload) == 0 {
		return nil
	}
	state, err := m.folder.CatchUp(ctx, m.folder.AskServer(ctx))
	if err != nil {
		return err
	}
	if err := m.folder.RunUpload(ctx); err != nil {
		return err
	}
	if served := m.folder.AskServer(ctx).List.Version; served != 0 && served < state.Revocations.Version {
		m.options.Remind(StopCaching)
	}
	return nil
}

// Published numbers the notices that went out.
type Published struct {
	Announcement uint64 `json:"announcement"`
	Revocations  uint64 `json:"revocations"`
	// Restored says that the doors have had a release which this folder did not make. Push settles that.
	Restored bool `json:"restored,omitempty"`
}

// HearsayError asks for agreement to changes that cannot be undone, and for which
// only a door vouches. Its text is the warning to show.
type HearsayError struct {
	Changes []string `json:"changes"`
}

func (e *HearsayError) Error() string {
	return "The doors know of changes that this folder lacks, and that cannot be undone: " + strings.Join(e.Changes, "; ") + "."
}

// Republish takes in whatever the broker, the file server and the doors have
// shut out and the folder has not, as it must after a restore. It then sends the
// notices again, with today's settings, and has doors retry what they refused.
// Unless agreed, it may then return a *HearsayError too.
func (m *Manager) Republish(ctx context.Context, agreed bool) (Published, error) {
	if _, err := m.folder.CatchUp(ctx, m.folder.AskServer(ctx)); err != nil {
		return Published{}, err
	}
	var hearsay []string
	if m.observe(ctx) == nil { // or else Publish says why not
		var err error
		if hearsay, err = m.catchUpWithDoors(ctx, agreed); err != nil {
			return Published{}, err
		}
	}
	_, err := m.folder.Update(ctx, func(s *folder.State) error {
		for i, offer := range s.Announcement.Offers {
			s.Announcement.Offers[i].URL = m.folder.FileURL(release.FileName(cmp.Or(offer.Whole, offer.Version)))
		}
		s.Renew()
		return nil
	})
	if err != nil {
		return Published{}, err
	}
	state, err := m.Publish(ctx)
	if err := errors.Join(err, m.Repack(ctx)); err != nil {
		return Published{}, err
	}
	published := Published{state.Announcement.Serial, state.Revocations.Version, state.Restored()}
	if len(hearsay) > 0 {
		return published, &HearsayError{hearsay}
	}
	return published, nil
}
