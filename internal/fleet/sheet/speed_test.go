package sheet

import (
	"bytes"
	"errors"
	"fmt"
	"testing"

	"github.com/xuri/excelize/v2"
)

// BenchmarkRead reads 20,000 people in each format.
func BenchmarkRead(b *testing.B) {
	text, book := []byte("id,name,groups,valid_until,card\n"), excelize.NewFile()
	err := book.SetSheetRow("Sheet1", "A1", &[]string{"id", "name", "groups", "valid_until", "card"})
	for i := range 20_000 {
		row := []any{fmt.Sprint("p", i), fmt.Sprint("Sample Person ", i), "staff", "2099-12-31", 1_000_000 + i}
		text = fmt.Appendf(text, "%s,%s,%s,%s,%d\n", row...)
		err = errors.Join(err, book.SetSheetRow("Sheet1", fmt.Sprint("A", i+2), &row))
	}
	packed, packErr := book.WriteToBuffer()
	if err := errors.Join(err, packErr); err != nil {
		b.Fatal(err)
	}
	for format, file := range map[string][]byte{"csv": text, "xlsx": packed.Bytes()} {
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				if _, err := Read(bytes.NewReader(file), Mapping{}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
