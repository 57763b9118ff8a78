package store

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"veind/internal/sys/codec"
)

// Every file starts with a header: the format's number, then a section of JSON.
const (
	format = 3
	// maxHeader is in bytes: twice the largest rules file.
	maxHeader = 64 << 20
)

var (
	errNewerFormat = errors.New("written by a newer veind: upgrade this one")
	errDamaged     = errors.New("it is damaged")
)

func writeHeader[H any](to io.Writer, header H) error {
	text, err := json.Marshal(header)
	if err != nil {
		return err
	}
	if len(text) > maxHeader {
		return fmt.Errorf("people and rules take more than %d MB", maxHeader>>20)
	}
	w := codec.Writer{W: to}
	w.Uint32(format)
	w.Section(text)
	return w.Err
}

func readHeader[H any](from io.Reader, header *H) error {
	r := newReader(from)
	if r.Uint32() > format {
		return errNewerFormat
	}
	text := r.Section(maxHeader)
	if r.Err != nil {
		return r.Err
	}
	return json.Unmarshal(text, header)
}

func newReader(from io.Reader) *codec.Reader { return &codec.Reader{R: from, Damaged: errDamaged} }
