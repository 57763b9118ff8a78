package model

import (
	"bytes"
	"fmt"

	"veind/internal/sys/codec"
	"veind/model/confirm"
	"veind/model/feature"
)

// handFormat is the version of a marshalled Hand.
const handFormat = 1

// MarshalBinary returns the format's number, then the hand as a model file holds it.
// The bytes are biometric data, and carry no checksum of their own.
func (h Hand) MarshalBinary() ([]byte, error) {
	if err := h.validate(); err != nil {
		return nil, err
	}
	var data bytes.Buffer
	w := &codec.Writer{W: &data}
	w.Uint32(handFormat)
	writeHand(w, h)
	return data.Bytes(), w.Err
}

// UnmarshalBinary is the inverse of MarshalBinary.
func (h *Hand) UnmarshalBinary(data []byte) error {
	r := &codec.Reader{R: bytes.NewReader(data), Damaged: ErrDamaged}
	readFormat(r, handFormat)
	hand := readHand(r, Hand{})
	if err := r.End(); err != nil {
		return err
	}
	if err := hand.validate(); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	*h = hand
	return nil
}

func readFormat(r *codec.Reader, newest uint32) uint32 {
	format := r.Uint32()
	switch {
	case format > newest:
		r.Fail(fmt.Errorf("%w: it has format %d, and this version reads up to %d", ErrNewerFormat, format, newest))
	case format == 0:
		r.Reject("it has no format number")
	}
	return format
}

func writeHand(w *codec.Writer, h Hand) {
	w.Section([]byte(h.Person))
	w.Section([]byte(h.Label))
	w.Uint64(h.basis)
	writePatterns(w, h)
}

func writePatterns(w *codec.Writer, h Hand) {
	if h.spooled != nil {
		w.Fail(h.spooled.read(w.Bytes))
		return
	}
	w.Bytes(h.row.Bytes())
	w.Uint32(uint32(len(h.templates)))
	for i := range h.templates {
		w.Bytes(h.templates[i][:])
	}
}

// readHand takes over the memory of a spare hand, which may be zero.
func readHand(r *codec.Reader, spare Hand) Hand {
	h := Hand{Person: string(r.Section(MaxName)), Label: string(r.Section(MaxName)), basis: r.Uint64(), row: spare.row, templates: spare.templates}
	readPatterns(r, &h)
	// The kernels take no -128, and veind writes none.
	for row := h.row.Bytes(); ; {
		at := bytes.IndexByte(row, 0x80)
		if at < 0 {
			break
		}
		row[at], row = 0x81, row[at+1:]
	}
	h.sketch = new(h.row.Sketch())
	return h
}

func readPatterns(r *codec.Reader, h *Hand) {
	if h.row == nil {
		h.row = new(feature.Row)
	}
	r.Bytes(h.row.Bytes())
	if images := r.Count(MaxTemplates); images != len(h.templates) {
		h.templates = make([]confirm.Template, images)
	}
	for i := range h.templates {
		r.Bytes(h.templates[i][:])
	}
}
