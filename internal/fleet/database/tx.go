package database

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"veind/internal/access"
)

// Tx is a transaction. It is valid only within the function that is given it.
type Tx struct {
	ctx        context.Context
	tx         *sql.Tx
	statements map[string]*sql.Stmt
	// marker is the path of the markerFile if the change may give way, and marked says that it has made the file.
	marker string
	marked bool
}

func transact(ctx context.Context, pool *sql.DB, use func(*Tx) error) error {
	// The statements watch ctx. If the transaction did too, it could roll back
	// in the background after Update had released its lock.
	tx, err := pool.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // it does nothing after Commit
	if err := use(&Tx{ctx: ctx, tx: tx, statements: map[string]*sql.Stmt{}}); err != nil {
		return err
	}
	return tx.Commit()
}

// prepare compiles each statement once in a transaction.
func (tx *Tx) prepare(query string) (*sql.Stmt, error) {
	if statement, ok := tx.statements[query]; ok {
		return statement, nil
	}
	statement, err := tx.tx.PrepareContext(tx.ctx, query)
	if err == nil {
		tx.statements[query] = statement
	}
	return statement, err
}

// Exec runs a statement.
func (tx *Tx) Exec(query string, args ...any) error {
	_, err := tx.Changes(query, args...)
	return err
}

