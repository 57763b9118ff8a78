package release

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"veind/internal/access"
	"veind/internal/protocol/wire"
	"veind/model"
)

const goldenChange = "testdata/change-1.bin"

var testKey = bytes.Repeat([]byte{7}, ChangeKeySize)

// edited returns a copy of a release with a few edits of any kind.
func edited(t *testing.T, random *rand.Rand, hands []model.Hand, c Contents) Contents {
	c.Follows, c.ID = append(slices.Clip(c.Follows), c.ID), fmt.Sprint(random.Uint64())
	c.Gallery, c.Rules = c.Gallery.Clone(), CloneRules(c.Rules)
	for range random.IntN(4) {
		hand := hands[random.IntN(len(hands))]
		hand.Person, hand.Label = fmt.Sprint("p", random.IntN(4)), []string{"left", "right"}[random.IntN(2)]
		id, version := hand.Person, c.Revocations.Version+1
		switch random.IntN(10) {
		case 0, 1:
			must(t, c.Gallery.Put(hand))
			c.Settled = append(slices.Clip(c.Settled), wire.SettledHand{ID: fmt.Sprint(random.Uint64()), Person: id})
		case 2:
			c.Gallery.RemoveHand(id, hand.Label)
		case 3, 4:
			c.Rules.People[id] = access.Person{Doors: [][]string{nil, {}, {"front"}}[random.IntN(3)], Cards: []access.Card{access.Card(version)}}
		case 5:
			delete(c.Rules.People, id)
		case 6:
			c.Rules.Schedules = []map[string]access.Schedule{nil, {"day": "Mon 08:00-09:00"}, {"day": "Tue 08:00-09:00"}}[random.IntN(3)]
		case 7:
			c.Rules.Timezone, c.Rules.Holidays = []string{"", "UTC"}[random.IntN(2)], [][]access.Date{nil, {"2031-01-01"}}[random.IntN(2)]
		case 8:
			c.Gallery.Remove(id)
			c.Revocations = c.Revocations.Merge(wire.Revocations{Version: version + 1, People: []wire.Revocation{{Person: id, Changed: version + 1, Erased: version}}})
		case 9:
			c.Gallery.RemoveHand(id, hand.Label)
			c.Revocations = c.Revocations.Merge(wire.Revocations{Version: version, Hands: []wire.HandRemoval{{Person: id, Hand: hand.Label, Changed: version}}})
		}
	}
	return c
}

func changeBetween(t testing.TB, version uint64, before, after Contents) Change {
	change, ok := Diff(before, after)
	if !ok {
		t.Fatal("no change leads to a release with the same model")
	}
	change.Version, change.Base, change.Revocations = version, version-1, Since(after.Revocations, before.Revocations.Version, change.Put)
	return change
}

func readChange(file []byte, trusted wire.Verifier, key []byte) (Change, error) {
	sealed, err := ReadChange(bytes.NewReader(file), func(message []byte, door string, content wire.Content) error {
		_, err := trusted.Open(message, door, content)
		return err
	})
	if err != nil {
		return Change{}, err
	}
	return sealed.Open(key)
}

func TestChangesLeadToTheSameRelease(t *testing.T) {
	door, signer := newDoor(t)
	first := sampleContents(t)
	first.ID = "first"
	hands := []model.Hand{first.Gallery.NewHand("", "", DrawPattern(1)), first.Gallery.NewHand("", "", DrawPattern(2))}
	for seed := range uint64(5) {
		random, whole, changed := rand.New(rand.NewPCG(seed, 0)), first, first
		changed.Gallery, changed.Rules = first.Gallery.Clone(), CloneRules(first.Rules)
		for version := range uint64(25) {
			next := edited(t, random, hands, whole)
			file, err := PackChange(signer, testKey, changeBetween(t, version+2, whole, next))
			must(t, err)
			change, err := readChange(file, wire.Verifier{Site: signer.Site, Key: door.Trusted}, testKey)
			must(t, err)
			must(t, changed.Apply(change))
			whole = next
			got, _ := json.Marshal(changed)
			want, _ := json.Marshal(whole)
			if !bytes.Equal(got, want) || !slices.EqualFunc(changed.Gallery.Hands(), whole.Gallery.Hands(), model.Hand.Equal) {
				t.Fatalf("seed %d, release %d: got\n%s\nwant\n%s", seed, change.Version, got, want)
			}
			if changed.Apply(change) == nil {
				t.Fatal("a change applied twice")
			}
		}
	}
}

