package sheet

import (
	"archive/zip"
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
)

// workbook is an .xlsx file (ECMA-376), as far as a table of text and dates needs.
// A spreadsheet library would do, but its tables double the time that every
// veinctl command takes to start.
type workbook struct {
	files *zip.Reader
	// shared holds the texts that cells refer to by number, and formats each style's number format.
	shared   []string
	formats  []numberFormat
	from1904 bool
}

// readWorkbook reads the one visible sheet of an .xlsx file that lists people.
func readWorkbook(raw []byte, m Mapping) (*table, error) {
	book, sheets, err := openWorkbook(raw)
	if err != nil {
		return nil, fmt.Errorf("it is not an .xlsx workbook that unpacks to at most %d MB: %w", maxUnpacked>>20, err)
	}
	var best worksheet
	bestScore := 0
	for _, s := range sheets {
		if err := book.read(&s, m); err != nil {
			return nil, fmt.Errorf("sheet %q: %w", s.name, err)
		}
		score := m.headingScore(s.headings)
		if min(score, bestScore) >= mayBeHeadings {
			return nil, fmt.Errorf("the sheets %q and %q both list people: keep them in one", best.name, s.name)
		}
		if score > bestScore {
			best, bestScore = s, score
		}
	}
	if bestScore == 0 {
		return nil, ErrNoID
	}
	return &best.table, best.checkMerges()
}

// openWorkbook also returns the visible sheets, unread.
func openWorkbook(raw []byte) (*workbook, []worksheet, error) {
	files, err := zip.NewReader(bytes.NewReader(raw), int64(len(raw)))
	if err != nil {
		return nil, nil, err
	}
	var unpacked uint64
	for _, file := range files.File {
		// Package zip holds each file to the size that it declares.
		if unpacked += min(file.UncompressedSize64, maxUnpacked+1); unpacked > maxUnpacked {
			return nil, nil, errors.New("it unpacks to more")
		}
	}
	book := &workbook{files: files}
	sheets, err := book.readIndex()
	if err != nil {
		return nil, nil, err
	}
	for _, err := range []error{book.readShared(), book.readFormats()} {
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, nil, err
		}
	}
	return book, sheets, nil
}

// each calls visit at the start of each element of a part. Visit may decode the element.
func (b *workbook) each(part string, visit func(*xml.Decoder, xml.StartElement) error) error {
	file, err := b.files.Open(part)
	if err != nil {
		return err
	}
	defer file.Close()
	for decoder := xml.NewDecoder(file); ; {
		token, err := decoder.Token()
		if start, ok := token.(xml.StartElement); ok {
			err = visit(decoder, start)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
}

func attribute(e xml.StartElement, name string) string {
	for _, a := range e.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

func (b *workbook) readIndex() (sheets []worksheet, err error) {
	parts := map[string]string{}
	err = b.each("xl/_rels/workbook.xml.rels", func(_ *xml.Decoder, e xml.StartElement) error {
		target, absolute := strings.CutPrefix(attribute(e, "Target"), "/")
		if !absolute {
			target = path.Join("xl", target)
		}
		parts[attribute(e, "Id")] = target
		return nil
	})
	seen := map[string]bool{} // a part that is named twice would unpack past the limit
	err = errors.Join(err, b.each("xl/workbook.xml", func(_ *xml.Decoder, e xml.StartElement) error {
		switch part, state := parts[attribute(e, "id")], attribute(e, "state"); {
		case e.Name.Local == "workbookPr" && attribute(e, "date1904") != "":
			b.from1904 = attribute(e, "date1904") == "1" || attribute(e, "date1904") == "true"
		case e.Name.Local == "sheet" && (state == "" || state == "visible") && !seen[part]:
			seen[part] = true
			sheets = append(sheets, worksheet{name: attribute(e, "name"), part: part})
		}
		return nil
	}))
	return sheets, err
}

// richText is a text, whole or in runs of different fonts.
type richText struct {
	Whole string   `xml:"t"`
	Runs  []string `xml:"r>t"`
}

func (t richText) String() string {
	return strings.ReplaceAll(t.Whole+strings.Join(t.Runs, ""), "_x000D_", "") // an escaped carriage return
}

func (b *workbook) readShared() error {
	return b.each("xl/sharedStrings.xml", func(decoder *xml.Decoder, e xml.StartElement) error {
		if e.Name.Local != "si" {
			return nil
		}
		var text richText
		err := decoder.DecodeElement(&text, &e)
		b.shared = append(b.shared, text.String())
		return err
	})
}

func (b *workbook) readFormats() error {
	custom, section := map[string]numberFormat{}, ""
	return b.each("xl/styles.xml", func(_ *xml.Decoder, e xml.StartElement) error {
		switch id := attribute(e, "numFmtId"); e.Name.Local {
		case "numFmts", "cellStyleXfs", "cellXfs", "dxfs":
			section = e.Name.Local
		case "numFmt":
			custom[id] = parseFormat(attribute(e, "formatCode"))
		case "xf":
			format, ok := custom[id]
			if !ok {
				format = builtInFormat(id)
			}
			if section == "cellXfs" {
				b.formats = append(b.formats, format)
			}
		}
		return nil
	})
}
