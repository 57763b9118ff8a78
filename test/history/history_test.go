package history

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"veind/internal/access"
	"veind/internal/fleet/folder"
	"veind/internal/fleet/manager"
	"veind/internal/fleet/server"
	"veind/internal/protocol/bundle"
)

var (
	histories = flag.Int("histories", 2, "how many histories to run")
	firstSeed = flag.Uint64("seed", 1, "the first history's seed")
)

const (
	site              = "hq"
	stepsEach         = 200
	stepsAfterRestore = 12
)

var (
	doorNames = []string{"back", "front", "store"}
	people    = []string{"ada", "bea", "cy", "dan"}
	labels    = []string{"left", "right"}
)

// history is one fleet, and the reference that it is held to.
type history struct {
	t      *testing.T
	random *rand.Rand
	log    []string
	clock  atomic.Int64 // Unix seconds
	counts map[string]int

	dir, folderBackup string
	manager           *manager.Manager
	broker            *broker
	filesUp           atomic.Bool
	doors             map[string]*door

	ref        reference
	enrolments map[string]*enrolment // by fingerprint
	// erasedAt is the version of the list that last erased each hand.
	erasedAt map[hand]uint64
	// limited are those who were given a last day at a door. The fleet may
	// apply it to all of their hands, and the reference does not say.
	limited map[string]bool
	// bystanders have no door. They make a site large enough for changes in place of whole releases.
	bystanders int
	// pins are all that each person has had.
	pins map[string][]access.PINHash
}

func TestHistories(t *testing.T) {
	var mu sync.Mutex
	counts := map[string]int{}
	t.Run("seed", func(t *testing.T) {
		for i := range uint64(*histories) {
			t.Run(fmt.Sprint(*firstSeed+i), func(t *testing.T) {
				t.Parallel()
				h := newHistory(t, *firstSeed+i)
				h.run()
				mu.Lock()
				defer mu.Unlock()
				for what, n := range h.counts {
					counts[what] += n
				}
			})
		}
	})
	t.Log(counts)
	// Doors that refused everyone, or were never ok, would pass every check.
	if steps := counts["steps"]; !t.Failed() && (counts["admissions checked"] < steps/2 || counts["cards checked"] < steps/2 || counts["doors ok"] < steps/100) {
		t.Error("the histories checked too little")
	}
}

// In this history a door's backup holds a hand that was corrected before it was ever collected.
func TestARestoredHandDoesNotReplaceANewerOne(t *testing.T) {
	t.Parallel()
	newHistory(t, 560).run()
}

// In these a door lacks a release, and hears of a reinstatement or is told to end its own lockdown.
func TestNoOpeningOvertakesARelease(t *testing.T) {
	t.Parallel()
	for seed, length := range map[uint64]int{30: 45, 77: 95, 417: 35} {
		newHistory(t, seed).takeSteps(length)
	}
}

func newHistory(t *testing.T, seed uint64) *history {
	h := &history{
		t: t, random: rand.New(rand.NewPCG(seed, 0)), counts: map[string]int{}, dir: filepath.Join(t.TempDir(), "fleet"),
		doors: map[string]*door{}, enrolments: map[string]*enrolment{}, erasedAt: map[hand]uint64{}, limited: map[string]bool{},
		pins: map[string][]access.PINHash{},
		ref: reference{
			meant:   release{map[string]entry{}, map[hand]*enrolment{}, map[access.Card]string{}, map[string]access.PINHash{}},
			revoked: map[string]bool{}, lockdown: map[string]bool{}, lost: map[access.Card]bool{},
		},
	}
	if seed%4 == 3 {
		h.bystanders = 1200
	}
	h.clock.Store(time.Now().Unix())
	h.broker = newBroker(h.doors)
	h.filesUp.Store(true)
	public := server.Files(filepath.Join(h.dir, "public"))
	files := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if h.filesUp.Load() {
			public.ServeHTTP(w, r)
		} else {
			http.Error(w, "down", http.StatusServiceUnavailable)
		}
	}))
	t.Cleanup(files.Close)

	made, err := folder.Init(t.Context(), h.dir, folder.Settings{Site: site, Brokers: []string{"tcp://" + files.Listener.Addr().String()}, URL: files.URL})
	h.must(err)
	h.must(made.Close())
	h.openManager()
	t.Cleanup(func() { h.manager.Close() })
	bundles, err := h.manager.AddDoors(t.Context(), manager.NewDoors{Names: doorNames, Output: t.TempDir()})
	h.must(err)
	for _, name := range doorNames {
		text, err := os.ReadFile(bundles[name])
		h.must(err)
		d := &door{history: h, name: name, downloads: t.TempDir()}
		d.bundle, err = bundle.Parse(text)
		h.must(err)
		h.doors[name] = d
		d.newBoard()
		d.connect()
	}
	for _, person := range people {
		h.ref.meant.people[person] = entry{}
	}
	h.release()
	for i, person := range people {
		h.issue(cards[i], person)
		h.changePIN(person)
	}
	h.releaseAndPush()
	return h
}

