package wire

import "slices"

// Announcement tells a site's doors which release each should have.
type Announcement struct {
	// Serial rises with each announcement.
	Serial uint64  `json:"serial"`
	Offers []Offer `json:"offers"`
	// SpreadSeconds is the longest that a door waits, at random, before it
	// downloads, to spare a small file server.
	SpreadSeconds uint32 `json:"spread_seconds,omitempty"`
	Hold          Hold   `json:"hold,omitzero"`
}

// Hold follows a restore of the fleet's folder, which may have forgotten whom it
// shut out since its backup. What it offers could let those people in at a door
// that is behind it, so such a door takes no release and obeys no opening.
type Hold struct {
	// Doors are those that are not yet known to have caught up.
	Doors []string `json:"doors,omitempty"`
	// A door is behind if it serves a version below Release, or has yet to obey
	// all of the revocation list up to the version List.
	Release uint64 `json:"release"`
	List    uint64 `json:"list"`
}

// Names reports whether the hold applies to a door.
func (h Hold) Names(door string) bool { return slices.Contains(h.Doors, door) }

// Offer is one release, and the doors that are to take it.
type Offer struct {
	Version uint64 `json:"version"`
	// URL is that of a whole release: this one, or else the one of version Whole,
	// from which changes lead here. Their files are beside it.
	URL   string `json:"url"`
	Whole uint64 `json:"whole,omitempty"`
	// Base is the release from which a change leads to this one, if any does.
	Base uint64 `json:"base,omitempty"`
	// Least is the oldest version that admits nobody whom this one would not.
	Least uint64 `json:"least,omitempty"`
	// Doors is empty in an offer to every door.
	Doors []string `json:"doors,omitempty"`
}

// Purpose implements Content.
func (Announcement) Purpose() string { return "announcement" }

// For returns the highest version offered to a door: version 0 if there is none.
func (a Announcement) For(door string) Offer {
	var best Offer
	for _, offer := range a.Offers {
		if offer.Version > best.Version && (len(offer.Doors) == 0 || slices.Contains(offer.Doors, door)) {
			best = offer
		}
	}
	return best
}

// The files, beside the releases on a file server, that hold the two retained
// messages for doors that poll. They are encrypted, for they name people and doors.
const (
	AnnouncementFile = "announcement.age"
	RevocationsFile  = "revoked.age"
)
