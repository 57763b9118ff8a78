package releases

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"veind/internal/access"
	"veind/internal/fleet/roster"
	"veind/internal/protocol/wire"
)

// WideningError asks for agreement to a release that may let in people whom the
// doors keep out, as when the folder was restored from a backup. Its text is the warning to show.
type WideningError struct {
	People []roster.Change `json:"people"`
}

func (e *WideningError) Error() string {
	var text strings.Builder
	text.WriteString("This folder seems to have been restored, and its release may let in more than the doors do:\n")
	for _, change := range e.People {
		fmt.Fprintf(&text, "%s: %s\n", change.Person, strings.Join(change.What, "; "))
	}
	text.WriteString("Anyone who should stay out must first be removed or revoked.")
	return text.String()
}

// widening returns a *WideningError if the release may admit more than one that it succeeds.
func (b *build) widening() error {
	reasons := map[string][]string{}
	for _, theirs := range b.Succeeds {
		held := map[wire.HandRef]bool{}
		for _, ref := range theirs.Hands {
			held[ref] = true
		}
		sameDefinitions := theirs.Rules != nil && sameBesidesPeople(*theirs.Rules, *b.next.Rules)
		if !sameDefinitions && len(b.next.Rules.HoldOpen) > 0 {
			reasons["anyone"] = append(reasons["anyone"], "the times at which doors stand open may differ")
		}
		opened := opens(theirs.Revocations, b.state.Revocations)
		for id, person := range b.next.Rules.People {
			if !b.state.Standing(id).Revoked {
				reasons[id] = slices.Concat(reasons[id], widens(theirs.Rules, sameDefinitions, id, person, b.newHands[id], held), opened(id, person))
			}
		}
		merged := theirs.Revocations.Merge(b.state.Revocations)
		if slices.ContainsFunc(b.state.DoorNames(), func(door string) bool { return theirs.Revocations.LockdownAt(door).On && !merged.LockdownAt(door).On }) {
			reasons["anyone"] = append(reasons["anyone"], "a lockdown ends")
		}
	}
	var widened []roster.Change
	for _, id := range slices.Sorted(maps.Keys(reasons)) {
		if what := slices.Compact(slices.Sorted(slices.Values(reasons[id]))); len(what) > 0 {
			widened = append(widened, roster.Change{Person: id, What: what})
		}
	}
	if len(widened) == 0 {
		return nil
	}
	return &WideningError{widened}
}

// opens returns a function that says what our list reinstates of a person that theirs revokes.
func opens(theirs, ours wire.Revocations) func(id string, person access.Person) []string {
	_, openings := theirs.Narrow(ours, "")
	people := openings.Erasures()
	return func(id string, person access.Person) (what []string) {
		if people.Of(id).Person != "" {
			what = append(what, "the doors have them revoked")
		}
		for _, entry := range openings.Cards {
			if slices.Contains(person.Cards, entry.Card) {
				what = append(what, "the doors have their card "+entry.Card.Masked()+" revoked")
			}
		}
		return what
	}
}

// widens says how a person may have more access than another release gives them.
func widens(theirs *access.Rules, sameDefinitions bool, id string, person access.Person, hands []wire.HandRef, held map[wire.HandRef]bool) []string {
	if theirs == nil {
		return []string{"no door could be asked about them"}
	}
	before, listed := theirs.People[id]
	if !listed {
		return []string{"the doors do not list them"}
	}
	before.Name = person.Name
	what := before.Differences(person)
	if !sameDefinitions {
		what = append(what, "the groups, schedules or holidays differ")
	}
	for _, hand := range hands {
		if !held[hand] {
			what = append(what, fmt.Sprintf("the doors do not have this hand %q", hand.Hand))
		}
	}
	return what
}
