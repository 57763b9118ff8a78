package folder

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"aead.dev/minisign"

	"veind/internal/access"
	"veind/internal/protocol/bundle"
	"veind/internal/protocol/wire"
)

// Why doors cannot be found.
var (
	ErrUnknownDoor  = errors.New("the fleet has no door")
	ErrUnknownGroup = errors.New("no door is in the group")
	ErrNotRemoved   = errors.New("the fleet has not removed a door")
)

// Registration is what the manager keeps of a door. None of it is secret.
type Registration struct {
	Groups []string `json:"groups,omitempty"`
	// Key checks the door's reports and replies.
	Key minisign.PublicKey `json:"key"`
	// Recipient is the door's age recipient.
	Recipient  string `json:"recipient"`
	BrokerHash string `json:"broker_hash"`
}

func (r Registration) keyName() string { return wire.KeyName(r.Key.ID()) }

// AddDoor gives a door new keys and a new password, in place of any that it
// had, and returns them. The manager keeps no copy.
func (f *Folder) AddDoor(s *State, name string, groups []string) (bundle.Membership, error) {
	if err := access.CheckName(name); err != nil {
		return bundle.Membership{}, fmt.Errorf("door: %w", err)
	}
	for other := range s.Doors {
		if other != name && strings.EqualFold(other, name) {
			return bundle.Membership{}, fmt.Errorf("access rules could not tell door %q from %q: choose another name", name, other)
		}
	}
	var authority []byte
	var authorityErr error
	if f.RunBroker {
		authority = []byte(s.Keys.Authority.Cert)
	} else if f.CAFile != "" {
		authority, authorityErr = os.ReadFile(f.Resolve(f.CAFile))
	}
	public, signing, signingErr := minisign.GenerateKey(nil)
	identity, identityErr := bundle.NewIdentity()
	password, hash, hashErr := newPassword()
	if err := errors.Join(authorityErr, signingErr, identityErr, hashErr); err != nil {
		return bundle.Membership{}, err
	}
	if _, exists := s.Doors[name]; exists {
		if err := s.Retire(name); err != nil {
			return bundle.Membership{}, err
		}
	}

	s.Doors[name] = Registration{Groups: groups, Key: public, Recipient: identity.Recipient().String(), BrokerHash: hash}
	return bundle.Membership{
		Format: bundle.Format, Site: f.Site, Door: name, Server: f.URL,
		Trusted: s.Keys.Public(), Signing: signing, Identity: identity, Notices: s.Keys.Notices,
		Broker: bundle.Broker{
			URLs: f.Brokers, Username: doorLogin(wire.Address{Site: f.Site, Door: name}), Password: password,
			CA: string(authority), AllowPlaintext: f.AllowPlaintext,
		},
	}, nil
}

// SetGroups replaces the groups of some doors.
func (s *State) SetGroups(doors, groups []string) error {
	names, err := s.Select(doors, nil)
	for _, name := range names {
		door := s.Doors[name]
		door.Groups = groups
		s.Doors[name] = door
	}
	return err
}

// RemoveDoor retires a door and takes it out, so that nothing more is packed for it or taken from it.
func (s *State) RemoveDoor(name string) error {
	if err := s.Retire(name); err != nil {
		return err
	}
	s.dropDoor(name)
	return nil
}

func (s *State) dropDoor(name string) {
	delete(s.Doors, name)
	s.Removed = slices.Compact(slices.Sorted(slices.Values(append(s.Removed, name))))
	s.Forgotten = slices.DeleteFunc(s.Forgotten, func(door string) bool { return door == name })
	s.Withdraw(0, []string{name})
	s.EndHold([]string{name})
}

// Unwiped returns the removed doors that may still hold templates.
func (s *State) Unwiped() []string {
	return slices.DeleteFunc(slices.Clone(s.Removed), func(door string) bool { return slices.Contains(s.Forgotten, door) })
}

// ForgetDoor takes a removed door out of Unwiped.
func (s *State) ForgetDoor(name string) error {
	if !slices.Contains(s.Removed, name) {
		return fmt.Errorf("%w %q", ErrNotRemoved, name)
	}
	s.Forgotten = append(s.Forgotten, name)
	return nil
}

// DoorNames returns the names of all doors, in order.
func (s *State) DoorNames() []string { return slices.Sorted(maps.Keys(s.Doors)) }

// Select returns, in order, the named doors and those in the named groups.
func (s *State) Select(doors, groups []string) ([]string, error) {
	selected := slices.Clone(doors)
	for _, name := range doors {
		if _, ok := s.Doors[name]; !ok {
			return nil, fmt.Errorf("%w %q", ErrUnknownDoor, name)
		}
	}
	for _, group := range groups {
		before := len(selected)
		for name, door := range s.Doors {
			if slices.ContainsFunc(door.Groups, func(g string) bool { return strings.EqualFold(g, group) }) {
				selected = append(selected, name)
			}
		}
		if len(selected) == before {
			return nil, fmt.Errorf("%w %q", ErrUnknownGroup, group)
		}
	}
	slices.Sort(selected)
	return slices.Compact(selected), nil
}

// Recipients returns those for whom releases are packed: the manager and every
// door, but for one that is retired and has yet to be removed.
func (s *State) Recipients() []string {
	recipients := []string{s.Keys.Identity().Recipient().String()}
	for _, door := range s.Doors {
		if !slices.Contains(s.Revocations.Retired, door.keyName()) {
			recipients = append(recipients, door.Recipient)
		}
	}
	slices.Sort(recipients)
	return recipients
}

// Open checks that a message is from the door, and decodes it into content.
func (s *State) Open(message []byte, door string, content wire.Content) error {
	known, ok := s.Doors[door]
	if !ok {
		return fmt.Errorf("%w %q", ErrUnknownDoor, door)
	}
	_, err := wire.Verifier{Site: s.Keys.Site, Key: known.Key}.Open(message, door, content)
	return err
}
