package releases

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"slices"
	"time"

	"veind/internal/access"
	"veind/internal/fleet/database"
	"veind/internal/fleet/folder"
	"veind/internal/fleet/roster"
	"veind/internal/fleet/sheet"
	"veind/internal/protocol/release"
	"veind/internal/protocol/wire"
	"veind/model"
	"veind/vein"
)

// Draft is what is new in the next release. The people and rules are otherwise
// the database's, and the model that of the latest release.
type Draft struct {
	// ModelPath names a model file, Model is one that has no file, and From is an
	// earlier release whose model to use.
	ModelPath string
	Model     *model.Gallery
	From      uint64
	// Rules and Roster are imported with the release. The rules may list the people, unless there is a Roster.
	Rules  *access.Rules
	Roster []sheet.Row
	// Version is the next if it is 0.
	Version uint64
	// DryRun only says what would change.
	DryRun bool
	// Agreed goes on past a *roster.MassRemovalError and a *WideningError.
	Agreed bool

	Files Files

	// Automatic makes From's release again with today's people, where it would otherwise be a rollback.
	Automatic bool
	// Hold keeps the server from sending the release's changes for this long, while its maker pushes it.
	Hold time.Duration
	// Succeeds are releases that doors hold and this folder did not make, and
	// which this one is to replace. One without Rules could not be read.
	Succeeds []wire.Policy
}

// Files says which files a release gets. It has a change only where that costs less than a whole file.
type Files int

const (
	// BothFiles are a change, and the whole file that a USB stick needs.
	BothFiles Files = iota
	// ChangeOnly leaves out the whole file, until the changes since the last outweigh one.
	ChangeOnly
	// WholeOnly has every door download the whole file.
	WholeOnly
)

func (d Draft) bringsModel() bool { return d.ModelPath != "" || d.Model != nil || d.From != 0 }

// build is one release on its way.
type build struct {
	merger
	Draft
	entry Entry
	// before is the latest release, and base the one that the change leads from.
	before, base release.Contents
	baseEntry    Entry
	// oldHands and newHands are those of before and next.
	oldHands, newHands map[string][]wire.HandRef
	// part holds the people of a partial build, and is nil in a full one.
	part map[string]bool
	plan *roster.Plan
	// accessRevision is the database's AccessRevision when the plan was made.
	accessRevision int64
	// firstSeen are a model's hands that no model has had before, with the
	// version of the list at which they count as made.
	firstSeen map[wire.HandRef]uint64
	leftOut   []string
}

// Release makes the next release, with every collected hand that can go in. The
// import and the release are recorded together or not at all.
func (c *Catalog) Release(ctx context.Context, d Draft) (summary Summary, err error) {
	const tries = 5 // an operator may change someone while the file is packed
	for range tries {
		if err = errNeedsAll; c.mayBePartial(d) {
			summary, err = c.release(ctx, d, (*build).assemblePart)
		}
		if errors.Is(err, errNeedsAll) {
			summary, err = c.release(ctx, d, (*build).assembleAll)
		}
		if !errors.Is(err, database.ErrStale) {
			break
		}
	}
	return summary, err
}

func (c *Catalog) release(ctx context.Context, d Draft, assemble func(*build, *database.Tx) error) (Summary, error) {
	b := &build{merger: merger{Catalog: c, next: new(release.Contents), narrowed: map[string]bool{}}, Draft: d}
	if err := c.folder.DB.View(ctx, func(tx *database.Tx) error { return assemble(b, tx) }); err != nil {
		return Summary{}, err
	}
	if err := b.next.SelfTest(); err != nil {
		return Summary{}, err
	}
	summary := b.summarise()
	if d.DryRun {
		return summary, nil
	}
	if !d.Agreed {
		if err := errors.Join(b.plan.MassRemoval(), b.widening()); err != nil {
			return Summary{}, err
		}
	}
	if err := b.write(ctx, summary); err != nil {
		return Summary{}, err
	}
	summary.File = c.Path(b.entry.Version)
	return summary, c.prune(ctx)
}

// chooseModel opens the latest release, and the model that the next starts from.
func (b *build) chooseModel(tx *database.Tx) (err error) {
	latest := b.Latest()
	b.entry.Model = latest.Model
	b.before = release.Contents{Gallery: model.NewGallery(vein.DefaultSettings()), Rules: new(access.Rules)}
	if latest.Version > 0 {
		// Without an outline, the latest release was lost before its people moved into the database.
		if contents, err := b.loadModel(tx, latest); err == nil {
			b.before = contents
		} else if !b.bringsModel() || latest.Rules == "" && latest.Revision == 0 && b.Rules == nil {
			return fmt.Errorf("%w: %w", ErrLatestLost, err)
		}
	}
	b.base, b.baseEntry = b.before, latest
	switch {
	case b.ModelPath != "":
		b.next.Gallery, err = model.Load(b.ModelPath)
		return err
	case b.Model != nil:
		b.next.Gallery = b.Model.Clone()
		return nil
	case b.From == 0 || b.From == latest.Version && b.before.Gallery.Len() > 0:
		b.next.Gallery = b.before.Gallery.Clone()
		return nil
	}
	from, err := b.Find(b.From)
	if err != nil {
		return err
	}
	contents, err := b.loadModel(tx, from)
	if err != nil {
		return err
	}
	b.next.Gallery, b.entry.Model = contents.Gallery.Clone(), from.Model
	if b.Automatic { // it is for the doors that have this model
		b.base, b.baseEntry = contents, from
	}
	return nil
}

