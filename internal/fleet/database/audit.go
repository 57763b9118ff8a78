package database

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"os/user"
	"strings"
	"time"
)

// Via is the way by which a change was made.
type Via string

// The ways.
const (
	Command Via = "command"
	Console Via = "console"
	API     Via = "api"
	Server  Via = "server"
	AtDoor  Via = "door"
)

// Actor is who makes a change.
type Actor struct {
	Name string `json:"actor"`
	Via  Via    `json:"via"`
}

type actorKey struct{}

// WithActor returns a context whose changes are audited as the actor's.
func WithActor(ctx context.Context, actor Actor) context.Context {
	return context.WithValue(ctx, actorKey{}, actor)
}

// ActorOf returns the context's actor, or else this program's user.
func ActorOf(ctx context.Context) Actor {
	if actor, ok := ctx.Value(actorKey{}).(Actor); ok {
		return actor
	}
	if current, err := user.Current(); err == nil {
		return Actor{current.Username, Command}
	}
	return Actor{"unknown", Command}
}

// Actor returns who makes this transaction's changes.
func (tx *Tx) Actor() Actor { return ActorOf(tx.ctx) }

// AuditEntry is one change.
type AuditEntry struct {
	ID   int64     `json:"id"`
	Time time.Time `json:"time"`
	Actor
	// Door is where the change was made, if Via is AtDoor.
	Door string `json:"door,omitempty"`
	// Action is a kind and a verb, as in "person.add".
	Action  string `json:"action"`
	Subject string `json:"subject"`
	// Before and After are null where there was, or is, nothing.
	Before json.RawMessage `json:"before"`
	After  json.RawMessage `json:"after"`
}

// Audit records a change of this transaction. The values are stored as JSON,
// and must hold no secret.
func (tx *Tx) Audit(action, subject string, before, after any) error {
	return tx.AuditAs(AuditEntry{Time: time.Now(), Actor: tx.Actor(), Action: action, Subject: subject}, before, after)
}

// AuditAs is Audit for a change that was made at another time or place.
func (tx *Tx) AuditAs(e AuditEntry, before, after any) error {
	kind, _, _ := strings.Cut(e.Action, ".")
	return tx.Exec("INSERT INTO audit (time, stored, actor, via, door, kind, action, subject, before, after) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
		e.Time.UnixMicro(), time.Now().UnixMicro(), e.Name, e.Via, e.Door, kind, e.Action, e.Subject, JSON(before), JSON(after))
}

// AuditFilter selects changes. The zero AuditFilter selects all.
type AuditFilter struct {
	Actor, Subject, Door string
	// Action is an action, or a kind such as "person".
	Action string
	// Since is the first moment, and Until the first after the last.
	Since, Until time.Time
}

// List returns one page of the selected changes, and the After of the next.
func (f AuditFilter) List(tx *Tx, page Page) ([]AuditEntry, string, error) {
	var where Where
	where.Between(f.Since, f.Until)
	index := "time"
	actionColumn := "kind"
	if strings.Contains(f.Action, ".") {
		actionColumn = "action"
	}
	// The later a column stands here, the fewer rows share a value of it.
	for _, column := range [][2]string{{actionColumn, f.Action}, {"actor", f.Actor}, {"door", f.Door}, {"subject", f.Subject}} {
		where.Equal(column[0], column[1])
		if column[1] != "" {
			index = column[0]
		}
	}
	return Paged(tx,
		func(e *AuditEntry) []any {
			return []any{&e.ID, Time(&e.Time), &e.Name, &e.Via, &e.Door, &e.Action, &e.Subject, (*[]byte)(&e.Before), (*[]byte)(&e.After)}
		},
		func(e AuditEntry) (micros, id int64) { return e.Time.UnixMicro(), e.ID },
		"SELECT id, time, actor, via, door, action, subject, before, after FROM audit INDEXED BY audit_by_"+index, where, page)
}

// FieldChange is one field of an AuditEntry, in words.
type FieldChange struct {
	// Field is empty if the values have no fields.
	Field  string `json:"field"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Changes lists the fields in which Before and After differ.
func (e AuditEntry) Changes() []FieldChange {
	var before, after map[string]json.RawMessage
	if errors.Join(json.Unmarshal(e.Before, &before), json.Unmarshal(e.After, &after)) != nil {
		return []FieldChange{{"", inWords(e.Before), inWords(e.After)}}
	}
	var changes []FieldChange
	for _, field := range keysOfBoth(before, after) {
		if bytes.Equal(before[field], after[field]) {
			continue
		}
		if old, next := inWords(before[field]), inWords(after[field]); old != next {
			changes = append(changes, FieldChange{field, old, next})
		}
	}
	return changes
}

// Summary is Changes on one line.
func (e AuditEntry) Summary() string {
	var parts []string
	for _, c := range e.Changes() {
		text := c.After
		switch {
		case c.After == "":
			text = "was " + c.Before
		case c.Before != "":
			text = c.Before + " -> " + c.After
		}
		parts = append(parts, strings.TrimPrefix(c.Field+": "+text, ": "))
	}
	return strings.Join(parts, "; ")
}

func inWords(value json.RawMessage) string {
	var text string
	var list []string
	switch {
	case len(value) == 0 || string(value) == "null":
		return ""
	case value[0] == '"' && json.Unmarshal(value, &text) == nil:
		return text
	case value[0] == '[' && json.Unmarshal(value, &list) == nil && len(list) > 0:
		return strings.Join(list, ", ")
	}
	return string(value)
}

// PruneAudit deletes up to limit changes that were made, and stored, before a time.
func (tx *Tx) PruneAudit(before time.Time, limit int) (int64, error) {
	return tx.Changes("DELETE FROM audit WHERE id IN (SELECT id FROM audit WHERE time < ?1 AND stored < ?1 LIMIT ?2)", before.UnixMicro(), limit)
}
