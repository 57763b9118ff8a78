package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"io"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"time"

	"veind/internal/access"
	"veind/internal/protocol/release"
	"veind/internal/sys/codec"
	"veind/model"
	"veind/vein"
)

const (
	// maxHandsEach leaves room for both hands, as a fist and open, twice over.
	maxHandsEach = 8
	// maxHandSize is in bytes, and far above what a hand takes.
	maxHandSize = 1 << 20
)

// record is what was given at the door about one person. Each has a file of
// its own, so that enrolling writes little, and erasing needs no free space.
type record struct {
	// Format is 0 while the details are as format 1 wrote them.
	Format  int            `json:"format,omitempty"`
	ID      string         `json:"id"`
	Details *access.Person `json:"details,omitempty"`
	// Credentials has only cards and PINs. It is set, if empty, for someone who was added without a hand.
	Credentials *access.Person `json:"credentials,omitempty"`
	// Settings are those that the hands were made with.
	Settings vein.Settings `json:"settings"`
	// Revocations is the version of the fleet's list when the record was begun.
	Revocations uint64      `json:"revocations,omitempty"`
	Enrolments  []enrolment `json:"enrolments,omitempty"`
}

// enrolment is a hand that was enrolled at the door. In a fleet it is an offer,
// which the door keeps until a release settles it.
type enrolment struct {
	ID string `json:"id"`
	// Time is by the door's clock, and zero if format 1 stored the hand.
	Time time.Time `json:"time,omitzero"`
	// Restored says that it came from a backup.
	Restored bool `json:"restored,omitempty"`
	// Revocations is the version of the fleet's list at that time.
	Revocations uint64 `json:"revocations,omitempty"`
	// Replaces is the fingerprint of the release's hand with this label at that time.
	Replaces string `json:"replaces,omitempty"`

	hand model.Hand
}

// recordHeader starts a record's file. A section for each hand follows.
type recordHeader struct {
	record
	Hands int `json:"hands"`
}

// personFile names a file for any ID.
func personFile(id string) string {
	sum := sha256.Sum256([]byte(id))
	return personPrefix + hex.EncodeToString(sum[:len(sum)/2])
}

func (p *record) empty() bool {
	return p.Details == nil && p.Credentials == nil && len(p.Enrolments) == 0
}

func (p record) credentials() access.Person {
	if p.Credentials == nil {
		return access.Person{}
	}
	return *p.Credentials
}

// given returns the details with the cards and PINs.
func (p record) given() *access.Person {
	if p.Credentials == nil {
		return p.Details
	}
	return new(p.details().WithCredentialsOf(*p.Credentials))
}

func (p *record) details() access.Person {
	if p.Details == nil {
		return access.Person{}
	}
	return *p.Details
}

func (p *record) setDetails(details access.Person) {
	p.Details = &details
	if reflect.DeepEqual(details, access.Person{}) {
		p.Details = nil
	}
}

func (p *record) hands() (hands []model.Hand) {
	for _, e := range p.Enrolments {
		hands = append(hands, e.hand)
	}
	return hands
}

// drop takes enrolments out of this copy of the record.
func (p *record) drop(unwanted func(enrolment) bool) {
	p.Enrolments = slices.DeleteFunc(slices.Clone(p.Enrolments), unwanted)
}

// differs says whether p has lost anything since it was copied from before.
func (p *record) differs(before record) bool {
	return len(p.Enrolments) != len(before.Enrolments) || !reflect.DeepEqual(p.Details, before.Details) || !reflect.DeepEqual(p.Credentials, before.Credentials)
}

// withoutErased returns what the denylist leaves of a record. The config's
// model is never rewritten, so a hand in it comes back with a reinstatement,
// and its limits must come back too.
func (p record) withoutErased(d *denylist, inConfigModel bool) record {
	if !d.erasesPerson(p.ID, p.Revocations) {
		p.drop(func(e enrolment) bool { return d.erases(release.Ref(e.hand), e.Revocations) })
		if p.Credentials != nil {
			p.Credentials = new(p.Credentials.Without(d.withdrawnFrom(p.ID)))
		}
		return p
	}
	limits := p.details()
	limits.Name = ""
	p.Details, p.Credentials, p.Enrolments = nil, nil, nil
	if inConfigModel && d.Removed[p.ID] {
		p.setDetails(limits)
	}
	return p
}

func (p *record) write(to io.Writer) error {
	w := codec.Writer{W: to, Err: writeHeader(to, recordHeader{*p, len(p.Enrolments)})}
	for _, e := range p.Enrolments {
		data, err := e.hand.MarshalBinary()
		w.Fail(err)
		w.Section(data)
	}
	return w.Err
}

func (p *record) read(from io.Reader) error {
	var header recordHeader
	r := newReader(from)
	r.Fail(readHeader(from, &header))
	*p = header.record
	for i := 0; i < header.Hands && r.Err == nil; i++ {
		var hand model.Hand
		r.Fail(hand.UnmarshalBinary(r.Section(maxHandSize)))
		if hand.Person != p.ID {
			r.Reject(fmt.Sprintf("the record of %q holds a hand of %q", p.ID, hand.Person))
		}
		if i == len(p.Enrolments) { // format 1
			p.Enrolments = append(p.Enrolments, enrolment{ID: hand.Fingerprint(), Revocations: p.Revocations})
		}
		p.Enrolments[i].hand = hand
	}
	if len(p.Enrolments) != header.Hands {
		r.Reject("a record lacks a hand")
	}
	return r.Err
}

func (b *batch) saveRecord(p record) error {
	name := personFile(p.ID)
	if p.empty() {
		b.remove(name)
		return nil
	}
	if err := b.seal(name, p.write); err != nil {
		return err
	}
	b.Files[name] = fileEntry{b.revision, p.ID}
	return nil
}

// records reads everyone by ID, and says by file name who could not be read.
func (f files) records() (people map[string]record, unreadable map[string]error) {
	names := f.named(personPrefix)
	read, errs := make([]record, len(names)), make([]error, len(names))
	var readers sync.WaitGroup
	cores := runtime.GOMAXPROCS(0)
	for first := range cores {
		readers.Go(func() {
			var buffer bytes.Buffer
			for i := first; i < len(names); i += cores {
				errs[i] = f.unseal(names[i], &buffer, read[i].read)
			}
		})
	}
	readers.Wait()
	people, unreadable = make(map[string]record, len(names)), map[string]error{}
	for i, p := range read {
		if errs[i] != nil {
			unreadable[names[i]] = errs[i]
		} else {
			people[p.ID] = p
		}
	}
	return people, unreadable
}