func sampleChange(t testing.TB) Change {
	before, after := sampleContents(t), sampleContents(t)
	before.ID, after.ID, after.Follows = "one", "two", []string{"one"}
	before.Gallery.Remove("ada")
	delete(before.Rules.People, "ada")
	delete(after.Rules.People, "bob")
	return changeBetween(t, 2, before, after)
}

func TestNoSpoiltChangeIsTaken(t *testing.T) {
	door, signer := newDoor(t)
	trusted := wire.Verifier{Site: signer.Site, Key: door.Trusted}
	file, err := PackChange(signer, testKey, sampleChange(t))
	must(t, err)
	if bytes.Contains(file, []byte("Ada")) {
		t.Error("the change is not encrypted")
	}
	if _, err := readChange(file, trusted, make([]byte, ChangeKeySize)); wire.AsRefusal(err).Reason != wire.WrongDoor {
		t.Errorf("with another key: %v", err)
	}
	body := bytes.Index(file, []byte("\n\n")) + 2
	for _, at := range []int{0, 40, body, body + 30, len(file) - 1} {
		flipped := bytes.Clone(file)
		flipped[at] ^= 1
		for _, spoilt := range [][]byte{flipped, file[:at], append(bytes.Clone(file), 0)} {
			if _, err := readChange(spoilt, trusted, testKey); err == nil {
				t.Errorf("took a change that is spoilt at byte %d", at)
			}
		}
	}
}

func TestChangeOfFormat1Opens(t *testing.T) {
	want := sampleChange(t)
	if _, err := os.Stat(goldenChange); *update && err != nil {
		var encoded bytes.Buffer
		must(t, want.Encode(&encoded))
		must(t, os.WriteFile(goldenChange, encoded.Bytes(), 0o644))
	}
	encoded, err := os.ReadFile(goldenChange)
	must(t, err)
	var got Change
	must(t, got.Decode(bytes.NewReader(encoded)))
	// A drawn hand may differ by rounding from one machine to another.
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty(), cmpopts.IgnoreFields(Change{}, "Hands", "Put")); diff != "" || len(got.Hands) != 1 {
		t.Errorf("%d hands, and: %s", len(got.Hands), diff)
	}
}

func FuzzChange(f *testing.F) {
	door, signer := newDoor(f)
	var encoded bytes.Buffer
	must(f, sampleChange(f).Encode(&encoded))
	file, err := PackChange(signer, testKey, sampleChange(f))
	must(f, err)
	f.Add(encoded.Bytes())
	f.Add(file)
	base := sampleContents(f)
	f.Fuzz(func(t *testing.T, data []byte) {
		if got, err := readChange(data, wire.Verifier{Site: signer.Site, Key: door.Trusted}, testKey); err == nil && got.ID != "two" {
			t.Fatalf("took %+v, which was never signed", got)
		}
		var change Change
		if change.Decode(bytes.NewReader(data)) != nil {
			return
		}
		contents := Contents{ID: change.BaseID, Gallery: base.Gallery.Clone(), Rules: CloneRules(base.Rules)}
		if len(change.Hands) != len(change.Put) || contents.Apply(change) == nil && contents.ID != change.ID {
			t.Fatalf("%+v gave %+v", change, contents)
		}
	})
}

func TestAChangeThatIsTooLargeOutweighsAnyRelease(t *testing.T) {
	person := &access.Person{Name: strings.Repeat("x", MaxChange/1000)}
	c := Change{Rules: RulesChange{People: map[string]*access.Person{}}}
	for i := range 1001 {
		c.Rules.People[fmt.Sprint(i)] = person
	}
	if err := c.Encode(io.Discard); err == nil || !c.Weight().Outweighs(100_000, 10_000) {
		t.Errorf("got the weight %d, and %v", c.Weight(), err)
	}
}
