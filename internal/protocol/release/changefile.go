package release

import (
	"bufio"
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"golang.org/x/crypto/chacha20poly1305"

	"veind/internal/protocol/wire"
	"veind/internal/sys/codec"
	"veind/model"
)

const (
	// changeFormat is the version of a change that this build writes, and the newest that it reads.
	changeFormat = 1
	// MaxChange is the most that a change may take, packed or unpacked, in bytes.
	MaxChange = 16 << 20
	// maxHand is in bytes, and far above what a hand takes.
	maxHand = 1 << 20
	// ChangeKeySize is in bytes.
	ChangeKeySize = chacha20poly1305.KeySize
)

// changeManifest is the signed head of a change's file.
type changeManifest struct {
	Format  int    `json:"format"`
	Version uint64 `json:"version"`
	Base    uint64 `json:"base"`
	Size    int64  `json:"size"`
	SHA256  string `json:"sha256"`
}

// Purpose implements wire.Content.
func (changeManifest) Purpose() string { return "change" }

// IsChange reports whether a header, unchecked, claims to be that of a change.
func IsChange(header []byte) bool { return bytes.Contains(header, []byte(`"purpose":"change"`)) }

// Encode writes the change with its templates, not encrypted: its JSON, then each hand.
func (c Change) Encode(to io.Writer) error {
	text, err := json.Marshal(c)
	w := codec.Writer{W: to, Err: err}
	w.Section(text)
	for _, hand := range c.Hands {
		data, err := hand.MarshalBinary()
		w.Fail(err)
		w.Section(data)
	}
	if w.Written > MaxChange {
		w.Fail(wire.Refuse(wire.TooLarge, "the change takes %d bytes, and may take %d", w.Written, MaxChange))
	}
	return w.Err
}

// Decode reverses Encode, to the end of from.
func (c *Change) Decode(from io.Reader) error {
	r := codec.Reader{R: io.LimitReader(from, MaxChange+1), Damaged: errors.New("the change is damaged")}
	if text := r.Section(MaxChange); r.Err == nil {
		r.Fail(json.Unmarshal(text, c))
	}
	for i := 0; i < len(c.Put) && r.Err == nil; i++ {
		var hand model.Hand
		r.Fail(hand.UnmarshalBinary(r.Section(maxHand)))
		if Ref(hand) != c.Put[i] {
			r.Reject("it holds another hand than it names")
		}
		c.Hands = append(c.Hands, hand)
	}
	return r.End()
}

// PackChange returns a change's file: a signed head, an empty line, and a body
// that the key opens. One key for all doors keeps its size apart from their number.
func PackChange(signer wire.Signer, key []byte, c Change) ([]byte, error) {
	var zipped bytes.Buffer
	zip := gzip.NewWriter(&zipped)
	sealer, err := chacha20poly1305.NewX(key)
	if err := errors.Join(err, c.Encode(zip), zip.Close()); err != nil {
		return nil, err
	}
	nonce := make([]byte, sealer.NonceSize())
	_, _ = rand.Read(nonce) // it never fails
	body := sealer.Seal(nonce, nonce, zipped.Bytes(), nil)
	header, err := signer.Sign("", changeManifest{changeFormat, c.Version, c.Base, int64(len(body)), fmt.Sprintf("%x", sha256.Sum256(body))})
	return slices.Concat(header, []byte{'\n'}, body), err
}

// SealedChange is a change whose signature holds, and which is yet to be decrypted.
type SealedChange struct {
	Version, Base uint64
	Body          []byte
}

// ReadChange reads a change's file. It fetches the body only once verify has
// accepted the head. Errors of file and of verify are returned as they are.
func ReadChange(file io.Reader, verify func(message []byte, door string, content wire.Content) error) (SealedChange, error) {
	r := bufio.NewReader(file)
	header, err := ReadHeader(r)
	if err != nil {
		return SealedChange{}, err
	}
	var m changeManifest
	switch err := verify(header, "", &m); {
	case err != nil:
		return SealedChange{}, err
	case m.Format > changeFormat:
		return SealedChange{}, wire.Refuse(wire.NewerFormat, "the change has format %d and this version reads %d: upgrade it", m.Format, changeFormat)
	case m.Size > MaxChange:
		return SealedChange{}, wire.Refuse(wire.TooLarge, "the change takes %d bytes, and the limit is %d", m.Size, MaxChange)
	case m.Base >= m.Version:
		return SealedChange{}, wire.Refuse(wire.Malformed, "the change leads from release %d to %d", m.Base, m.Version)
	}
	body, err := io.ReadAll(io.LimitReader(r, m.Size+1))
	if err != nil {
		return SealedChange{}, err
	}
	return SealedChange{m.Version, m.Base, body}, Manifest{Size: m.Size, SHA256: m.SHA256}.verify(bytes.NewReader(body))
}

// Open decrypts the change.
func (s SealedChange) Open(key []byte) (c Change, err error) {
	sealer, err := chacha20poly1305.NewX(key)
	if err != nil || len(s.Body) < sealer.NonceSize() {
		return c, wire.Refuse(wire.Malformed, "the change to release %d, or its key, is too short", s.Version)
	}
	zipped, err := sealer.Open(nil, s.Body[:sealer.NonceSize()], s.Body[sealer.NonceSize():], nil)
	if err != nil {
		return c, wire.Refuse(wire.WrongDoor, "the change to release %d was packed with another key", s.Version)
	}
	unzipped, err := gzip.NewReader(bytes.NewReader(zipped))
	if err == nil {
		err = c.Decode(unzipped)
	}
	if err == nil && (c.Version != s.Version || c.Base != s.Base) {
		err = errors.New("it is not the one that its head names")
	}
	if err != nil {
		return c, wire.Refuse(wire.WillNotLoad, "the change to release %d: %v", s.Version, err)
	}
	return c, nil
}
