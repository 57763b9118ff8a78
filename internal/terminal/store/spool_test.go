package store

import (
	"bytes"
	"fmt"
	"testing"

	"veind/internal/testkit/disktest"
	"veind/model"
)

func TestAReleaseThatReplacesEveryHandEndsInMemory(t *testing.T) {
	const hands = 300 // more than a gallery spares room for
	r := Open(Options{Dir: new(disktest.Dir), SpoolDir: t.TempDir(), Door: "front"})
	read := func(version uint64, seed string) Release {
		next := releaseOf(t, version, "zoe#"+seed)
		for n, hand := 0, handOf(seed); n < hands; n++ {
			hand.Person = fmt.Sprint("person ", n)
			must(t, next.Gallery.Put(hand))
		}
		var file bytes.Buffer
		_, err := next.Gallery.WriteTo(&file)
		must(t, err)
		next.Gallery, err = r.Gallery().ReadNext(&file)
		must(t, err)
		return next
	}
	must(t, r.Install(read(1, "old")))
	next := read(2, "new")
	if !next.Gallery.Spooled() {
		t.Error("both releases are in memory")
	}
	must(t, r.Install(next))
	must(t, r.Remove("person 1")) // which reads the spare release in the same way
	for _, door := range []*Store{r, open(r.options.Dir)} {
		match := door.Gallery().Identify(patternOf("zoe#new"), model.DefaultFalseAccept)
		if status := door.Status(); door.Gallery().Spooled() || !match.Accepted || status.Hands != hands || status.Fault != nil || door.Copies("person 1") != nil {
			t.Errorf("%+v, %+v, copies in %v", match, status, door.Copies("person 1"))
		}
	}
}
