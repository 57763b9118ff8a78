package model

import "bytes"

// Alike reports whether two galleries differ in nothing but their hands.
func (g *Gallery) Alike(other *Gallery) bool {
	return g.settings == other.settings && g.basis.ID() == other.basis.ID() && bytes.Equal(g.Dirt(), other.Dirt())
}
