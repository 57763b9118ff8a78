// Package release turns a model, its access rules and the revocation list into
// one file that only a site's doors can read and only its manager can have
// made, and turns that file back.
//
// The file is a signed Manifest, an empty line, and the body that the manifest
// describes. A reader so learns whether it wants a release before fetching
// the bulk of it, and decrypts nothing that it has not verified.
//
// A Change, in a file of its own, leads to a release from an earlier one.
package release

import (
	"fmt"

	"veind/internal/access"
	"veind/internal/protocol/wire"
	"veind/model"
	"veind/vein"
)

// format is the version of the body that this build writes, and the newest that it reads.
const format = 2

// DefaultLimit is the most that a release may take, packed or unpacked, in
// bytes. It is more than twice what 10,000 hands need.
const DefaultLimit = 256 << 20

// maxPolicy is the most that rules and revocations may take as JSON, in bytes:
// some 600 for each of 100,000 people.
const maxPolicy = 64 << 20

// Manifest is the signed head of a release.
type Manifest struct {
	Format  int    `json:"format"`
	Version uint64 `json:"version"`
	// Settings are those of the pipeline that the model's hands went through.
	Settings vein.Settings `json:"settings"`
	// Size and SHA256 are the body's, in bytes and in hexadecimal.
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
	// Unpacked is the size of the payload once decrypted and unzipped, in bytes.
	Unpacked int64 `json:"unpacked"`
}

// Purpose implements wire.Content.
func (Manifest) Purpose() string { return "release" }

// Contents is what a release delivers.
type Contents struct {
	Gallery     *model.Gallery   `json:"-"`
	Rules       *access.Rules    `json:"rules"`
	Revocations wire.Revocations `json:"revocations"`
	// ID is random, and stays when the release is packed again. Follows holds
	// the IDs of the earlier releases that its maker knew. A door refuses a
	// release that does not follow its own, as after the manager was restored.
	ID      string   `json:"id,omitempty"`
	Follows []string `json:"follows,omitempty"`
	// Settled are the doors' enrolments that this release or an earlier one has dealt with.
	Settled []wire.SettledHand `json:"settled,omitempty"`
	// ChangeKey opens the site's changes, until a door is removed or the keys are rotated.
	ChangeKey []byte `json:"change_key,omitempty"`
}

const (
	fileName   = "release-%d.veind"
	changeName = "change-%d.veind"
)

// FileName returns the name of a whole release's file.
func FileName(version uint64) string { return fmt.Sprintf(fileName, version) }

// ChangeName returns the name of the file with the change that leads to a release.
func ChangeName(version uint64) string { return fmt.Sprintf(changeName, version) }

// VersionOf reverses FileName and ChangeName, and reports whether either gives this name.
func VersionOf(name string) (version uint64, ok bool) {
	for _, pattern := range []string{fileName, changeName} {
		if _, err := fmt.Sscanf(name, pattern, &version); err == nil && name == fmt.Sprintf(pattern, version) {
			return version, true
		}
	}
	return 0, false
}
