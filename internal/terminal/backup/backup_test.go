package backup

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"image/jpeg"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/age"

	"veind/internal/access"
	"veind/internal/demo/simdoor"
	"veind/internal/protocol/bundle"
	"veind/internal/protocol/control"
	"veind/internal/protocol/wire"
	"veind/internal/recognise"
	"veind/internal/sys/disk"
	"veind/internal/sys/imagefile"
	"veind/internal/terminal/store"
	"veind/internal/testkit/disktest"
	"veind/model"
	"veind/vein"
)

const passphrase = "lamp otter violin gravel"

var (
	addGolden = flag.String("add-golden", "", "write a backup in the present format to this new folder")
	pictured  = []string{"ada", "bea", "stranger"}
	made      = time.Date(2027, 1, 4, 12, 0, 0, 0, time.UTC)
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newDoor() Source {
	state := new(disktest.Dir)
	return Source{
		Site: "hq", Name: "front", Dir: state, Files: []string{bundle.File, "calibration"},
		Store: store.Open(store.Options{Dir: new(disktest.Dir), State: state, Door: "front"}),
	}
}

// writeGolden backs up a door that has one of everything. Beside the backup
// goes a later picture of each generated hand, and of a stranger's, so that
// the test does not rest on the generator staying as it is.
func writeGolden(t *testing.T, dir disk.Folder) {
	gallery, err := simdoor.Enrol(t.Context(), "ada", "bea")
	must(t, err)
	d := newDoor()
	must(t, d.Store.Enrol(gallery.Hands()[0], control.Change{Name: new("Ada Lovelace")}.Apply))
	gallery.Remove("ada")
	must(t, d.Store.Install(store.Release{Version: 3, Gallery: gallery}))
	must(t, d.Store.Remove("cy"))
	must(t, disk.Replace(d.Dir, bundle.File, disk.Bytes([]byte("keys"))))
	must(t, disk.Replace(dir, "front.backup", func(w io.Writer) error { return d.Write(w, passphrase, made) }))
	for n, person := range pictured {
		must(t, disk.Replace(dir, person+".jpg", func(w io.Writer) error {
			return jpeg.Encode(w, simdoor.Hand(n).Shot(simdoor.EnrolledShots).Image(), nil)
		}))
	}
}

func restore(t *testing.T, d Source, file []byte, passphrase string) (control.Restoration, error) {
	return d.Restore(t.Context(), bytes.NewReader(file), control.RestoreRequest{Passphrase: passphrase, Commit: true, Agreed: []string{"ada", "bea"}}, func(int, int) {})
}

// Every folder in testdata was written by some version, and must open in all later ones.
func TestFreshAndGoldenBackupsRestore(t *testing.T) {
	fresh := cmp.Or(*addGolden, t.TempDir())
	writeGolden(t, disk.Folder(fresh))
	golden, _ := filepath.Glob("testdata/format*")
	if len(golden) < format {
		t.Fatalf("format %d has no golden backup: add one with -add-golden", format)
	}
	for _, dir := range append(golden, fresh) {
		file, err := os.ReadFile(filepath.Join(dir, "front.backup"))
		must(t, err)
		d := newDoor()
		got, err := restore(t, d, file, passphrase)
		must(t, err)
		want := control.Restoration{
			Made: made, People: []string{"ada", "bea"}, Removed: []string{"cy"}, Version: 3,
			AwaitsFleet: true, Files: []string{bundle.File}, Committed: true,
		}
		if keys, _ := disk.ReadFile(d.Dir, bundle.File); !reflect.DeepEqual(got, want) || string(keys) != "keys" {
			t.Errorf("got %+v and the file %q, want %+v", got, keys, want)
		}
		if d.Store.Decide(access.Request{Person: "ada", Time: made, ClockTrusted: true}).Allowed {
			t.Error("a fleet's door served before it had the list of removals")
		}
		must(t, errors.Join(d.Store.ApplyRevocations(wire.Revocations{}, true), d.Store.Announce(wire.Announcement{Serial: 1, Offers: []wire.Offer{{Version: 3}}})))
		if decision := d.Store.Decide(access.Request{Person: "ada", Time: made, ClockTrusted: true}); !decision.Allowed || decision.Name != "Ada Lovelace" || d.Store.Gallery().Len() != 2 {
			t.Errorf("%+v, with %d hands", decision, d.Store.Gallery().Len())
		}
		expectRecognised(t, d.Store.Gallery(), dir)
	}
}

func expectRecognised(t *testing.T, gallery *model.Gallery, dir string) {
	recogniser, err := recognise.New(gallery.Settings())
	must(t, err)
	defer recogniser.Close()
	for _, person := range pictured {
		frame, err := imagefile.Read(filepath.Join(dir, person+".jpg"))
		must(t, err)
		result := recogniser.Identify(gallery, frame, model.DefaultFalseAccept)
		match := result.Match
		if result.Quality.Verdict != vein.Good || match.Accepted != (person != "stranger") || match.Accepted && match.Person != person {
			t.Errorf("%s: %s gives %+v", dir, person, result)
		}
	}
}

// seal encrypts as Write does, with so much work asked of whoever opens it.
func seal(t *testing.T, work int, write func(io.Writer) error) []byte {
	recipient, err := age.NewScryptRecipient(passphrase)
	must(t, err)
	recipient.SetWorkFactor(work)
	var file bytes.Buffer
	w, err := age.Encrypt(&file, recipient)
	must(t, err)
	must(t, errors.Join(write(w), w.Close()))
	return file.Bytes()
}

func sealManifest(t *testing.T, manifest string) []byte {
	return seal(t, 1, func(w io.Writer) error {
		_, err := io.WriteString(w, manifest+"\n")
		return errors.Join(err, newDoor().Store.Export(w))
	})
}

func TestRefusalsChangeNothing(t *testing.T) {
	good := sealManifest(t, `{"format":1,"site":"hq","door":"front","files":{"calibration":"eA=="}}`)
	changed := slices.Clone(good)
	changed[len(changed)-20] ^= 1
	for _, c := range []struct {
		file             []byte
		passphrase, want string
	}{
		{good, "another passphrase", "does not open"},
		{good[:len(good)-1], passphrase, "cannot be read"},
		{changed, passphrase, "cannot be read"},
		{nil, passphrase, "not a file from"},
		{bytes.Replace(good, []byte(" 1\n"), []byte(" 30\n"), 1), passphrase, "not a file from"}, // asks for a terabyte
		{seal(t, 1, disk.Bytes([]byte("a letter"))), passphrase, "cannot be read"},
		{sealManifest(t, `{"format":3,"files":[]}`), passphrase, "newer veind"},
		{sealManifest(t, `{"format":1,"site":"hq","door":"yard"}`), passphrase, `backup of door "yard"`},
	} {
		d := newDoor()
		_, err := restore(t, d, c.file, c.passphrase)
		if names, _ := d.Dir.Names(); err == nil || !strings.Contains(err.Error(), c.want) || slices.Contains(names, "calibration") {
			t.Errorf("got %v and files %v, want %q", err, names, c.want)
		}
	}
}

func TestOnlyTheDoorsOwnMissingFilesAreWritten(t *testing.T) {
	d := newDoor()
	must(t, disk.Replace(d.Dir, bundle.File, disk.Bytes([]byte("newer keys"))))
	_, err := restore(t, d, sealManifest(t, `{"format":1,"site":"hq","door":"front","files":{"../x":"eA==","fleet.json":"eA==","calibration":"eA=="}}`), passphrase)
	must(t, err)
	names, _ := d.Dir.Names()
	if keys, _ := disk.ReadFile(d.Dir, bundle.File); string(keys) != "newer keys" || !slices.Equal(names, []string{"calibration", store.OuterCopy, bundle.File}) {
		t.Errorf("files %v, keys %q", names, keys)
	}
}