func (h *history) openManager() {
	var err error
	h.manager, err = manager.Open(h.t.Context(), h.dir, manager.Options{Now: h.now, Dial: h.broker.dial})
	h.must(err)
}

func (h *history) now() time.Time { return time.Unix(h.clock.Load(), 0) }

func (h *history) takeSteps(count int) {
	for range count {
		h.take(pickStep(h.random, steps))
		h.checkCaughtUp()
	}
}

func (h *history) run() {
	h.takeSteps(stepsEach)
	// The reference cannot say what the operators mean after they restore the
	// fleet's folder. So that comes last, and they agree to nothing.
	h.take(step{name: "restore the fleet's folder", mishap: true, do: (*history).restoreFolder})
	for range stepsAfterRestore {
		h.take(pickStep(h.random, stepsUnagreed))
	}
}

// take carries out a step. After a mishap a door may admit only those whom it
// admitted before, or should admit anyway.
func (h *history) take(s step) {
	h.clock.Add(int64(tick / time.Second))
	h.counts["steps"]++
	h.log = append(h.log, s.name)
	for _, d := range h.doors {
		d.noteWhoEnters()
	}
	s.do(h)
	if !s.mishap {
		return
	}
	h.counts["mishaps"]++
	for name, d := range h.doors {
		for e := range d.admitted() {
			if !slices.Contains(d.admittedBefore, e) && !h.ref.tolerates(e, name, d.local) && !h.ref.allows(h.ref.meant, e, name) {
				h.fail("%s now admits %+v", name, *e)
			}
		}
		for _, a := range d.newlyAccepted(d.acceptedBefore) {
			if tolerated := h.ref.accepts(h.ref.pushed, a, name) && !d.local.shuts(a.person); !tolerated && !h.ref.accepts(h.ref.meant, a, name) {
				h.fail("%s now accepts %+v", name, a)
			}
		}
	}
}

func (h *history) checkCaughtUp() {
	for name, d := range h.doors {
		d.checkCards()
		for e, decision := range d.admitted() {
			if e.duress && !decision.Duress {
				h.fail("%s raises no alarm for %+v", name, *e)
			}
			if !d.caughtUp {
				continue
			}
			h.counts["admissions checked"]++
			if !h.ref.tolerates(e, name, d.local) {
				h.fail("%s has caught up, and admits %+v", name, *e)
			}
		}
	}
}

// checkStatus fails if a door is ok while it admits others than the fleet means it to.
func (h *history) checkStatus() {
	rows, err := h.manager.Status(h.t.Context(), manager.Selection{})
	h.must(err)
	for _, row := range rows {
		if row.Health != manager.OK {
			continue
		}
		h.counts["doors ok"]++
		h.doors[row.Name].checkCardsWhenOK()
		admitted := h.doors[row.Name].admitted()
		for _, e := range h.enrolments {
			_, admits := admitted[e]
			if allowed := h.ref.allows(h.ref.meant, e, row.Name); admits && !allowed || allowed && !admits && !h.limited[e.person] {
				h.fail("%s is ok, and admits is %v for %+v", row.Name, admits, *e)
			}
		}
	}
}

// note adds details to the current step's line in the log.
func (h *history) note(format string, args ...any) {
	h.log[len(h.log)-1] += " " + fmt.Sprintf(format, args...)
}

func (h *history) fail(format string, args ...any) {
	h.t.Helper()
	h.t.Fatalf("%s, after:\n%s", fmt.Sprintf(format, args...), strings.Join(h.log, "\n"))
}

func (h *history) must(err error) {
	h.t.Helper()
	if err != nil {
		h.fail("%v", err)
	}
}
