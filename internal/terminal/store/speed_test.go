package store

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"strconv"
	"testing"
	"time"

	"veind/internal/sys/disk"
	"veind/model"
	"veind/vein"
)

const crowd = 10_000

// crowdOf returns so many copies of one hand of three images, as on disk they
// take what different hands would.
func crowdOf(b *testing.B) *model.Gallery {
	gallery := model.NewGallery(vein.DefaultSettings())
	hand := gallery.NewHand("", "right", patternOf("a"), patternOf("b"), patternOf("c"))
	for n := range crowd {
		hand.Person = fmt.Sprint("person ", n)
		must(b, gallery.Put(hand))
	}
	return gallery
}

func crowdRelease(version uint64, gallery *model.Gallery) Release {
	var ids []string
	for _, hand := range gallery.Hands() {
		ids = append(ids, hand.Person)
	}
	return Release{Version: version, Gallery: gallery, Rules: listing(ids...)}
}

func BenchmarkOpen(b *testing.B) {
	for name, fill := range map[string]func(*Store){
		"release":              func(r *Store) { must(b, r.Install(crowdRelease(1, crowdOf(b)))) },
		"enrolled at the door": func(r *Store) { enrolCrowd(b, r.options.Dir, crowd) },
	} {
		b.Run(name, func(b *testing.B) {
			dir := disk.Folder(b.TempDir())
			fill(open(dir))
			fastest := time.Hour
			for b.Loop() {
				began := time.Now()
				if hands := open(dir).Gallery().Len(); hands != crowd {
					b.Fatalf("%d hands", hands)
				}
				fastest = min(fastest, time.Since(began))
			}
			b.ReportMetric(fastest.Seconds()*1000, "fastest-ms")
		})
	}
}

// BenchmarkSwapAndErase gives the most memory that the process held while it
// loaded and installed a release, and erased someone from both kept ones.
func BenchmarkSwapAndErase(b *testing.B) {
	path := filepath.Join(b.TempDir(), "crowd.vein")
	must(b, crowdOf(b).Save(path))
	r := open(disk.Folder(b.TempDir()))
	var version uint64
	install := func() {
		gallery, err := model.Load(path)
		must(b, err)
		version++
		must(b, r.Install(crowdRelease(version, gallery)))
	}
	install()
	debug.FreeOSMemory()
	must(b, os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)) // forgets the peak so far
	for b.Loop() {
		install()
		must(b, r.Remove(fmt.Sprint("person ", version)))
	}
	status, err := os.ReadFile("/proc/self/status")
	must(b, err)
	kB, _ := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	b.ReportMetric(float64(kB)/1024, "peak-MB")
}