// loadModel opens a release or, if it is damaged, the one before it with the same model.
func (c *Catalog) loadModel(tx *database.Tx, entry Entry) (contents release.Contents, err error) {
	for _, other := range slices.Backward(c.WithModel(entry.Model)) {
		if other.Version > entry.Version {
			continue
		}
		contents, otherErr := c.load(tx, other)
		if otherErr == nil {
			return contents, nil
		}
		err = cmp.Or(err, otherErr)
	}
	return contents, err
}

// assembleAll works out the release from one snapshot of the database.
func (b *build) assembleAll(tx *database.Tx) (err error) {
	if err := b.chooseModel(tx); err != nil {
		return err
	}
	if b.plan, err = roster.Compare(tx, roster.Import{Rules: b.Rules, Rows: b.Roster}); err != nil {
		return err
	}
	if len(b.plan.Next.People) == 0 && (len(b.Index) == 0 || b.Roster != nil) {
		return ErrNoPeople
	}
	rules := *b.plan.Next
	rules.People = maps.Clone(rules.People)
	b.next.Rules = &rules
	var followsErr error
	b.next.Follows, followsErr = readColumn[string](tx, "SELECT id FROM release_ids")
	collected, collectedErr := readEnrolments(tx)
	if err := errors.Join(followsErr, collectedErr, b.number(tx), b.screenModel(tx)); err != nil {
		return err
	}
	err = b.merge(tx, collected)
	b.entry.Enrolments, b.entry.People, b.entry.Hands = b.revision, len(rules.People), b.next.Gallery.Len()
	b.oldHands, b.newHands = b.handsByPerson(b.before.Gallery), b.handsByPerson(b.next.Gallery)
	return err
}

// number gives the release its version and its place in the site's history.
func (b *build) number(tx *database.Tx) (err error) {
	var highest uint64
	if err := tx.QueryRow("SELECT coalesce(max(version), 0) FROM releases").Scan(&highest); err != nil {
		return err
	}
	if b.accessRevision, err = tx.AccessRevision(); err != nil {
		return err
	}
	for _, other := range b.Succeeds {
		highest = max(highest, other.Version)
		b.next.Follows = append(b.next.Follows, Name(other.Version, other.ReleaseID))
	}
	if b.Version > folder.MaxNumber || b.Version != 0 && b.Version <= highest {
		return fmt.Errorf("the version must be above %d, the latest, and at most %d", highest, uint64(folder.MaxNumber))
	}
	const idLength = 13 // of base 32: 65 random bits
	now := b.folder.Now().UTC()
	b.next.ID, b.entry.ListVersion = rand.Text()[:idLength], b.state.Revocations.Version
	b.entry.Version, b.entry.ID, b.entry.Made, b.entry.Automatic = cmp.Or(b.Version, highest+1), b.next.ID, now.Truncate(time.Second), b.Automatic
	if b.bringsModel() && !b.Automatic {
		const modelHold = 10 * time.Minute // for the operator to choose canaries
		b.entry.Model, b.Hold = b.entry.Version, max(b.Hold, modelHold)
	}
	if b.Hold > 0 {
		b.entry.HoldUntil = now.Add(b.Hold)
	}
	return nil
}

// screenModel takes out of a new model the hands that were erased or removed
// after the fleet first saw them, so that an old file brings nobody back.
func (b *build) screenModel(tx *database.Tx) error {
	if b.ModelPath == "" && b.Model == nil {
		return nil
	}
	b.firstSeen = map[wire.HandRef]uint64{}
	erasures := b.state.Revocations.Erasures()
	for _, hand := range b.next.Gallery.Hands() {
		ref, madeAt := release.Ref(hand), b.state.Revocations.Version
		err := tx.QueryRow("SELECT list_version FROM model_hands WHERE person = ? AND fingerprint = ?", ref.Person, ref.Fingerprint).Scan(&madeAt)
		if errors.Is(err, sql.ErrNoRows) {
			if b.state.Erased(ref.Person) {
				madeAt = 0
			}
			b.firstSeen[ref] = madeAt
		} else if err != nil {
			return err
		}
		if erasures.Covers(ref.Person, ref.Hand, madeAt) {
			b.next.Gallery.RemoveHand(ref.Person, ref.Hand)
			b.leftOut = append(b.leftOut, ref.Person)
		}
	}
	return nil
}

func rememberModelHand(tx *database.Tx, ref wire.HandRef, listVersion uint64) error {
	return tx.Exec("INSERT OR IGNORE INTO model_hands VALUES (?, ?, ?)", ref.Person, ref.Fingerprint, listVersion)
}

// SourcesHolding returns the model files that releases were made from and that
// still hold one of these people, or cannot be read.
func (c *Catalog) SourcesHolding(ctx context.Context, people []string) ([]string, error) {
	paths, err := database.Read(ctx, c.folder.DB, func(tx *database.Tx) ([]string, error) { return readColumn[string](tx, "SELECT path FROM model_files") })
	return slices.DeleteFunc(paths, func(path string) bool {
		gallery, err := model.Load(path)
		if err != nil {
			return errors.Is(err, fs.ErrNotExist)
		}
		return !slices.ContainsFunc(people, func(person string) bool { return gallery.Remove(person) > 0 })
	}), err
}
