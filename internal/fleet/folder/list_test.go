package folder_test

import (
	"errors"
	"fmt"
	"testing"

	"veind/internal/fleet/folder"
	"veind/internal/protocol/wire"
	"veind/internal/testkit/fleettest"
)

func TestMoreRevocationsThanAMessageHolds(t *testing.T) {
	const idLength = 250
	site := fleettest.NewSiteAt(t, t.TempDir(), "tcp://127.0.0.1:1")
	people := make([]string, wire.MaxSigned/idLength)
	for i := range people {
		people[i] = fmt.Sprintf("%0*d", idLength, i)
	}
	_, err := site.Update(t.Context(), func(s *folder.State) error { return s.Revoke(people, false) })
	if revoked := len(site.Now().Revocations.People); !errors.Is(err, folder.ErrListFull) || revoked > 0 {
		t.Errorf("%d are revoked: %v", revoked, err)
	}
}
