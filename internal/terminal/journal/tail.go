package journal

import (
	"bytes"
	"os"
	"slices"
	"sync/atomic"

	"veind/internal/sys/codec"
	"veind/internal/sys/disk"
)

const (
	tailSuffix = ".tail"
	// pageBytes is the least that the kernel writes. Each change has a page to
	// itself, so that a write torn by a power cut spoils no earlier one.
	pageBytes = 4096
	tailPages = 128 // about 30 entries through the door
)

// tail is a write-ahead log of the changes since the database's last commit. A
// commit writes six pages or more and syncs twice; a change here writes one page
// and syncs once. The file never grows, so that a sync touches no metadata.
type tail struct {
	file     *os.File // nil if it could not be made
	identity string
	// round is named by the database's position. Pages of other rounds are stale.
	round string
	next  int
	// oldest is the first seq on each page, stale or not, or 0.
	oldest [tailPages]uint64
	// records are those of this round. Readers load it, so it is never changed in place.
	records atomic.Pointer[[]Record]
	// mayLack says that the file was missing, or a page that may have been of this round is damaged.
	mayLack bool
}

// page is one change. On disk it is a section, which starts with its checksum.
type page struct {
	round      string // empty on a blank page
	last, sent uint64
	records    []Record
}

// openTail reads the file, or makes it, and applies the pages of at's round to at.
func openTail(path string, at *position) *tail {
	t := new(tail)
	t.begin(at.Round)
	data, err := os.ReadFile(path)
	if at.Round != "" {
		t.replay(data, at)
	}
	if t.file, _ = os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600); t.file == nil {
		return t // the database alone takes the changes
	}
	if at.Round == "" || err != nil || len(data) < tailPages*pageBytes {
		if t.blank(func(n int) bool { return n >= t.next }) != nil {
			t.close()
			return t
		}
	}
	t.identity = fileIdentity(path)
	disk.DropCache(t.file)
	return t
}

func (t *tail) replay(data []byte, at *position) {
	firstDamaged := tailPages
	for n := range tailPages {
		p, ok := decodePage(n, data[min(n*pageBytes, len(data)):])
		switch {
		case !ok:
			firstDamaged = min(firstDamaged, n)
		case p.round == t.round:
			t.take(n, p)
			at.Last, at.Sent = p.last, p.sent
		case len(p.records) > 0:
			t.oldest[n] = p.records[0].Seq
		}
	}
	t.mayLack = firstDamaged <= t.next && firstDamaged < tailPages
}

// begin starts a round, once the database has the last one's changes.
func (t *tail) begin(round string) {
	t.round, t.next = round, 0
	t.records.Store(new([]Record))
}

// with returns the round's records, with later ones added or put in their place.
func (t *tail) with(later []Record) []Record {
	records := *t.records.Load()
	if len(later) > 0 {
		records = records[:indexAfter(records, later[0].Seq-1)]
	}
	return slices.Concat(records, later)
}

func (t *tail) take(n int, p page) {
	t.next, t.oldest[n] = n+1, 0
	if len(p.records) > 0 {
		t.oldest[n] = p.records[0].Seq
	}
	t.records.Store(new(t.with(p.records)))
}

// append saves a change, if there is room for it.
func (t *tail) append(c change) (saved bool, err error) {
	if t.file == nil || t.next == tailPages || totalSize(c.records) > pageBytes {
		return false, nil
	}
	p := page{t.round, c.last, c.sent, c.records}
	data := p.encode(t.next)
	if len(data) > pageBytes {
		return false, nil
	}
	if _, err := t.file.WriteAt(data, int64(t.next)*pageBytes); err != nil {
		return false, err
	}
	if err := syncData(t.file); err != nil {
		return false, err
	}
	t.take(t.next, p)
	return true, nil
}

// erase blanks the stale pages that hold events which the journal no longer keeps.
func (t *tail) erase(upTo uint64) error {
	return t.blank(func(n int) bool { return n >= t.next && t.oldest[n] > 0 && t.oldest[n] <= upTo })
}

func (t *tail) blank(unwanted func(n int) bool) error {
	written := false
	for n := 0; n < tailPages && t.file != nil; n++ {
		if !unwanted(n) {
			continue
		}
		if _, err := t.file.WriteAt(page{}.encode(n), int64(n)*pageBytes); err != nil {
			return err
		}
		t.oldest[n], written = 0, true
	}
	if !written {
		return nil
	}
	return syncData(t.file)
}

func (t *tail) close() {
	if t.file != nil {
		t.file.Close() // every write has been synced
		t.file = nil
	}
}

// encode returns the nth page of the file, which is too long if the records are.
func (p page) encode(n int) []byte {
	var body, data bytes.Buffer
	w := codec.Writer{W: &body}
	w.Section([]byte(p.round))
	w.Uint64(p.last)
	w.Uint64(p.sent)
	w.Uint32(uint32(len(p.records)))
	for _, r := range p.records {
		w.Uint64(r.Seq)
		w.Uint64(uint64(r.millis))
		w.Section(r.JSON)
	}
	w = codec.Writer{W: &data}
	w.Section(withChecksum(keyOf(uint64(n)), body.Bytes()))
	w.Bytes(make([]byte, max(0, pageBytes-data.Len())))
	return data.Bytes()
}

func decodePage(n int, data []byte) (p page, ok bool) {
	r := codec.Reader{R: bytes.NewReader(data), Damaged: errDamaged}
	body, ok := checked(keyOf(uint64(n)), r.Section(pageBytes))
	if !ok || r.Err != nil {
		return page{}, false
	}
	r.R = bytes.NewReader(body)
	p = page{round: string(r.Section(pageBytes)), last: r.Uint64(), sent: r.Uint64()}
	for count := r.Count(pageBytes); count > 0 && r.Err == nil; count-- {
		p.records = append(p.records, Record{Seq: r.Uint64(), millis: int64(r.Uint64()), JSON: r.Section(pageBytes)})
	}
	return p, r.End() == nil
}
