package store

import (
	"bytes"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"veind/internal/sys/codec"
	"veind/internal/sys/disk"
)

const (
	// denylistReserve is the space, in bytes, that each copy holds ready so that
	// it can grow on a full disk: over a thousand removals at the door.
	denylistReserve = 64 << 10
	// mostHeadFiles is how many of the manifest's entries a head takes before they move to the table.
	mostHeadFiles = 128
)

// denylistCopy is one file: a head, the reserve, and at a large door a table of
// the manifest's entries. A change overwrites only the head, so its cost does not
// grow with the number of people.
type denylistCopy struct {
	dir   disk.Dir
	name  string
	size  int // 0 if it does not exist
	table table
}

// head is the denylist, with only those Files that differ from the table's.
type head struct {
	denylist
	Table tablePlace `json:"table,omitzero"`
	// Dropped names the table's entries that have gone.
	Dropped []string `json:"dropped,omitempty"`
}

// table is the manifest's entries as they were when the whole file was written. It may be zero.
type table struct {
	tablePlace
	files map[string]fileEntry
}

type tablePlace struct {
	Size int    `json:"size"` // it ends the file
	Sum  uint32 `json:"sum"`  // its CRC-32
}

// in returns the table's bytes, and whether the file really ends with them.
func (p tablePlace) in(file []byte) ([]byte, bool) {
	if p.Size < 0 || p.Size > len(file) {
		return nil, false
	}
	data := file[len(file)-p.Size:]
	return data, crc32.ChecksumIEEE(data) == p.Sum
}

// read expects a section that holds the head, and then the section's CRC-32.
// Another copy's table spares decoding the same one again.
func (c *denylistCopy) read(known table) (*denylist, error) {
	data, err := disk.ReadFile(c.dir, c.name)
	if err != nil {
		return nil, err
	}
	c.size = len(data)
	damaged := fmt.Errorf("%s is damaged", c.name)
	r := newReader(bytes.NewReader(data))
	body, sum := r.Section(len(data)), r.Uint32()
	if r.Err != nil || sum != crc32.ChecksumIEEE(body) {
		return nil, damaged
	}
	var h head
	if err := readHeader(bytes.NewReader(body), &h); err != nil {
		return nil, fmt.Errorf("%s: %w", c.name, err)
	}
	encoded, sound := h.Table.in(data)
	if sound && known.tablePlace != h.Table {
		known.tablePlace = h.Table
		known.files, sound = decodeTable(encoded)
	}
	if !sound {
		return nil, damaged
	}
	if c.table = known; len(known.files) > 0 {
		changed := h.Files
		h.Files = maps.Clone(known.files)
		maps.Copy(h.Files, changed)
		for _, name := range h.Dropped {
			delete(h.Files, name)
		}
	}
	h.upgradeList()
	return &h.denylist, nil
}

func (c *denylistCopy) write(d *denylist) error {
	h := c.headOf(d)
	data, err := h.encode()
	if err != nil {
		return err
	}
	if len(h.Files)+len(h.Dropped) > mostHeadFiles || c.room() < len(data)+denylistReserve/2 {
		if err = c.replace(d); err == nil {
			return nil
		}
		// With no room for a new file, what is left of the reserve may still do,
		// or else the table's place. The failed attempt may have changed the file.
		if data, _ = c.headOf(d).encode(); c.room() < len(data) {
			c.table = table{}
			data, _ = head{denylist: *d}.encode()
		}
		if c.room() < len(data) {
			return err
		}
	}
	if err := disk.Write(c.dir, c.name, disk.Bytes(data)); err != nil {
		return err
	}
	return c.dir.Sync() // in case the file is one that a failed Replace put there
}

func (c *denylistCopy) room() int { return c.size - c.table.Size }

// headOf relies on the table only if the file still has it, so that a write mends a lost or damaged copy.
func (c *denylistCopy) headOf(d *denylist) head {
	if c.table.Size > 0 {
		data, _ := disk.ReadFile(c.dir, c.name) // what cannot be read has no table
		if _, sound := c.table.in(data); !sound || len(data) != c.size {
			c.table = table{}
		}
	}
	h := head{denylist: *d, Table: c.table.tablePlace}
	h.Files = map[string]fileEntry{}
	for name, entry := range d.Files {
		if old, listed := c.table.files[name]; !listed || old != entry {
			h.Files[name] = entry
		}
	}
	for name := range c.table.files {
		if !d.lists(name) {
			h.Dropped = append(h.Dropped, name)
		}
	}
	return h
}

// replace writes a new file, with a whole reserve.
func (c *denylistCopy) replace(d *denylist) error {
	var (
		next    table
		encoded []byte
	)
	h := head{denylist: *d}
	if len(d.Files) > mostHeadFiles {
		encoded = encodeTable(d.Files)
		next = table{tablePlace{len(encoded), crc32.ChecksumIEEE(encoded)}, d.Files}
		h.Table, h.Files = next.tablePlace, map[string]fileEntry{}
	}
	data, err := h.encode()
	if err != nil {
		return err
	}
	data = slices.Concat(data, make([]byte, denylistReserve), encoded)
	if err := disk.Replace(c.dir, c.name, disk.Bytes(data)); err != nil {
		return err
	}
	c.size, c.table = len(data), next
	return nil
}

func (h head) encode() ([]byte, error) {
	var body, file bytes.Buffer
	if err := writeHeader(&body, &h); err != nil {
		return nil, err
	}
	w := codec.Writer{W: &file}
	w.Section(body.Bytes())
	w.Uint32(crc32.ChecksumIEEE(body.Bytes()))
	return file.Bytes(), nil
}

func encodeTable(files map[string]fileEntry) []byte {
	var data bytes.Buffer
	w := codec.Writer{W: &data}
	w.Uint32(uint32(len(files)))
	for _, name := range slices.Sorted(maps.Keys(files)) {
		w.Section([]byte(name))
		w.Uint64(files[name].Revision)
		w.Section([]byte(files[name].Person))
	}
	return data.Bytes()
}

func decodeTable(data []byte) (files map[string]fileEntry, sound bool) {
	if len(data) == 0 {
		return nil, true
	}
	r := newReader(bytes.NewReader(data))
	count := r.Count(len(data))
	files = make(map[string]fileEntry, count)
	for ; count > 0 && r.Err == nil; count-- {
		name := string(r.Section(len(data)))
		files[name] = fileEntry{Revision: r.Uint64(), Person: string(r.Section(len(data)))}
	}
	return files, r.End() == nil
}
