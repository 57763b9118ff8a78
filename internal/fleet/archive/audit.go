package archive

import (
	"cmp"

	"veind/internal/fleet/database"
	"veind/internal/protocol/wire"
)

// isChange reports whether someone changed something at the door. Any event
// that names who caused it counts, unless its type changes nothing that lasts.
func isChange(e wire.Event) bool {
	switch e.Type {
	case wire.EventIdentify, wire.EventTested, wire.EventPreview, wire.EventCollected, wire.EventCommandRefused:
		return false
	case wire.EventEnrolled, wire.EventPersonChanged, wire.EventRemoved, wire.EventReinstated, wire.EventRulesChanged, wire.EventRestored:
		return true
	default:
		return e.By != ""
	}
}

// doorValue is what an event says of the value that it changed.
type doorValue struct {
	Result string `json:"result,omitempty"`
	Name   string `json:"name,omitempty"`
	Hand   string `json:"hand,omitempty"`
	Detail string `json:"detail,omitempty"`
	Count  uint64 `json:"count,omitempty"`
}

// audit enters a signed event in the audit trail, if it is a change.
func audit(tx *database.Tx, e entry) error {
	if !isChange(e.Event) {
		return nil
	}
	after := doorValue{e.Result, e.Name, e.Hand, e.Detail, e.Count}
	var before *doorValue
	switch {
	case e.Before != "" || e.OldName != "":
		before = &doorValue{Name: cmp.Or(e.OldName, e.Name), Detail: e.Before}
	case e.Result == wire.Raised:
		before = &doorValue{Result: wire.Cleared}
	case e.Result == wire.Cleared:
		before = &doorValue{Result: wire.Raised}
	}
	return tx.AuditAs(database.AuditEntry{
		Time: e.Time, Actor: database.Actor{Name: cmp.Or(e.By, "unknown"), Via: database.AtDoor},
		Door: e.Door, Action: "at_door." + string(e.Type), Subject: cmp.Or(e.Person, e.Door),
	}, before, after)
}
