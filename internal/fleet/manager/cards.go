package manager

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"veind/internal/access"
	"veind/internal/fleet/archive"
	"veind/internal/fleet/database"
	"veind/internal/fleet/folder"
	"veind/internal/fleet/rollout"
	"veind/internal/protocol/wire"
)

// CredentialChange is a change to a person's cards and PINs, as an operator
// types it. The zero CredentialChange changes nothing.
type CredentialChange struct {
	// AddCards and RemoveCards are read by access.ParseCard.
	AddCards, RemoveCards []string
	// PIN and DuressPIN are nil to keep one, and empty to clear it.
	PIN, DuressPIN *string
}

func parseCards(typed []string) (cards []access.Card, err error) {
	for _, text := range typed {
		card, err := access.ParseCard(strings.TrimSpace(text))
		if err != nil {
			return nil, access.InField("card", err)
		}
		cards = append(cards, card)
	}
	return cards, nil
}

// applyCredentials returns a person's details with a change, or an *access.FieldError.
func (s site) applyCredentials(p access.Person, change CredentialChange) (access.Person, error) {
	add, addErr := parseCards(change.AddCards)
	remove, removeErr := parseCards(change.RemoveCards)
	if err := cmp.Or(addErr, removeErr); err != nil {
		return p, err
	}
	for _, card := range remove {
		if !slices.Contains(p.Cards, card) {
			return p, access.Invalid("card", "they do not hold card %d", card)
		}
	}
	p = p.Without(func(c access.Credential) bool { return slices.Contains(remove, c.Card) })
	for _, card := range add {
		if s.state.Revocations.CardRevoked(card) {
			return p, access.Invalid("card", "card %d was revoked as lost: reinstate it first, if it was found", card)
		}
		if !slices.Contains(p.Cards, card) {
			p.Cards = append(p.Cards, card)
		}
	}
	return applyPINs(p, change.PIN, change.DuressPIN)
}

func applyPINs(p access.Person, pin, duress *string) (access.Person, error) {
	if duress != nil {
		p.DuressPIN = "" // first, so that the two can be swapped
	}
	if pin != nil {
		p.PIN = ""
	}
	var pinErr, duressErr error
	if pin != nil && *pin != "" {
		pinErr = p.SetPIN(*pin)
	}
	if duress != nil && *duress != "" {
		duressErr = p.SetDuressPIN(*duress)
	}
	return p, cmp.Or(pinErr, duressErr)
}

// ChangeCredentials changes a person's cards and PINs, which travel in the next
// release. A card that is lost calls for RevokeCards.
func (m *Manager) ChangeCredentials(ctx context.Context, id string, change CredentialChange) (Person, error) {
	return m.changePerson(ctx, id, func(s site, p *database.Person) (err error) {
		// First, or the answer would tell whether a guess is their other PIN.
		if (change.PIN != nil || change.DuressPIN != nil) && p.PIN+p.DuressPIN != "" {
			if err := checkReplace(ctx, *p, "change their PINs"); err != nil {
				return err
			}
		}
		if p.Person, err = s.applyCredentials(p.Person, change); err != nil {
			return err
		}
		if len(change.RemoveCards) > 0 {
			if err := checkReplace(ctx, *p, "take back their card"); err != nil {
				return err
			}
		}
		return access.InField("card", new(access.Rules).CheckPerson(access.Person{Cards: p.Cards}))
	})
}

// CardHolder returns the ID of whoever holds a card, or an error that wraps database.ErrNotFound.
func (m *Manager) CardHolder(ctx context.Context, number string) (string, error) {
	cards, err := parseCards([]string{number})
	if err != nil {
		return "", err
	}
	p, err := database.Read(ctx, m.db, func(tx *database.Tx) (database.Person, error) { return tx.CardHolder(cards[0]) })
	return p.ID, err
}

// RevokeCards is Revoke for cards, whoever holds them now or later.
func (m *Manager) RevokeCards(ctx context.Context, numbers ...string) (rollout.Goal, error) {
	return m.setCardsRevoked(ctx, numbers, true)
}

// ReinstateCards undoes RevokeCards.
func (m *Manager) ReinstateCards(ctx context.Context, numbers ...string) (rollout.Goal, error) {
	return m.setCardsRevoked(ctx, numbers, false)
}

func (m *Manager) setCardsRevoked(ctx context.Context, numbers []string, revoked bool) (rollout.Goal, error) {
	cards, err := parseCards(numbers)
	if err != nil {
		return nil, err
	}
	holds := func(s *folder.State) bool {
		return !slices.ContainsFunc(cards, func(card access.Card) bool { return s.Revocations.CardRevoked(card) != revoked })
	}
	version, err := m.changeList(ctx, holds, func(s *folder.State) error { return s.SetCardsRevoked(cards, revoked) })
	if !revoked {
		return rollout.HasOpened(version), err
	}
	return rollout.HasRevocations(version), err
}

// ShownCard is a card that a door did not know.
type ShownCard struct {
	Card access.Card `json:"card"`
	Time time.Time   `json:"time"`
}

// ShownCards returns the cards that were last shown at a door and that nobody
// who is listed holds, newest first. They come from its signed events of the past minutes.
func (m *Manager) ShownCards(ctx context.Context, door string) (shown []ShownCard, err error) {
	const recent, most = 5 * time.Minute, 5
	err = m.viewSite(ctx, func(tx *database.Tx, s site) error {
		if _, err := s.state.Select([]string{door}, nil); err != nil {
			return access.InField("door", err)
		}
		filter := archive.Filter{Doors: []string{door}, Type: wire.EventIdentify, Result: wire.Denied, Since: s.now.Add(-recent)}
		records, _, err := filter.List(tx, database.Page{})
		for _, r := range records {
			if !r.Signed || r.Card == 0 || slices.ContainsFunc(shown, func(c ShownCard) bool { return c.Card == r.Card }) {
				continue
			}
			holder, holderErr := tx.CardHolder(r.Card)
			err = cmp.Or(err, ignore(holderErr, database.ErrNotFound))
			if !holder.Listed && len(shown) < most {
				shown = append(shown, ShownCard{r.Card, r.Time.In(s.now.Location())})
			}
		}
		return err
	})
	return shown, err
}
