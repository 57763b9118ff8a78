package sheet

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// The limits of a file.
const (
	// MaxSize is in bytes. A workbook may unpack to maxUnpacked, since its markup outweighs its text.
	MaxSize     = 32 << 20
	maxUnpacked = 128 << 20
	MaxRows     = 150_000
	MaxColumns  = 200
	// maxCells bounds the memory for a file that is both long and wide.
	maxCells = 10_000_000
	// maxTitleRows is how many rows may stand above the headings.
	maxTitleRows = 20
)

// separators are those that spreadsheets put between cells.
const separators = ",;\t|"

var (
	errTooLarge    = fmt.Errorf("it is larger than %d MB", MaxSize>>20)
	errTooManyRows = fmt.Errorf("it has more than %d rows", MaxRows)
)

// table is a file's cells, from its headings down, without empty rows.
type table struct {
	headings []string
	records  []record
	cells    int
	// unterminated says that the last row has no line end.
	unterminated bool
}

// record is one row of a file.
type record struct {
	line int
	// cells has no space around a cell, and no empty cells at its end.
	cells []string
	// width counts those empty cells too.
	width int
}

func newRecord(line int, cells []string) record {
	r := record{line: line, width: len(cells)}
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
	}
	for len(cells) > 0 && cells[len(cells)-1] == "" {
		cells = cells[:len(cells)-1]
	}
	r.cells = slices.Clone(cells)
	return r
}

// cell returns the text in a column, or "" if there is no such column.
func (r record) cell(column int) string {
	if column < 0 || column >= len(r.cells) {
		return ""
	}
	return r.cells[column]
}

func (t *table) add(r record) error {
	switch {
	case len(r.cells) > MaxColumns:
		return fmt.Errorf("line %d has more than %d columns", r.line, MaxColumns)
	case len(r.cells) == 0:
		return nil
	case len(t.records) == MaxRows:
		return errTooManyRows
	}
	if t.cells += len(r.cells); t.cells > maxCells {
		return fmt.Errorf("it has more than %d cells: leave out the columns that are not needed", maxCells)
	}
	t.records = append(t.records, r)
	return nil
}

// readTable reads CSV or a workbook.
func readTable(r io.Reader, m Mapping) (*table, error) {
	raw, err := io.ReadAll(io.LimitReader(r, MaxSize+1))
	switch {
	case err != nil:
		return nil, err
	case len(raw) > MaxSize:
		return nil, errTooLarge
	case bytes.HasPrefix(raw, []byte("PK\x03\x04")):
		return readWorkbook(raw, m)
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil || !utf8.Valid(text) || bytes.ContainsRune(text, 0) {
		return nil, errors.New(`it is neither UTF-8 text nor a workbook: save it as "CSV UTF-8", or as .xlsx with no password`)
	}
	return readCSV(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text)), m)
}

// The scores of a row with an ID's heading. Any other row scores its number of filled cells.
const (
	// mayBeHeadings could also be a title, such as "Person".
	mayBeHeadings = MaxColumns + 1 + iota
	areHeadings
)

// headingScore rates a row as the headings. The first row with the best score is taken.
func (m Mapping) headingScore(cells []string) int {
	known, filled, hasID := 0, 0, false
	for _, cell := range cells[:min(len(cells), MaxColumns)] {
		if cell == "" {
			continue
		}
		filled++
		if field := m.field(cell); field != "" {
			known++
			hasID = hasID || field == ID
		}
	}
	switch {
	case hasID && known > 1, len(cells) == 1 && strings.EqualFold(cells[0], string(ID)):
		return areHeadings
	case hasID:
		return mayBeHeadings
	}
	return filled
}

// readCSV uses the separator that gives the best headings.
func readCSV(text string, m Mapping) (*table, error) {
	var best struct {
		separator   rune
		rows, score int
	}
	for _, separator := range separators {
		reader := newReader(text, separator)
		for rows := 1; rows <= maxTitleRows+1; rows++ {
			cells, _ := reader.Read() // a title need not be good CSV
			if score := m.headingScore(newRecord(0, cells).cells); score > best.score || score == best.score && rows < best.rows {
				best.separator, best.rows, best.score = separator, rows, score
			}
		}
	}
	if best.score == 0 {
		return nil, ErrNoID
	}
	t := &table{unterminated: !strings.HasSuffix(text, "\n")}
	reader := newReader(text, best.separator)
	for range best.rows {
		cells, _ := reader.Read()
		t.headings = newRecord(0, cells).cells
	}
	for {
		cells, err := reader.Read()
		if errors.Is(err, io.EOF) {
			return t, nil
		} else if err != nil {
			return nil, err
		}
		line, _ := reader.FieldPos(0)
		if err := t.add(newRecord(line, cells)); err != nil {
			return nil, err
		}
	}
}

func newReader(text string, separator rune) *csv.Reader {
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma, reader.FieldsPerRecord = separator, -1
	reader.TrimLeadingSpace = separator != '\t' // or it would swallow empty cells
	return reader
}
