// Package tomlfile decodes a TOML document strictly, in time that grows with
// its length. In goes text; out comes a value, or an error that names its line.
//
// go-toml looks for each key among all those before it, so 100,000 tables take
// it a minute. Here its parser first deals the document into short batches, and
// its decoder then reads each of them into the same value.
package tomlfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/pelletier/go-toml/v2"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Decode reads text, which may begin with a byte order mark, into the struct
// that value points to. It refuses a key for which there is no field.
func Decode(text []byte, value any) error {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return err
	}
	return decode(text, value, entriesPerBatch)
}

func decode(text []byte, value any, entriesPerBatch int) error {
	batches, splitErr := split(text, entriesPerBatch)
	for _, b := range batches {
		if err := b.decode(value); err != nil {
			return err // which comes earlier in the document than splitErr
		}
	}
	return splitErr
}

// batch is a document made of some of the expressions of another.
type batch struct {
	text []byte
	// lines gives, for each line of text, its number in the whole document.
	lines []int
	// header is the line of the table header under which text ends.
	header int
	keys   int
}

// add appends an expression that begins on a line of the whole document.
func (b *batch) add(line int, parts ...[]byte) {
	start := len(b.text)
	for _, part := range parts {
		b.text = append(b.text, part...)
	}
	b.text = append(b.text, '\n')
	for i := range bytes.Count(b.text[start:], []byte("\n")) {
		b.lines = append(b.lines, line+i)
	}
}

func (b *batch) decode(value any) error {
	err := toml.NewDecoder(bytes.NewReader(b.text)).DisallowUnknownFields().EnableUnmarshalerInterface().Decode(value)
	bad, ok := errors.AsType[*toml.DecodeError](err)
	if !ok {
		return err
	}
	message := strings.TrimPrefix(bad.Error(), "toml: ")
	if _, unknown := errors.AsType[*toml.StrictMissingError](err); unknown {
		message = fmt.Sprintf("there is no setting %q", strings.Join(bad.Key(), "."))
	}
	line, _ := bad.Position()
	return fmt.Errorf("line %d: %s", b.lines[min(line, len(b.lines))-1], message)
}
