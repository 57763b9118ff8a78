package model

import (
	"bytes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/binary"
	"fmt"
	"os"
	"slices"
	"sync"

	"golang.org/x/crypto/chacha20poly1305"

	"veind/internal/sys/codec"
	"veind/model/confirm"
	"veind/model/feature"
)

// spareHands is by how many hands two galleries together may outgrow the larger one in memory.
const spareHands = 256

// SpoolIn limits the memory of ReadNext to about that of the larger gallery. The
// changed hands beyond that wait in a nameless, encrypted file in dir. They can
// be used as any others, though more slowly, until Unspool.
func (g *Gallery) SpoolIn(dir string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.spoolDir = dir
}

// Spooled reports whether any of the hands waits in a file.
func (g *Gallery) Spooled() bool {
	g.mu.RLock()
	defer g.mu.RUnlock()
	return slices.ContainsFunc(g.hands, func(h Hand) bool { return h.spooled != nil })
}

// Unspool brings every hand into memory, once the gallery that g replaced has
// gone. Identification goes on meanwhile. A hand that cannot be read matches nobody.
func (g *Gallery) Unspool() (err error) {
	for _, hand := range g.Hands() {
		if hand.spooled == nil {
			continue
		}
		read, readErr := hand.load()
		if readErr != nil {
			err = readErr
			continue
		}
		g.mu.Lock()
		if at, enrolled := g.index[hand.key()]; enrolled && g.hands[at].spooled == hand.spooled {
			read.learned = g.hands[at].learned
			g.hands[at] = read
		}
		g.mu.Unlock()
	}
	g.cohort.Store(nil) // it may have been made while a hand could not be read
	return err
}

// spool is the file. Its key is never stored, and the collector closes it with its last hand.
type spool struct {
	file   *os.File
	sealer cipher.AEAD
	size   int64
	buffer bytes.Buffer
}

// spooledHand is where a hand's row and templates wait, and what is known of them meanwhile.
type spooledHand struct {
	spool        *spool
	offset       int64
	size, images int
	fingerprint  string
}

func newSpool(dir string) (*spool, error) {
	key := make([]byte, chacha20poly1305.KeySize)
	rand.Read(key)
	sealer, err := chacha20poly1305.New(key)
	if err != nil {
		return nil, err
	}
	file, err := os.CreateTemp(dir, ".spool")
	if err != nil {
		return nil, err
	}
	return &spool{file: file, sealer: sealer}, os.Remove(file.Name())
}

func nonceAt(offset int64) []byte {
	nonce := make([]byte, chacha20poly1305.NonceSize)
	binary.LittleEndian.PutUint64(nonce, uint64(offset))
	return nonce
}

// put returns the hand without its row and templates, or as it is if the disk will not take them.
func (s *spool) put(hand Hand) Hand {
	s.buffer.Reset()
	writePatterns(&codec.Writer{W: &s.buffer}, hand)
	s.buffer.Grow(s.sealer.Overhead())
	plain, offset := s.buffer.Bytes(), s.size
	sealed := s.sealer.Seal(plain[:0], nonceAt(offset), plain, nil)
	s.size += int64(len(sealed)) // also after a failure, so that no nonce is used twice
	if _, err := s.file.WriteAt(sealed, offset); err != nil {
		return hand
	}
	hand.spooled = &spooledHand{s, offset, len(sealed), hand.Images(), hand.Fingerprint()}
	hand.row, hand.templates = nil, nil
	return hand
}

// spoolBuffers spare the garbage of reading a whole gallery back, which would count as much as the gallery.
var spoolBuffers = sync.Pool{New: func() any { return new([]byte) }}

// read gives use what writePatterns wrote.
func (at *spooledHand) read(use func(patterns []byte)) error {
	buffer, _ := spoolBuffers.Get().(*[]byte)
	defer spoolBuffers.Put(buffer)
	*buffer = slices.Grow((*buffer)[:0], at.size)
	data := (*buffer)[:at.size]
	_, err := at.spool.file.ReadAt(data, at.offset)
	if err == nil {
		data, err = at.spool.sealer.Open(data[:0], nonceAt(at.offset), data, nil)
	}
	if err != nil {
		return fmt.Errorf("a hand cannot be read back from the disk: %w", err)
	}
	use(data)
	return nil
}

// load returns the hand with its row and templates in memory.
func (h Hand) load() (Hand, error) {
	if h.spooled == nil {
		return h, nil
	}
	read := h
	read.spooled = nil
	err := h.spooled.read(func(patterns []byte) {
		readPatterns(&codec.Reader{R: bytes.NewReader(patterns), Damaged: ErrDamaged}, &read)
	})
	return read, err
}

// loaded is load for a search, which takes a hand that cannot be read for a blank one.
func (h *Hand) loaded() *Hand {
	if h.spooled == nil {
		return h
	}
	read, err := h.load()
	if err != nil {
		read.row, read.templates, read.learned = new(feature.Row), make([]confirm.Template, 1), nil
	}
	return &read
}