// Changes runs a statement, and returns how many rows it changed.
func (tx *Tx) Changes(query string, args ...any) (int64, error) {
	statement, err := tx.prepare(query)
	if err := errors.Join(err, tx.ctx.Err()); err != nil {
		return 0, err
	}
	result, err := statement.Exec(args...) // ExecContext would start a goroutine for each row of an import
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// QueryRow runs a query for one row.
func (tx *Tx) QueryRow(query string, args ...any) *sql.Row {
	statement, err := tx.prepare(query)
	if err != nil {
		return tx.tx.QueryRowContext(tx.ctx, query, args...) // a Row with the same error
	}
	return statement.QueryRow(args...)
}

// Each runs a query, and calls scan for each row.
func (tx *Tx) Each(query string, args []any, scan func(*sql.Rows) error) error {
	rows, err := tx.tx.QueryContext(tx.ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := scan(rows); err != nil {
			return err
		}
	}
	return rows.Err()
}

// All runs a query, and scans each row into the fields that columns points to.
func All[T any](tx *Tx, columns func(*T) []any, query string, args ...any) ([]T, error) {
	all := []T{}
	err := tx.Each(query, args, func(rows *sql.Rows) error {
		all = append(all, *new(T))
		return rows.Scan(columns(&all[len(all)-1])...)
	})
	return all, err
}

// Setting decodes a stored setting into value, which stays as it is if there is none.
func (tx *Tx) Setting(key string, value any) error {
	err := tx.QueryRow("SELECT value FROM settings WHERE key = ?", key).Scan(JSON(value))
	if errors.Is(err, sql.ErrNoRows) {
		return nil
	}
	return err
}

// SetSetting stores a setting as JSON.
func (tx *Tx) SetSetting(key string, value any) error {
	return tx.Exec("REPLACE INTO settings VALUES (?, ?)", key, JSON(value))
}

// Column is both an argument of a statement and a target of Scan.
type Column interface {
	driver.Valuer
	sql.Scanner
}

// JSON stores a value as JSON text. To be scanned into, it must be a pointer.
func JSON(value any) Column { return jsonColumn{value} }

type jsonColumn struct{ value any }

func (c jsonColumn) Value() (driver.Value, error) {
	text, err := json.Marshal(c.value)
	return string(text), err
}

func (c jsonColumn) Scan(stored any) error {
	var text sql.NullString
	if err := text.Scan(stored); err != nil || !text.Valid {
		return err
	}
	return json.Unmarshal([]byte(text.String), c.value)
}

// Time stores a time as microseconds since 1970.
func Time(t *time.Time) Column { return timeColumn{t} }

type timeColumn struct{ t *time.Time }

func (c timeColumn) Value() (driver.Value, error) {
	return c.t.UnixMicro(), nil
}

func (c timeColumn) Scan(stored any) error {
	var micros sql.NullInt64
	err := micros.Scan(stored)
	*c.t = time.UnixMicro(micros.Int64).UTC()
	return err
}

// Where gathers the conditions of a query.
type Where struct {
	conditions []string
	Args       []any
}

// Add adds a condition.
func (w *Where) Add(condition string, args ...any) {
	w.conditions = append(w.conditions, condition)
	w.Args = append(w.Args, args...)
}

// Equal asks that a column have a value, unless the value is empty.
func (w *Where) Equal(column, value string) {
	if value != "" {
		w.Add(column+" = ?", value)
	}
}

// Between limits the column "time" to the moments from since up to until. A zero time sets no limit.
func (w *Where) Between(since, until time.Time) {
	if !since.IsZero() {
		w.Add("time >= ?", since.UnixMicro())
	}
	if !until.IsZero() {
		w.Add("time < ?", until.UnixMicro())
	}
}

func (w *Where) String() string {
	return " WHERE " + strings.Join(append([]string{"true"}, w.conditions...), " AND ") + " "
}

// The sizes of a page of results.
const (
	DefaultLimit = 50
	MaxLimit     = 1000
)

// Page chooses a part of a list that is in order of time.
type Page struct {
	// After is the Next of the page before, or empty for the first.
	After string
	// Limit is the most rows, up to MaxLimit; 0 means DefaultLimit.
	Limit int
	// OldestFirst reverses the usual order.
	OldestFirst bool
}

// PageSize returns the number of rows that a limit stands for.
func PageSize(limit int) (int, error) {
	switch {
	case limit < 0 || limit > MaxLimit:
		return 0, access.Invalid("limit", "a page has 1 to %d rows", MaxLimit)
	case limit == 0:
		return DefaultLimit, nil
	}
	return limit, nil
}

// Paged runs a query, whose table has the columns "time" and "id", for one page.
// It returns the rows, and the After of the next page if there is one.
func Paged[T any](tx *Tx, columns func(*T) []any, key func(T) (micros, id int64), query string, where Where, page Page) ([]T, string, error) {
	size, err := PageSize(page.Limit)
	if err != nil {
		return nil, "", err
	}
	beyond, order := "time <= ? AND (time < ? OR id < ?)", "time DESC, id DESC"
	if page.OldestFirst {
		beyond, order = "time >= ? AND (time > ? OR id > ?)", "time, id"
	}
	if page.After != "" {
		var micros, id int64
		if _, err := fmt.Sscanf(page.After, "%d_%d", &micros, &id); err != nil {
			return nil, "", access.Invalid("after", "%q is not the position of a page", page.After)
		}
		// First, since SQLite starts its scan of an index at the first of two like bounds.
		where = Where{append([]string{beyond}, where.conditions...), append([]any{micros, micros, id}, where.Args...)}
	}
	rows, err := All(tx, columns, query+where.String()+"ORDER BY "+order+" LIMIT "+strconv.Itoa(size+1), where.Args...)
	if err != nil || len(rows) <= size {
		return rows, "", err
	}
	return rows[:size], After(key(rows[size-1])), nil
}

// After returns the After of the page that follows a row.
func After(micros, id int64) string { return fmt.Sprintf("%d_%d", micros, id) }

// EachPage calls use for every row of a paged list, oldest first. Each page has
// its own snapshot, so that a slow reader does not make the log grow.
func EachPage[T any](ctx context.Context, db *DB, list func(*Tx, Page) ([]T, string, error), use func(T) error) error {
	page := Page{Limit: MaxLimit, OldestFirst: true}
	for {
		var rows []T
		err := db.View(ctx, func(tx *Tx) (err error) {
			rows, page.After, err = list(tx, page)
			return err
		})
		for i := 0; i < len(rows) && err == nil; i++ {
			err = use(rows[i])
		}
		if err != nil || page.After == "" {
			return err
		}
	}
}
