package capture

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"veind/internal/sys/imagefile"
	"veind/vein"
)

// A drop is a folder camera that is polled by hand. Its images are told apart by width.
type drop struct {
	*folder
	t *testing.T
}

func newDrop(t *testing.T, present ...string) drop {
	d := drop{&folder{dir: t.TempDir()}, t}
	for _, name := range present {
		d.write(name, 99)
	}
	d.folder = newFolder(d.dir)
	t.Cleanup(d.close)
	return d
}

func (d drop) path(name string) string { return filepath.Join(d.dir, name) }

func (d drop) write(name string, width int) {
	staged := filepath.Join(d.t.TempDir(), "staged.png")
	must(d.t, imagefile.Write(staged, vein.NewFrame(width, 1)))
	png, err := os.ReadFile(staged)
	must(d.t, err)
	must(d.t, os.WriteFile(d.path(name), png, 0o600))
}

// all returns the width or the reason of every presentation that is waiting.
func (d drop) all() (got []string) {
	for {
		p, err := d.poll(d.t.Context())
		must(d.t, err)
		if p == nil {
			return got
		}
		if s := drain(p); s.err != nil {
			got = append(got, Reason(s.err))
		} else {
			got = append(got, strconv.Itoa(s.frames[0].Width))
		}
	}
}

func (d drop) expect(want string) {
	d.t.Helper()
	if got := strings.Join(d.all(), " "); got != want {
		d.t.Errorf("got %q, want %q", got, want)
	}
}

func TestFolderPresentsEachNewImageOnce(t *testing.T) {
	d := newDrop(t, "old.png")
	d.write("b.png", 1)
	d.write("A.PNG", 2)
	d.write(".hidden.png", 3)
	d.write("notes.txt", 4)
	must(t, os.Mkdir(d.path("folder.png"), 0o700))
	d.expect("1 2")

	d.write("b.png", 5)
	d.write("c.tmp", 6)
	must(t, os.Rename(d.path("c.tmp"), d.path("old.png")))
	d.write("d.png", 7)
	must(t, os.Rename(d.path("d.png"), d.path("e.png")))
	must(t, os.Rename(d.path("A.PNG"), d.path("f.png")))
	must(t, os.Chmod(d.path("f.png"), 0o400))
	d.expect("5 6 7")
}

func TestFolderFollowsAFileRenamedJustBeforeItIsRead(t *testing.T) {
	d := newDrop(t)
	d.write("a.png", 1)
	must(t, d.collect(0))
	must(t, os.Rename(d.path("a.png"), d.path("b.png")))
	first := d.queue[0]
	d.queue = nil
	must(t, drain(d.present(first)).err)
	d.expect("")
}

func TestFolderWaitsForAFileToBeClosed(t *testing.T) {
	d := newDrop(t, "old.png")
	png, err := os.ReadFile(d.path("old.png"))
	must(t, err)
	file, err := os.Create(d.path("slow.png"))
	must(t, err)
	for _, part := range [][]byte{png[:20], png[20:]} {
		_, err = file.Write(part)
		must(t, err)
		d.expect("")
	}
	must(t, file.Close())
	d.expect("99")
}

func TestFolderPresentsOnceAFileThatIsClosedAfterItsRename(t *testing.T) {
	d := newDrop(t)
	d.write("a.tmp", 1)
	file, err := os.OpenFile(d.path("a.tmp"), os.O_WRONLY, 0)
	must(t, err)
	must(t, os.Rename(d.path("a.tmp"), d.path("a.png")))
	must(t, file.Close())
	d.expect("1")
}

func TestFolderPresentsWhatItCannotRead(t *testing.T) {
	d := newDrop(t)
	must(t, os.WriteFile(d.path("empty.png"), nil, 0o600))
	must(t, os.WriteFile(d.path("text.jpg"), []byte("no image"), 0o600))
	d.write("gone.png", 1)
	must(t, os.Remove(d.path("gone.png")))
	must(t, unix.Mkfifo(d.path("pipe"), 0o600))
	must(t, os.Rename(d.path("pipe"), d.path("pipe.png")))
	d.write("good.png", 2)
	d.expect("unreadable unreadable unreadable unreadable 2")
}

func TestFolderServesNothingLate(t *testing.T) {
	d := newDrop(t)
	d.write("before.png", 1)
	d.suspend()
	d.write("reserved.png", 2)
	d.expect("2")
	d.write("unclaimed.png", 3)
	d.resume()
	d.write("after.png", 4)
	d.expect("late late 4")

	d.write("suspended.png", 5)
	d.polled = time.Now().Add(-2 * maxWait)
	d.expect("late")

	d.write("backlog.png", 6)
	must(t, d.collect(0))
	d.queue[0].after = d.queue[0].after.Add(-maxWait) // while those before it were served
	d.write("fresh.png", 7)
	d.expect("late 7")
}

func TestFolderKeepsABurstInOrder(t *testing.T) {
	d := newDrop(t)
	var pngs [3][]byte
	for i := range pngs {
		d.write(".sample", i+1)
		var err error
		pngs[i], err = os.ReadFile(d.path(".sample"))
		must(t, err)
	}
	const burst = 3000
	for i := range burst {
		must(t, os.WriteFile(d.path(fmt.Sprint(burst-i, ".png")), pngs[i%3], 0o600))
	}
	d.polled = time.Now().Add(time.Hour) // however long the writing and the reading take
	d.expect(strings.TrimSpace(strings.Repeat("1 2 3 ", burst/3)))
}

func TestFolderLosesNothingWhenTheKernelsQueueOverflows(t *testing.T) {
	limit, err := os.ReadFile("/proc/sys/fs/inotify/max_queued_events")
	must(t, err)
	events, err := strconv.Atoi(strings.TrimSpace(string(limit)))
	must(t, err)
	if events > 1<<17 {
		t.Skip("the queue is too long to fill")
	}
	d := newDrop(t, "old.png", "rewritten.png")
	d.write("served.png", 1)
	d.expect("1")

	d.write("queued.png", 2)
	for i := range events {
		file, err := os.OpenFile(d.path(fmt.Sprint(i%2, ".log")), os.O_WRONLY|os.O_CREATE, 0o600)
		must(t, errors.Join(err, file.Close()))
	}
	d.write("dropped.png", 3)
	d.write("rewritten.png", 2000)
	d.polled = time.Now()
	d.expect("late late late")
	d.write("dropped.png", 4000)
	d.expect("4000")
}
