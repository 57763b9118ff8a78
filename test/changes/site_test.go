// Package changes tests that a door which takes changes ends up as one that takes whole releases.
package changes

import (
	"fmt"
	"net/http"
	"path"
	"strings"
	"sync"
	"testing"
	"time"

	"veind/internal/fleet/releases"
	"veind/internal/protocol/wire"
	"veind/internal/testkit/fleettest"
	"veind/model"
	"veind/vein"
)

var must = fleettest.Must

// site is a fleet that is large enough for changes, and notes what its doors download.
type site struct {
	*fleettest.Site
	t testing.TB

	mu      sync.Mutex
	fetched []string
}

// crowd returns a draft of so many people. They all have the same hand, which is quick to make.
func crowd(t testing.TB, people, images int) releases.Draft {
	draft := releases.Draft{Model: fleettest.Gallery(t), Roster: fleettest.Rows()}
	patterns := []*vein.Pattern{fleettest.Pattern("a"), fleettest.Pattern("b"), fleettest.Pattern("c")}
	hand := draft.Model.NewHand("", "", patterns[:max(images, 1)]...)
	for i := range people {
		hand.Person = fmt.Sprintf("p%06d", i)
		draft.Roster = append(draft.Roster, fleettest.Rows(hand.Person)...)
		if images > 0 {
			must(t, draft.Model.Put(hand))
		}
	}
	return draft
}

func newSite(t *testing.T) *site {
	s := &site{Site: fleettest.NewSite(t), t: t}
	s.serve(s.Files())
	return s
}

// crowdSize is a number of hands that half a dozen changes outweigh.
const crowdSize = 70

func (s *site) first() uint64 { return s.Make(crowd(s.t, crowdSize, 1)).Version }

func (s *site) serve(files http.Handler) {
	s.Serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if name, ok := strings.CutSuffix(path.Base(r.URL.Path), ".veind"); ok {
			s.mu.Lock()
			s.fetched = append(s.fetched, name)
			s.mu.Unlock()
		}
		files.ServeHTTP(w, r)
	}))
}

// downloads names the releases and changes that were asked for since the last call.
func (s *site) downloads() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	names := strings.Join(s.fetched, " ")
	s.fetched = nil
	return names
}

func (s *site) expectDownloads(want string) {
	s.t.Helper()
	if got := s.downloads(); got != want {
		s.t.Errorf("downloaded %q, want %q", got, want)
	}
}

// collect gives the fleet a hand, as if it were enrolled at the door "front".
func (s *site) collect(hand model.Hand) {
	s.t.Helper()
	data, err := hand.MarshalBinary()
	must(s.t, err)
	local := wire.LocalHand{ID: fmt.Sprint(time.Now().UnixNano()), Settings: vein.DefaultSettings(), Hand: data, ListVersion: s.Now().Revocations.Version}
	s.Catalog(func(c *releases.Catalog) error {
		_, err := c.Collect(s.t.Context(), releases.Offer{Door: "front", Arrived: time.Now(), Hands: []wire.LocalHand{local}})
		return err
	})
}

func handOf(t testing.TB, person string) model.Hand { return fleettest.Gallery(t, person).Hands()[0] }

// send does what the server does when something has changed, and returns the latest version.
func (s *site) send() uint64 {
	s.t.Helper()
	_, err := s.Manager.SendChanges(s.t.Context())
	must(s.t, err)
	kept, err := s.Manager.Releases(s.t.Context())
	must(s.t, err)
	return kept[len(kept)-1].Version
}
