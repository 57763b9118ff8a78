package store

import (
	"fmt"
	"maps"
	"testing"

	"veind/internal/sys/disk"
	"veind/internal/testkit/disktest"
	"veind/vein"
)

// countingDir counts the bytes that are written to it.
type countingDir struct {
	disk.Dir
	written *int
}

type countingFile struct {
	disk.File
	written *int
}

func (d countingDir) Overwrite(name string) (disk.File, error) {
	file, err := d.Dir.Overwrite(name)
	return countingFile{file, d.written}, err
}

func (f countingFile) Write(data []byte) (int, error) {
	*f.written += len(data)
	return f.File.Write(data)
}

// enrolCrowd gives a store the files of so many people, and opens it again.
func enrolCrowd(t tester, dir disk.Dir, people int) *Store {
	must(t, open(dir).commit(func(b *batch) error {
		for n := range people {
			hand := handOf("crowd")
			hand.Person = fmt.Sprint("person ", n)
			must(t, b.saveRecord(record{Format: format, ID: hand.Person, Settings: vein.DefaultSettings(), Enrolments: []enrolment{{hand: hand}}}))
		}
		return nil
	}))
	return open(dir)
}

func TestAnEnrolmentWritesNoMoreAtALargeDoor(t *testing.T) {
	const most = 6000 // bytes: the person's file and two heads
	dir := countingDir{new(disktest.Dir), new(int)}
	r := enrolCrowd(t, dir, 3*mostHeadFiles)
	*dir.written = 0
	must(t, r.Enrol(handOf("ada"), nil))
	if *dir.written > most {
		t.Errorf("%d bytes were written", *dir.written)
	}
	must(t, r.Remove("person 7"))
	if again := open(dir); admitted(again) != admitted(r) || again.Status().Fault != nil || again.Gallery().Len() != 3*mostHeadFiles {
		t.Errorf("after a restart: %+v", again.Status())
	}
}

func filesNumbered(from, to int) *denylist {
	d := new(denylist).clone()
	for n := from; n < to; n++ {
		d.Files[fmt.Sprint("file ", n)] = fileEntry{uint64(n), fmt.Sprint(n)}
	}
	return d
}

func TestACopyHoldsItsLastWriteWhateverCameBefore(t *testing.T) {
	const large = 2 * mostHeadFiles
	for name, trouble := range map[string]func(*disktest.Dir){
		"nothing":   func(*disktest.Dir) {},
		"full disk": func(dir *disktest.Dir) { dir.SetFull(true) },
		"deleted":   func(dir *disktest.Dir) { must(t, dir.Remove("copy")) },
		"damaged table": func(dir *disktest.Dir) {
			data, err := disk.ReadFile(dir, "copy")
			must(t, err)
			data[len(data)-1] ^= 1
			must(t, disk.Write(dir, "copy", disk.Bytes(data)))
			if _, err := (&denylistCopy{dir: dir, name: "copy"}).read(table{}); err == nil {
				t.Error("the damage was not noticed")
			}
		},
	} {
		for _, next := range []*denylist{filesNumbered(1, large+1), filesNumbered(0, 2*large), filesNumbered(0, 3)} {
			dir := new(disktest.Dir)
			c := denylistCopy{dir: dir, name: "copy"}
			must(t, c.write(filesNumbered(0, large)))
			trouble(dir)
			must(t, c.write(next))
			got, err := (&denylistCopy{dir: dir.Reboot(), name: "copy"}).read(table{})
			if err != nil || !maps.Equal(got.Files, next.Files) {
				t.Errorf("%s, then %d files: %v", name, len(next.Files), err)
			}
		}
	}
}
