//go:build long

package footprint

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"veind/internal/demo/simdoor"
	"veind/internal/recognise"
	"veind/model"
	"veind/vein"
)

const (
	few, crowd = 5, 10_000
	// distinct is how many generated people are enrolled. A crowd has them under
	// many names, which costs the daemon the same memory.
	distinct = 40
	stranger = distinct
)

// models makes model files from generated hands with the most images that a hand keeps.
type models struct {
	pool   []model.Hand
	people []string
}

func newModels(t *testing.T) (m models) {
	gallery := model.NewGallery(vein.DefaultSettings())
	captures, err := recognise.Extract(t.Context(), gallery.Settings(), distinct*model.MaxTemplates, func(i int) (vein.Frame, error) {
		return simdoor.Hand(i / model.MaxTemplates).Shot(simdoor.EnrolledShots + 1 + i%model.MaxTemplates), nil
	})
	must(t, err)
	for shots := range slices.Chunk(captures, model.MaxTemplates) {
		var patterns []*vein.Pattern
		for _, shot := range shots {
			if shot.Pattern != nil {
				patterns = append(patterns, shot.Pattern)
			}
		}
		m.pool = append(m.pool, gallery.NewHand("", "", patterns...))
	}
	for n := range crowd {
		m.people = append(m.people, fmt.Sprint("person", n))
	}
	return m
}

// save writes a model of so many hands, and returns its path. Generated person
// first is enrolled once. Models with another first have no hand in common.
func (m models) save(t testing.TB, hands, first int) string {
	gallery := model.NewGallery(vein.DefaultSettings())
	for n, person := range m.people[:hands] {
		hand := m.pool[first]
		if n > 0 {
			hand = m.pool[few+(n+first)%(distinct-few)]
		}
		hand.Person = person
		must(t, gallery.Put(hand))
	}
	var file bytes.Buffer
	_, err := gallery.WriteTo(&file)
	must(t, err)
	path := filepath.Join(t.TempDir(), "site.vein")
	must(t, os.WriteFile(path, asFormat1(file.Bytes()), 0o600))
	return path
}

// asFormat1 takes the empty section for dirt out of a model file, so that every version reads it.
func asFormat1(file []byte) []byte {
	const formatAt, number = len("VEINMODL"), 4
	binary.LittleEndian.PutUint32(file[formatAt:], 1)
	at := formatAt + number
	for range 2 { // the settings and the basis
		at += number + int(binary.LittleEndian.Uint32(file[at:]))
	}
	file = slices.Delete(file[:len(file)-number], at, at+number)
	return binary.LittleEndian.AppendUint32(file, crc32.Checksum(file, crc32.MakeTable(crc32.Castagnoli)))
}
