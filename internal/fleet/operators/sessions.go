package operators

import (
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"slices"
	"time"

	"veind/internal/access"
	"veind/internal/fleet/database"
)

const (
	// SessionLifetime is how long a session lasts at most.
	SessionLifetime = 12 * time.Hour
	// SessionIdle is how long it lasts without a request.
	SessionIdle = 2 * time.Hour
	// useEvery is how often the use of a session or token is written down.
	useEvery = time.Minute
)

var (
	// ErrBadLogin does not say which of the two is wrong.
	ErrBadLogin = errors.New("the name or the password is wrong")
	// ErrNoLogin is the error for a session or token that is unknown, ended or expired.
	ErrNoLogin = errors.New("not logged in")
)

// Session is one login.
type Session struct {
	ID       int64     `json:"id"`
	Operator string    `json:"operator"`
	Address  string    `json:"address"`
	Created  time.Time `json:"created"`
	Used     time.Time `json:"used"`
}

// live is the condition that a session has not expired. Its arguments are liveSince's.
const live = " sessions.created > ? AND used > ? "

func (a *Accounts) liveSince(more ...any) []any {
	return append([]any{a.now().Add(-SessionLifetime).UnixMicro(), a.now().Add(-SessionIdle).UnixMicro()}, more...)
}

// Login returns the secret of a new session. The address is the client's, with
// or without a port. It fails with ErrBadLogin or a *TooManyAttemptsError.
func (a *Accounts) Login(ctx context.Context, name, password, address string) (session string, err error) {
	o, err := a.verify(ctx, name, password, address)
	if err != nil {
		return "", err
	}
	return database.Write(asOperator(ctx, o.Name), a.db, func(tx *database.Tx) (string, error) {
		if err := unchanged(tx, o); err != nil {
			return "", err
		}
		return a.newSession(tx, o.Name, address)
	})
}

func (a *Accounts) verify(ctx context.Context, name, password, address string) (Operator, error) {
	refund, err := a.logins.take(folded(name), address, a.now())
	if err != nil {
		return Operator{}, err
	}
	o, err := database.Read(ctx, a.db, func(tx *database.Tx) (Operator, error) { return find(tx, name) })
	if err != nil && !errors.Is(err, database.ErrNotFound) {
		return o, err
	}
	ok, err := a.matches(ctx, password, o.hash)
	if err != nil {
		return o, err
	}
	if !ok {
		return o, ErrBadLogin
	}
	refund()
	return o, nil
}

// unchanged fails if the operator was reset or removed while their password was being checked.
func unchanged(tx *database.Tx, o Operator) error {
	current, err := find(tx, o.Name)
	if errors.Is(err, database.ErrNotFound) || err == nil && current.hash != o.hash {
		return ErrBadLogin
	}
	return err
}

type addressValue struct {
	Address string `json:"address"`
}

func (a *Accounts) newSession(tx *database.Tx, name, address string) (string, error) {
	secret, now := rand.Text(), a.now().UnixMicro()
	return secret, errors.Join(
		tx.Exec("DELETE FROM sessions WHERE NOT ("+live+")", a.liveSince()...),
		tx.Exec("INSERT INTO sessions VALUES (NULL, ?, ?, ?, ?, ?)", digest(secret), name, address, now, now),
		tx.Audit("session.begin", name, nil, addressValue{address}),
	)
}

// ChangePassword ends all of the operator's sessions, and returns the secret of a new one.
func (a *Accounts) ChangePassword(ctx context.Context, name, current, password, address string) (session string, err error) {
	o, err := a.verify(ctx, name, current, address)
	if errors.Is(err, ErrBadLogin) {
		return "", access.Invalid("current", "this is not the present password")
	} else if err != nil {
		return "", err
	}
	hash, err := a.newHash(ctx, password)
	if err != nil {
		return "", err
	}
	return database.Write(asOperator(ctx, o.Name), a.db, func(tx *database.Tx) (string, error) {
		if err := errors.Join(unchanged(tx, o), setPassword(tx, o.Name, hash), tx.Audit("operator.password", o.Name, nil, nil)); err != nil {
			return "", err
		}
		return a.newSession(tx, o.Name, address)
	})
}

