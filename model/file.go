package model

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"os"

	"veind/internal/sys/codec"
	"veind/internal/sys/disk"
	"veind/model/feature"
	"veind/vein"
)

// A model file is the magic, the format's number, the settings as JSON, the basis, the
// dirt (from format 2), the number of hands, the hands, and a CRC-32C of all that.
const (
	magic = "VEINMODL"
	// Format is the version of the model file that this code writes.
	Format = 2
	// maxSection limits the settings, the basis and the dirt, in bytes.
	maxSection = 1 << 20
)

// Errors that Read and Load wrap.
var (
	ErrNotModel     = errors.New("not a veind model")
	ErrDamaged      = errors.New("the model is damaged")
	ErrNewerFormat  = errors.New("made by a newer veind")
	ErrIncompatible = errors.New("incompatible pipeline settings")
)

// WriteTo writes the gallery as a model file.
func (g *Gallery) WriteTo(w io.Writer) (int64, error) {
	settings, err := json.Marshal(g.settings)
	if err != nil {
		return 0, err
	}
	hands, dirt := g.Hands(), g.Dirt()
	if len(dirt) > maxSection {
		return 0, fmt.Errorf("the estimate of dirt takes %d bytes, and a model holds at most %d", len(dirt), maxSection)
	}
	buffer := bufio.NewWriter(w)
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	out := &codec.Writer{W: io.MultiWriter(buffer, sum)}
	out.Bytes([]byte(magic))
	out.Uint32(Format)
	out.Section(settings)
	out.Section(g.basis.Bytes())
	out.Section(dirt)
	out.Uint32(uint32(len(hands)))
	for _, hand := range hands {
		writeHand(out, hand)
	}
	out.Uint32(sum.Sum32())
	out.Fail(buffer.Flush())
	return out.Written, out.Err
}

// Save writes the gallery to path atomically. A new file is readable by its owner
// alone, and one that exists keeps its permissions.
func (g *Gallery) Save(path string) error {
	perm := os.FileMode(0o600)
	if old, err := os.Stat(path); err == nil {
		perm = old.Mode().Perm()
	}
	return disk.ReplaceFile(path, perm, func(w io.Writer) error {
		_, err := g.WriteTo(w)
		return err
	})
}

// Load reads the model file at path.
func Load(path string) (*Gallery, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	g, err := Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return g, nil
}

// Read reads a model file, to the end of r.
func Read(r io.Reader) (*Gallery, error) { return new(Gallery).ReadNext(r) }

// ReadNext is Read for a model that is to replace g. Unchanged hands share
// their memory with g's, and the others may wait on disk: see SpoolIn.
func (g *Gallery) ReadNext(r io.Reader) (*Gallery, error) {
	sum := crc32.New(crc32.MakeTable(crc32.Castagnoli))
	in := &codec.Reader{R: io.TeeReader(bufio.NewReaderSize(r, 1<<16), sum), Damaged: ErrDamaged}
	if start := in.Bytes(make([]byte, len(magic))); string(start) != magic {
		if in.Err != nil && !errors.Is(in.Err, ErrDamaged) {
			return nil, in.Err
		}
		return nil, ErrNotModel
	}
	format := readFormat(in, Format)
	settings, basis := in.Section(maxSection), in.Section(maxSection)
	var dirt []byte
	if format >= 2 {
		dirt = in.Section(maxSection)
	}
	hands := g.readHands(in)
	if want := sum.Sum32(); in.Uint32() != want {
		in.Reject("its checksum is wrong")
	}
	if err := in.End(); err != nil {
		return nil, err
	}
	return assemble(settings, basis, dirt, hands)
}

// readHands reads the hands of the gallery that is to replace g.
func (g *Gallery) readHands(in *codec.Reader) (hands []Hand) {
	count := in.Count(MaxHands)
	g.mu.RLock()
	dir, room := g.spoolDir, max(0, count-len(g.hands))+spareHands
	g.mu.RUnlock()
	var (
		overflow *spool
		spare    Hand
	)
	for len(hands) < count && in.Err == nil {
		read := readHand(in, spare)
		hand, shared := g.share(read)
		if !shared {
			if room--; room == -1 && dir != "" {
				overflow, _ = newSpool(dir) // without one, the hands stay in memory
			}
			if overflow != nil {
				hand = overflow.put(hand)
			}
		}
		hands, spare = append(hands, hand), Hand{}
		if hand.row != read.row {
			spare = read
		}
	}
	return hands
}

// share returns g's copy of the hand, if it has the same one.
func (g *Gallery) share(hand Hand) (_ Hand, shared bool) {
	held, enrolled := g.hand(hand.key())
	if !enrolled || held.basis != hand.basis || !held.Equal(hand) || *held.loaded().row != *hand.row {
		return hand, false
	}
	return held, true
}

func assemble(settingsJSON, basisBytes, dirt []byte, hands []Hand) (*Gallery, error) {
	var settings vein.Settings
	if err := json.Unmarshal(settingsJSON, &settings); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	if err := settings.Validate(); err != nil {
		return nil, fmt.Errorf("%w: %w", ErrIncompatible, err)
	}
	basis, err := feature.ParseBasis(basisBytes)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	g := NewGalleryWith(settings, basis)
	g.SetDirt(dirt)
	g.hands, g.index = make([]Hand, 0, len(hands)), make(map[handKey]int, len(hands))
	for _, hand := range hands {
		if err := g.Put(hand); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrDamaged, err)
		}
	}
	return g, nil
}
