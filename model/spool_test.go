package model

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"veind/model/internal/veintest"
)

// replaceAll returns a gallery that ends with people 0 and 1, and that gallery as
// read by one of the same size with no hand in common.
func replaceAll(t *testing.T, spoolDir string) (next, read *Gallery) {
	old, next := galleryOf(t, 0), galleryOf(t, 2)
	for i, g := range []*Gallery{old, next} {
		hand := handOf(g, 5+i)
		for n := 0; g.Len() < spareHands+4; n++ {
			hand.Person = fmt.Sprint("!", n) // so that it comes first in the file
			if err := g.Put(hand); err != nil {
				t.Fatal(err)
			}
		}
	}
	old.SpoolIn(spoolDir)
	read, err := old.ReadNext(bytes.NewReader(fileOf(t, next)))
	if err != nil {
		t.Fatal(err)
	}
	return next, read
}

func TestSpooledHandsServeAsAnyOthers(t *testing.T) {
	dir := t.TempDir()
	next, read := replaceAll(t, dir)
	inMemory := slices.DeleteFunc(read.Hands(), func(h Hand) bool { return h.templates == nil })
	if names, _ := os.ReadDir(dir); len(inMemory) != spareHands || len(names) > 0 {
		t.Fatalf("%d hands are in memory, and the folder holds %v", len(inMemory), names)
	}
	last := read.Hands()[read.Len()-1]
	onDisk := make([]byte, last.spooled.size)
	if _, err := last.spooled.spool.file.ReadAt(onDisk, last.spooled.offset); err != nil || bytes.Contains(onDisk, last.loaded().templates[0][200:400]) {
		t.Errorf("a template is on disk in the clear, or %v", err)
	}
	for _, spooled := range []bool{true, false} {
		for _, person := range []int{1, 9} {
			probe := veintest.Pattern(person, 7)
			if got, want := read.Identify(probe, DefaultFalseAccept), next.Identify(probe, DefaultFalseAccept); got.Accepted != want.Accepted || person == 1 && (got != want || !got.Accepted) {
				t.Errorf("spooled %v: got %+v, want %+v", spooled, got, want)
			}
		}
		same := func(a, b Hand) bool {
			return a.Equal(b) && a.Fingerprint() == b.Fingerprint() && a.Images() == b.Images()
		}
		if read.Spooled() != spooled || !slices.EqualFunc(read.Hands(), next.Hands(), same) || !bytes.Equal(fileOf(t, read), fileOf(t, next)) {
			t.Errorf("spooled %v: the galleries differ", spooled)
		}
		if err := read.Unspool(); err != nil {
			t.Fatal(err)
		}
	}
}

func TestUnreadableSpoolAdmitsNobodyAndWritesNoModel(t *testing.T) {
	_, read := replaceAll(t, t.TempDir())
	if err := read.Hands()[read.Len()-1].spooled.spool.file.Truncate(0); err != nil {
		t.Fatal(err)
	}
	probe := veintest.Pattern(1, 7)
	if read.Identify(probe, DefaultFalseAccept).Accepted || (Claim{read, name(1)}).Identify(probe, DefaultFalseAccept).Accepted {
		t.Error("a hand was accepted")
	}
	if _, err := read.WriteTo(new(bytes.Buffer)); err == nil || read.Unspool() == nil {
		t.Error("there was no error")
	}
}

func TestHandsStayInMemoryWithoutADisk(t *testing.T) {
	if next, read := replaceAll(t, filepath.Join(t.TempDir(), "missing")); read.Spooled() || read.Len() != next.Len() {
		t.Errorf("%d hands were read", read.Len())
	}
}
