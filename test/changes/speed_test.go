package changes

import (
	"fmt"
	"testing"

	"veind/internal/fleet/releases"
	"veind/internal/testkit/fleettest"
)

// BenchmarkHire times the manager's making of a change that brings a hand.
func BenchmarkHire(b *testing.B) {
	for _, hands := range []int{2000, 10_000} {
		b.Run(fmt.Sprint(hands), func(b *testing.B) {
			s := &site{Site: fleettest.NewSiteAt(b, b.TempDir(), "tcp://127.0.0.1"), t: b}
			s.AddDoors("front")
			latest := s.Make(crowd(b, hands, 3)).Version
			for b.Loop() {
				s.hire(fmt.Sprint("hire ", latest))
				latest = s.Make(releases.Draft{From: latest, Automatic: true, Files: releases.ChangeOnly}).Version
			}
		})
	}
}
