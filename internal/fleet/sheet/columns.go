package sheet

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"veind/internal/access"
)

// ErrNoID says that no column is known to hold the IDs.
var ErrNoID = errors.New(`no row of headings has a column "id"`)

// UnknownColumnError is a heading that the Mapping has to explain.
type UnknownColumnError struct {
	Heading string
	// Dates says that the column holds dates, and so may be a limit.
	Dates bool
}

func (e *UnknownColumnError) Error() string {
	if e.Dates {
		return fmt.Sprintf("the column %q holds dates, and is not known as valid_from or valid_until", e.Heading)
	}
	return fmt.Sprintf("the column %q is none of id, name, groups, doors, schedule, valid_from, valid_until, duress_hand and card", e.Heading)
}

// fields returns the field of each column, which is "" only under an empty heading.
func (t *table) fields(m Mapping) ([]Field, error) {
	if m.headingScore(t.headings) < mayBeHeadings {
		return nil, ErrNoID
	}
	fields := make([]Field, len(t.headings))
	for i, heading := range t.headings {
		if heading == "" {
			continue
		}
		field := m.field(heading)
		if holdsPINs(heading) && field == "" {
			return nil, fmt.Errorf("%w. %s", &UnknownColumnError{Heading: heading}, noPINs)
		}
		if field == "" {
			return nil, &UnknownColumnError{heading, t.holdsDates(i)}
		}
		if first := slices.Index(fields, field); first >= 0 && !field.joins() {
			return nil, fmt.Errorf("the columns %q and %q mean the same: keep one", t.headings[first], heading)
		}
		fields[i] = field
	}
	for i, heading := range t.headings {
		if fields[i] == Ignore && usualField(heading) == ValidUntil && !slices.Contains(fields, ValidUntil) && t.holdsDates(i) {
			return nil, fmt.Errorf("the column %q holds end dates, so it cannot be ignored: it is read as valid_until", heading)
		}
	}
	return fields, nil
}

func (t *table) holdsDates(column int) bool {
	return slices.ContainsFunc(t.records, func(r record) bool { return looksLikeDate(r.cell(column)) })
}

func looksLikeDate(cell string) bool {
	// Every date has a day and a year, and most cells need no slower test.
	numbers := strings.FieldsFunc(cell, func(r rune) bool { return r < '0' || r > '9' })
	return len(numbers) >= 2 && (readsAs(access.DayFirst, cell) || readsAs(access.MonthFirst, cell))
}

func readsAs(order access.DateOrder, cell string) bool {
	_, err := order.Parse(cell)
	return err == nil
}

// Column describes one column of a file, for whoever maps it.
type Column struct {
	Heading string `json:"heading"`
	// Field is empty if the heading is unknown.
	Field Field `json:"field,omitempty"`
	// Values are the column's first distinct values, at most 100. A column of PINs shows none.
	Values []string `json:"values"`
	// Dates says that it holds dates.
	Dates bool `json:"dates,omitempty"`
}

// Columns describes a file's columns, also where the mapping cannot yet read it.
func Columns(r io.Reader, m Mapping) ([]Column, error) {
	const maxValues = 100
	t, err := readTable(r, m)
	if err != nil {
		return nil, err
	}
	var columns []Column
	for i, heading := range t.headings[:min(len(t.headings), MaxColumns)] {
		if heading == "" {
			continue
		}
		column := Column{Heading: heading, Field: m.field(heading), Values: []string{}}
		secret := holdsPINs(heading)
		for _, r := range t.records {
			if cell := r.cell(i); cell != "" && !secret && len(column.Values) < maxValues && !slices.Contains(column.Values, cell) {
				column.Values = append(column.Values, cell)
				column.Dates = column.Dates || looksLikeDate(r.cell(i))
			}
		}
		columns = append(columns, column)
	}
	return columns, nil
}