// BySession returns whose session a secret is, or ErrNoLogin. It counts as use of the session.
func (a *Accounts) BySession(ctx context.Context, secret string) (Identity, error) {
	who, used, err := a.session(ctx, secret)
	if err != nil {
		return Identity{}, err
	}
	a.noteUse(ctx, "sessions", secret, used)
	return who, nil
}

// CheckSession is BySession without counting as use, for a stream that stays open.
func (a *Accounts) CheckSession(ctx context.Context, secret string) (Identity, error) {
	who, _, err := a.session(ctx, secret)
	return who, err
}

func (a *Accounts) session(ctx context.Context, secret string) (who Identity, used time.Time, err error) {
	err = a.db.View(ctx, func(tx *database.Tx) error {
		return tx.QueryRow("SELECT id, name, role, used FROM sessions JOIN operators ON name = operator WHERE"+live+"AND hash = ?", a.liveSince(digest(secret))...).
			Scan(&who.Session, &who.Name, &who.Role, database.Time(&used))
	})
	if errors.Is(err, sql.ErrNoRows) {
		return Identity{}, used, ErrNoLogin
	}
	who.Via = database.Console
	return who, used, err
}

// noteUse ignores failure, so that neither a full disk nor an import keeps an operator from a lockdown.
func (a *Accounts) noteUse(ctx context.Context, table, secret string, last time.Time) {
	if a.now().Sub(last) >= useEvery && !a.db.Busy() {
		_ = a.db.Update(ctx, func(tx *database.Tx) error {
			return tx.Exec("UPDATE "+table+" SET used = ? WHERE hash = ?", a.now().UnixMicro(), digest(secret))
		})
	}
}

// Sessions lists the open sessions of an operator, or with "" of all, newest first.
func (a *Accounts) Sessions(ctx context.Context, operator string) ([]Session, error) {
	return database.Read(ctx, a.db, func(tx *database.Tx) ([]Session, error) {
		return database.All(tx, func(s *Session) []any {
			return []any{&s.ID, &s.Operator, &s.Address, database.Time(&s.Created), database.Time(&s.Used)}
		}, "SELECT id, name, address, sessions.created, used FROM sessions JOIN operators ON name = operator WHERE"+live+"AND ? IN (folded, '') ORDER BY id DESC",
			a.liveSince(folded(operator))...)
	})
}

// EndSession ends one session. If operator is not "", it must be theirs.
func (a *Accounts) EndSession(ctx context.Context, operator string, id int64) error {
	return a.db.Update(ctx, func(tx *database.Tx) error {
		var name, address string
		err := tx.QueryRow("DELETE FROM sessions WHERE id = ? AND ? IN (operator, '') RETURNING operator, address", id, operator).Scan(&name, &address)
		if errors.Is(err, sql.ErrNoRows) {
			return fmt.Errorf("session %d: %w", id, database.ErrNotFound)
		}
		return errors.Join(err, tx.Audit("session.end", name, addressValue{address}, nil))
	})
}

// EndSessions ends every session of an operator.
func (a *Accounts) EndSessions(ctx context.Context, operator string) error {
	return a.db.Update(ctx, func(tx *database.Tx) error {
		o, err := find(tx, operator)
		if err != nil {
			return err
		}
		return errors.Join(tx.Exec("DELETE FROM sessions WHERE operator = ?", o.Name), tx.Audit("session.end_all", o.Name, nil, nil))
	})
}

// ResetAll clears every password, unless keep agrees to the operators who have one.
func (a *Accounts) ResetAll(ctx context.Context, keep func([]Operator) bool) error {
	all, err := a.List(ctx)
	all = slices.DeleteFunc(all, func(o Operator) bool { return o.Invited })
	if err != nil || len(all) == 0 || keep(all) {
		return err
	}
	return a.db.Update(ctx, func(tx *database.Tx) (err error) {
		for _, o := range all {
			err = errors.Join(err, setPassword(tx, o.Name, ""), tx.Audit("operator.reset", o.Name, nil, nil))
		}
		return err
	})
}

// EndAll ends every session, link and token.
func EndAll(tx *database.Tx) error {
	return errors.Join(tx.Exec("DELETE FROM sessions"), tx.Exec("DELETE FROM links"), tx.Exec("DELETE FROM tokens"))
}
