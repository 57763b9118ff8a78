package dirt

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	"veind/internal/lab/synth"
	"veind/vein"
)

const width, height = 320, 240

// back stands in for the pipeline: a steady generated fist has its veins there.
var back = vein.Quality{Corners: [4]vein.Point{{X: 215, Y: 175}, {X: 105, Y: 175}, {X: 105, Y: 70}, {X: 215, Y: 70}}}

// hands are the frames of different people, all in the same place as on a rest.
var hands = sync.OnceValue(func() (frames []vein.Frame) {
	for person := range 9 {
		c := synth.Steady(vein.Fist)
		c.Width, c.Height = width, height
		frames = append(frames, synth.NewHand(1, person, vein.Fist).Render(c))
	}
	return frames
})

func through(d synth.Dirt, frame vein.Frame) vein.Frame {
	return synth.Through(d.Transmission(frame.Width, frame.Height), frame)
}

func viewsOf(d synth.Dirt, people int) (views []*View) {
	for i, frame := range hands()[1:][:people] {
		views = append(views, NewView(through(d, frame), back, fmt.Sprint(i)))
	}
	return views
}

// distance is the root mean square of two frames' difference on the back of the hand, in grey levels.
func distance(a, b vein.Frame) float64 {
	var sum, n float64
	for y := 85; y < 160; y++ {
		for x := 120; x < 200; x++ {
			sum, n = sum+math.Pow(float64(a.Pix[y*width+x])-float64(b.Pix[y*width+x]), 2), n+1
		}
	}
	return math.Sqrt(sum / n)
}

// left returns the share of the dirt that the map leaves on a hand that it has not seen.
func left(m *Map, d synth.Dirt) float64 {
	clean := hands()[0]
	return distance(m.Remove(through(d, clean)), clean) / distance(through(d, clean), clean)
}

var dust = synth.Dirt{Dust: 0.2}

func TestDirtThatManyHandsShowIsRemoved(t *testing.T) {
	for _, d := range []synth.Dirt{dust, {Scratches: 0.2}} {
		found := Estimate(nil, viewsOf(d, 8))
		if got := left(found.Map, d); got > 0.5 || found.Err != nil || !found.Plain || !found.Certain {
			t.Errorf("%+v: %.2f is left; %v, plain %v, certain %v", d, got, found.Err, found.Plain, found.Certain)
		}
	}
}

func TestQuickLookMissesNoPlainDirt(t *testing.T) {
	var found int
	for seed, frame := range hands()[:6] {
		for _, d := range []synth.Dirt{{Dust: 0.08, Seed: seed}, {Scratches: 0.15, Seed: seed}} {
			if view := NewView(through(d, frame), back, ""); Estimate(nil, []*View{view}).Plain {
				if found++; !view.MayBeDirty() {
					t.Errorf("%+v is missed", d)
				}
			}
		}
	}
	if found == 0 {
		t.Error("none of the dirt is plain")
	}
}

func TestOnlyDirtThatAFrameShowsIsRemoved(t *testing.T) {
	m, clean := Estimate(nil, viewsOf(dust, 8)).Map, hands()[0]
	for name, frame := range map[string]vein.Frame{"wiped": clean, "other dust": through(synth.Dirt{Dust: 0.2, Seed: 5}, clean)} {
		if got, whole := distance(m.Remove(frame), frame), distance(through(dust, clean), clean); got > whole/5 {
			t.Errorf("%s: changed by %.2f grey levels, where the dust makes %.2f", name, got, whole)
		}
	}
	if other := vein.NewFrame(200, 300); !bytes.Equal(m.Remove(other).Pix, other.Pix) {
		t.Error("a frame of another size is changed")
	}
}

func TestKnownDirtIsRemovedAtEverySizeOfCell(t *testing.T) {
	const level = 150
	for cell := 1; cell <= 3; cell++ {
		s := sensor{width * cell, height * cell}
		dark, frame := newGrid(s.cells()), vein.NewFrame(s.width, s.height)
		for i, at := range dark.points() {
			if at.X%7 < 2 && at.Y%7 < 2 { // so dense that each tile's spots are thinned
				dark.Pix[i] = 0.2
			}
		}
		for i := range frame.Pix {
			frame.Pix[i] = uint8(math.Round(level * math.Exp(-float64(dark.at(i%s.width/cell, i/s.width/cell)))))
		}
		m := newMap(s, dark)
		copied := m.Remove(frame)
		if slices.Min(copied.Pix) != level || slices.Max(copied.Pix) != level || slices.Min(frame.Pix) == level {
			t.Errorf("cells of %d: the copy has levels from %d to %d, and the frame from %d", cell, slices.Min(copied.Pix), slices.Max(copied.Pix), slices.Min(frame.Pix))
		}
		if m.RemoveInPlace(frame); !bytes.Equal(frame.Pix, copied.Pix) {
			t.Errorf("cells of %d: another result in place", cell)
		}
	}
}

