package folder

import (
	"slices"

	"veind/internal/protocol/wire"
	"veind/internal/sys/disk"
)

// Notice is one of the two messages that stand for the whole site.
type Notice struct {
	Leaf    wire.Leaf
	File    string
	Message []byte
	// Number is the list's version, or the announcement's serial.
	Number uint64
}

// Notices signs the announcement and the revocation list, in the order in
// which a door should see them.
func (s *State) Notices() ([]Notice, error) {
	revocations, err := s.Keys.Signer().Sign("", s.Revocations)
	if err != nil {
		return nil, err
	}
	announcement, err := s.Keys.Signer().Sign("", s.Announcement)
	return []Notice{
		{wire.LeafModel, wire.AnnouncementFile, announcement, s.Announcement.Serial},
		{wire.LeafRevoked, wire.RevocationsFile, revocations, s.Revocations.Version},
	}, err
}

func (f *Folder) writeNotices(s *State) error {
	notices, err := s.Notices()
	if err != nil {
		return err
	}
	for _, notice := range notices {
		sealed, err := wire.Seal(notice.Message, s.Keys.Notices.Recipient().String())
		if err != nil {
			return err
		}
		if err := f.WritePublic(notice.File, disk.Bytes(sealed)); err != nil {
			return err
		}
	}
	return nil
}

// Offer adds an offer to the announcement, in place of those that it outbids.
func (s *State) Offer(offer wire.Offer, spreadSeconds uint32) {
	s.Announced = max(s.Announced, offer.Version)
	a := &s.Announcement
	if len(offer.Doors) == 0 {
		a.Offers = slices.DeleteFunc(a.Offers, func(o wire.Offer) bool { return o.Version <= offer.Version })
	}
	s.withdraw(func(version uint64) bool { return version <= offer.Version }, offer.Doors)
	a.Offers, a.SpreadSeconds = append(a.Offers, offer), spreadSeconds
}

// Withdraw takes back from some doors the offers that name them, from a version upwards.
func (s *State) Withdraw(from uint64, doors []string) {
	s.withdraw(func(version uint64) bool { return version >= from }, doors)
}

func (s *State) withdraw(affected func(version uint64) bool, doors []string) {
	var kept []wire.Offer
	for _, offer := range s.Announcement.Offers {
		if len(offer.Doors) > 0 && affected(offer.Version) {
			offer.Doors = slices.DeleteFunc(slices.Clone(offer.Doors), func(door string) bool { return slices.Contains(doors, door) })
			if len(offer.Doors) == 0 {
				continue // or it would be an offer to every door
			}
		}
		kept = append(kept, offer)
	}
	s.Announcement.Offers = kept
	s.Renew()
}

// Renew has doors look at the announcement afresh, and retry what they refused.
func (s *State) Renew() { s.Announcement.Serial = s.after(s.Announcement.Serial) }

// Offered reports whether the announcement offers a release to any door.
func (s *State) Offered(version uint64) bool {
	return slices.ContainsFunc(s.Announcement.Offers, func(o wire.Offer) bool { return o.Version == version })
}
