package model

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"veind/model/confirm"
	"veind/model/feature"
)

// MarshalBinary returns the hand as the format's number and then as a model file holds it.
// The bytes are biometric data, and carry no checksum of their own.
func (h Hand) MarshalBinary() ([]byte, error) {
	if err := h.validate(); err != nil {
		return nil, err
	}
	var data bytes.Buffer
	e := encoder{w: &data}
	e.number(Format)
	e.hand(h)
	return data.Bytes(), e.err
}

// UnmarshalBinary is the inverse of MarshalBinary.
func (h *Hand) UnmarshalBinary(data []byte) error {
	d := decoder{r: bytes.NewReader(data)}
	d.format()
	hand := d.hand()
	if err := d.end(); err != nil {
		return err
	}
	if err := hand.validate(); err != nil {
		return fmt.Errorf("%w: %w", ErrDamaged, err)
	}
	*h = hand
	return nil
}

// encoder writes the parts of a model, little-endian, until the first error.
type encoder struct {
	w       io.Writer
	written int64
	err     error
}

func (e *encoder) bytes(data []byte) {
	if e.err == nil {
		var n int
		n, e.err = e.w.Write(data)
		e.written += int64(n)
	}
}

func (e *encoder) number(n uint32) { e.bytes(binary.LittleEndian.AppendUint32(nil, n)) }

func (e *encoder) section(data []byte) {
	e.number(uint32(len(data)))
	e.bytes(data)
}

func (e *encoder) hand(h Hand) {
	e.section([]byte(h.Person))
	e.section([]byte(h.Label))
	e.bytes(binary.LittleEndian.AppendUint64(nil, h.basis))
	var row [feature.Size]byte
	for i, value := range h.row {
		row[i] = byte(value)
	}
	e.bytes(row[:])
	e.number(uint32(len(h.templates)))
	for i := range h.templates {
		e.bytes(h.templates[i][:])
	}
}

// decoder reads what encoder wrote. After the first error it gives zeros.
type decoder struct {
	r       io.Reader
	scratch [feature.Size]byte
	err     error
}

func (d *decoder) damaged(how string) {
	if d.err == nil {
		d.err = fmt.Errorf("%w: %s", ErrDamaged, how)
	}
}

func (d *decoder) bytes(into []byte) []byte {
	if d.err == nil {
		if _, err := io.ReadFull(d.r, into); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			d.damaged("it is cut off")
		} else {
			d.err = err
		}
	}
	if d.err != nil {
		clear(into)
	}
	return into
}

func (d *decoder) number() uint32 { return binary.LittleEndian.Uint32(d.bytes(d.scratch[:4])) }

func (d *decoder) count(limit uint32) int {
	n := d.number()
	if n > limit {
		d.damaged(fmt.Sprintf("it counts %d where at most %d can be", n, limit))
		return 0
	}
	return int(n)
}

func (d *decoder) section(limit uint32) []byte { return d.bytes(make([]byte, d.count(limit))) }

func (d *decoder) format() {
	switch format := d.number(); {
	case format > Format:
		d.err = fmt.Errorf("%w: it has format %d, and this version reads up to %d", ErrNewerFormat, format, Format)
	case format == 0:
		d.damaged("it has no format number")
	}
}

func (d *decoder) hand() Hand {
	h := Hand{Person: string(d.section(MaxName)), Label: string(d.section(MaxName)), row: new(feature.Row)}
	h.basis = binary.LittleEndian.Uint64(d.bytes(d.scratch[:8]))
	for i, value := range d.bytes(d.scratch[:]) {
		h.row[i] = max(int8(value), -127) // the kernels take no -128
	}
	h.sketch = h.row.Sketch()
	h.templates = make([]confirm.Template, d.count(MaxTemplates))
	for i := range h.templates {
		d.bytes(h.templates[i][:])
	}
	return h
}

// end returns the first error, or one if anything is left to read.
func (d *decoder) end() error {
	if d.err != nil {
		return d.err
	}
	switch _, err := io.ReadFull(d.r, d.scratch[:1]); {
	case err == nil:
		d.damaged("it goes on past its end")
	case !errors.Is(err, io.EOF):
		d.err = err
	}
	return d.err
}