func TestAHandOnARestKeepsItsVeins(t *testing.T) {
	c := synth.Steady(vein.Fist)
	c.Width, c.Height = width, height
	frame, bare := hands()[0], synth.NewHand(1, 0, vein.Fist).WithoutVeins().Render(c)
	var w Window
	for range MaxViews / 2 {
		w.Learn(NewView(frame, back, ""))
	}
	if lost, veins := distance(w.Map().Remove(frame), frame), distance(bare, frame); lost > veins/4 || w.Settled() != nil {
		t.Errorf("changed by %.2f grey levels, where the veins make %.2f; settled: %v", lost, veins, w.Settled() != nil)
	}
}

func TestTooMuchDirtIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		dirt   synth.Dirt
		people int
		want   error
	}{
		"clean, one hand":        {synth.Dirt{}, 1, nil},
		"light dust, one hand":   {synth.Dirt{Dust: 0.05}, 1, nil},
		"heavy dust, one hand":   {synth.Dirt{Dust: 0.3}, 1, ErrTooDirty},
		"heavy dust, many hands": {synth.Dirt{Dust: 0.3}, 8, nil},
		"black dust, many hands": {synth.Dirt{Dust: 0.8}, 8, ErrTooDirty},
	} {
		if got := Estimate(nil, viewsOf(c.dirt, c.people)).Err; !errors.Is(got, c.want) {
			t.Errorf("%s: %v, want %v", name, got, c.want)
		}
	}
}

func TestAWindowFollowsItsDirt(t *testing.T) {
	var w Window
	learn := func(d synth.Dirt, people int) {
		for _, view := range viewsOf(d, people) {
			w.Learn(view)
		}
	}
	learn(synth.Dirt{}, 8)
	learn(dust, recent)
	if got := left(w.Map(), dust); got > 0.7 {
		t.Errorf("%.2f of new dust is left", got)
	}

	card := vein.Frame{Width: width, Height: height, Pix: bytes.Repeat([]byte{200}, width*height)}
	w.Calibrated(through(dust, card))
	if got := left(w.Settled(), dust); got > 0.3 {
		t.Errorf("%.2f of the dust on the card is left", got)
	}
	learn(synth.Dirt{}, 8)
	if got := left(w.Settled(), dust); got < 0.9 {
		t.Errorf("dust that was wiped away is still mapped: %.2f of it would be left", got)
	}
}

func TestAStoredMapRemovesTheSame(t *testing.T) {
	m, frame := Estimate(nil, viewsOf(dust, 8)).Map, through(dust, hands()[0])
	stored, err := Parse(m.Bytes())
	if err != nil || distance(stored.Remove(frame), m.Remove(frame)) > 0.5 {
		t.Errorf("the stored map differs: %v", err)
	}
	if _, err := Parse(m.Bytes()[:100]); err == nil {
		t.Error("half a map was read")
	}
}

func TestAnyFrameAndCornersAreSafe(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		frame := vein.NewFrame(rapid.IntRange(0, 48).Draw(t, "width"), rapid.IntRange(0, 48).Draw(t, "height"))
		tile := rapid.SliceOfN(rapid.Byte(), 1, 99).Draw(t, "tile")
		for i := range frame.Pix {
			frame.Pix[i] = tile[i%len(tile)]
		}
		var quality vein.Quality
		for i := range quality.Corners {
			quality.Corners[i] = vein.Point{X: rapid.Float64Range(-20, 70).Draw(t, "x"), Y: rapid.Float64Range(-20, 70).Draw(t, "y")}
		}
		var w Window
		w.Calibrated(frame)
		w.Learn(NewView(frame, quality, ""))
		original := slices.Clone(frame.Pix)
		if _, err := Parse(w.Map().Bytes()); err != nil || len(w.Map().Remove(frame).Pix) != len(original) || !bytes.Equal(frame.Pix, original) {
			t.Fatalf("the frame or the map is spoilt: %v", err)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add((&Map{sensor: sensor{width, height}, area: sensor{4, 4}.cells(), runs: []run{{x: 1, y: 2, dark: []float32{0.1}}}}).Bytes())
	f.Fuzz(func(_ *testing.T, data []byte) {
		if m, err := Parse(data); err == nil {
			m.Remove(vein.NewFrame(width, height))
		}
	})
}

func Benchmark(b *testing.B) {
	var views []*View
	var frame vein.Frame
	whole := vein.Quality{Corners: [4]vein.Point{{X: 540, Y: 430}, {X: 210, Y: 430}, {X: 210, Y: 150}, {X: 540, Y: 150}}}
	for person := range MaxViews {
		frame = through(dust, synth.NewHand(1, person, vein.Fist).Render(synth.Steady(vein.Fist)))
		views = append(views, NewView(frame, whole, fmt.Sprint(person)))
	}
	m := Estimate(nil, views).Map
	for name, run := range map[string]func(){
		"View":         func() { NewView(frame, whole, "") },
		"EstimateTwo":  func() { Estimate(nil, views[:2]) },
		"EstimateMany": func() { Estimate(m, views) },
		"Remove":       func() { m.Remove(frame) },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				run()
			}
		})
	}
}
