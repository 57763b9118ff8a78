package database

import (
	"cmp"
	"database/sql"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"
)

// PeopleFilter selects people. The zero PeopleFilter selects all.
type PeopleFilter struct {
	// Search holds words that must all be in the name or the ID, in any case and with any accents.
	Search string
	Group  string
	// Listed and Visitor, if set, are what a person must be.
	Listed, Visitor *bool
	// Only, if not nil, and Except are lists of IDs.
	Only, Except []string
}

// sorts returns the conditions that also hold in people_counts, given how a table marks a visitor.
func (f PeopleFilter) sorts(visitor string) (where Where) {
	if f.Group != "" {
		where.Add("instr(groups, ?)", groupsText(f.Group))
	}
	if f.Listed != nil {
		where.Add("listed = ?", *f.Listed)
	}
	if f.Visitor != nil && *f.Visitor {
		where.Add(visitor)
	} else if f.Visitor != nil {
		where.Add("NOT " + visitor)
	}
	return where
}

// clauses returns what follows "FROM people" in a query for the selected people.
func (f PeopleFilter) clauses() (text string, args []any) {
	const maxWords = 16
	where := f.sorts("visit <> 'null'")
	words := strings.Fields(searchText(f.Search))
	for _, word := range words[:min(len(words), maxWords)] {
		where.Add("instr(search, ?)", word)
	}
	if f.Only != nil {
		where.Add("id IN (SELECT value FROM json_each(?))", JSON(f.Only))
	} else if f.Visitor != nil && *f.Visitor {
		text = " INDEXED BY people_visiting"
	}
	if len(f.Except) > 0 {
		where.Add("id NOT IN (SELECT value FROM json_each(?))", JSON(f.Except))
	}
	return text + where.String(), where.Args
}

// CountPeople returns how many are selected. Only a search has to read them all.
func (tx *Tx) CountPeople(f PeopleFilter) (count int, err error) {
	if f.Search != "" || f.Only != nil {
		clauses, args := f.clauses()
		err = tx.QueryRow("SELECT count(*) FROM people"+clauses, args...).Scan(&count)
		return count, err
	}
	where := f.sorts("visitor")
	err = tx.QueryRow("SELECT coalesce(sum(people), 0) FROM people_counts"+where.String(), where.Args...).Scan(&count)
	if err != nil || len(f.Except) == 0 {
		return count, err
	}
	f.Only, f.Except = f.Except, nil
	excepted, err := tx.CountPeople(f)
	return count - excepted, err
}

// FindPeople returns some of the selected people in order of name, and how many there are in all.
func (tx *Tx) FindPeople(f PeopleFilter, offset, limit int) (people []Person, total int, err error) {
	if total, err = tx.CountPeople(f); err != nil || offset >= total {
		return []Person{}, total, err
	}
	clauses, args := f.clauses()
	limit = min(cmp.Or(limit, total), total-offset) // so that the scan ends at the last
	people, err = All(tx, (*Person).columns, selectPeople+clauses+"ORDER BY search LIMIT ? OFFSET ?", append(args, limit, offset)...)
	return people, total, err
}

// EachPerson calls use for each of the selected people, in order of name.
func (tx *Tx) EachPerson(f PeopleFilter, use func(Person) error) error {
	clauses, args := f.clauses()
	return tx.eachPerson(clauses+"ORDER BY search", args, use)
}

// GroupSizes returns the number of listed people in each group that has any, by its name in lower case.
func (tx *Tx) GroupSizes() (map[string]int, error) {
	sizes := map[string]int{}
	return sizes, tx.Each("SELECT groups, people FROM people_counts WHERE listed AND people > 0", nil, func(rows *sql.Rows) error {
		var groups string
		var count int
		err := rows.Scan(&groups, &count)
		for group := range strings.SplitSeq(strings.Trim(groups, "\n"), "\n") {
			sizes[group] += count
		}
		return err
	})
}

func searchText(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.Is(unicode.Mn, r) {
			return -1
		}
		return unicode.ToLower(r)
	}, norm.NFD.String(text))
}

func groupsText(groups ...string) string {
	return "\n" + strings.ToLower(strings.Join(groups, "\n")) + "\n"
}
