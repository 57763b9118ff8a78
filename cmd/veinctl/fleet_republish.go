package main

import (
	"context"
	"errors"

	"veind/internal/fleet"
	"veind/internal/fleet/link"
	"veind/internal/release"
)

type fleetRepublishCmd struct{}

func (fleetRepublishCmd) Help() string {
	return `Use it when the broker was down or has lost what it retained, and after editing fleet.toml or an .extra file. Doors retry a release that they refused.

Example:
  veinctl fleet republish`
}

func (fleetRepublishCmd) Run(ctx context.Context, a *app, f *fleet.Fleet) error {
	_, err := f.Update(func(s *fleet.State) error {
		for i, offer := range s.Announcement.Offers {
			s.Announcement.Offers[i].URL = f.FileURL(release.FileName(offer.Version))
		}
		s.Renew()
		return nil
	})
	if err != nil {
		return err
	}
	state, err := publish(ctx, f)
	if err != nil {
		return err
	}
	return a.say(map[string]uint64{"revocations": state.Revocations.Version, "announcement": state.Announcement.Serial},
		"Published the revocations and the announcement.")
}

// publish takes the notices to the broker, and then to the file server for doors that poll.
func publish(ctx context.Context, f *fleet.Fleet) (*fleet.State, error) {
	state, err := link.Publish(ctx, f)
	err = explainBroker(err, "The change is saved here, and has not gone out: run 'veinctl fleet republish' when the broker is back.")
	return state, errors.Join(err, f.RunUpload(ctx))
}
