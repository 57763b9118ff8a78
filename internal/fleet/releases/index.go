package releases

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"aead.dev/minisign"

	"veind/internal/fleet/database"
	"veind/internal/protocol/release"
)

// Entry describes one kept release.
type Entry struct {
	Version uint64 `json:"version"`
	// ID is empty for a release of format 1.
	ID     string    `json:"id,omitempty"`
	Made   time.Time `json:"made"`
	People int       `json:"people"`
	Hands  int       `json:"hands"`
	// Model is the release in which this one's model came, and 0 for the built-in dictionary.
	Model uint64 `json:"model"`
	// Automatic and HoldUntil follow from the Draft's Automatic and Hold.
	Automatic bool      `json:"automatic,omitempty"`
	HoldUntil time.Time `json:"hold_until,omitzero"`
	// Least is the oldest version that admits nobody whom this one would not, or 0 if that is not known.
	Least uint64 `json:"least,omitempty"`
	// ListVersion is that of the revocation list when the release was made.
	ListVersion uint64 `json:"list_version,omitempty"`
	Basis
	// Whole is 0 if the release has a whole file. Else it is the whole release
	// from which changes lead to this one, and Weight is theirs.
	Whole  uint64         `json:"whole,omitempty"`
	Weight release.Weight `json:"weight,omitempty"`
	Change KeptChange     `json:"change,omitzero"`
	// Key signed the whole file. Recipients is a digest of those who can open it, Erasures
	// one of the erasures that it honours, and ChangeKey one of the key in it.
	Key        minisign.PublicKey `json:"key"`
	Recipients string             `json:"recipients"`
	Erasures   string             `json:"erasures"`
	ChangeKey  string             `json:"change_key,omitempty"`

	head []byte
}

// File identifies the release's file, which changes when it is packed again.
func (e Entry) File() string {
	if e.Whole != 0 {
		return e.Change.File
	}
	return digestOf(e.head)
}

// ReadOutline returns the release's outline, which is empty if its file was lost
// before it moved in. Its Rules are those of the Basis.
func (e Entry) ReadOutline(tx *database.Tx) (outline release.Outline, err error) {
	var changes []release.Change
	for version := e.Version; version > e.WholeVersion(); {
		change, err := readChangeOutline(tx, version)
		if err != nil {
			return outline, err
		}
		changes, version = append(changes, change), change.Base
	}
	slices.Reverse(changes)
	err = tx.QueryRow("SELECT outline FROM releases WHERE version = ?", e.WholeVersion()).Scan(database.JSON(&outline))
	outline = outline.After(changes...)
	outline.Rules = e.Rules
	return outline, err
}

func (e Entry) save(tx *database.Tx) error {
	return tx.Exec("UPDATE releases SET entry = ? WHERE version = ?", database.JSON(e), e.Version)
}

// Index lists the kept releases, oldest first.
type Index []Entry

// ReadIndex returns the index. It waits for no Catalog.
func ReadIndex(tx *database.Tx) (Index, error) {
	return database.All(tx, func(e *Entry) []any { return []any{database.JSON(e), &e.head} },
		"SELECT entry, head FROM releases WHERE entry IS NOT NULL ORDER BY version")
}

// Latest returns the newest release, which is zero if there is none.
func (x Index) Latest() Entry {
	if len(x) == 0 {
		return Entry{}
	}
	return x[len(x)-1]
}

func (x Index) search(version uint64) (int, bool) {
	return slices.BinarySearchFunc(x, version, func(e Entry, version uint64) int { return cmp.Compare(e.Version, version) })
}

func (x Index) has(version uint64) bool {
	_, found := x.search(version)
	return found
}

// Find returns the entry of a kept release.
func (x Index) Find(version uint64) (Entry, error) {
	if i, found := x.search(version); found {
		return x[i], nil
	}
	if len(x) == 0 {
		return Entry{}, ErrNoRelease
	}
	var kept []string
	for _, entry := range x {
		kept = append(kept, fmt.Sprint(entry.Version))
	}
	return Entry{}, fmt.Errorf("there is no release %d; those kept are %s", version, strings.Join(kept, ", "))
}

// WithModel returns the releases that have a model.
func (x Index) WithModel(model uint64) Index {
	return slices.DeleteFunc(slices.Clone(x), func(e Entry) bool { return e.Model != model })
}

// Name returns what identifies a release: its ID, or for format 1 its version.
func Name(version uint64, id string) string { return cmp.Or(id, strconv.FormatUint(version, 10)) }

// Follows reports whether new releases follow the one with this Name.
func Follows(tx *database.Tx, name string) (follows bool, err error) {
	err = tx.QueryRow("SELECT EXISTS (SELECT 1 FROM release_ids WHERE id = ?)", name).Scan(&follows)
	return follows, err
}

// Known returns, in order, every ID that the people, a release or a collected hand has had.
func Known(tx *database.Tx) ([]string, error) {
	return readColumn[string](tx, "SELECT id FROM known_people UNION SELECT id FROM people ORDER BY 1")
}

func readColumn[T any](tx *database.Tx, query string) ([]T, error) {
	return database.All(tx, func(value *T) []any { return []any{value} }, query)
}

// addTo adds to a table of one column the values that it lacks.
func addTo[T any](tx *database.Tx, table string, values ...T) error {
	for _, value := range values {
		if err := tx.Exec("INSERT OR IGNORE INTO "+table+" VALUES (?)", value); err != nil {
			return err
		}
	}
	return nil
}
