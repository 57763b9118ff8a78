package simcamera

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"veind/capture/driver"
	"veind/vein"
)

// brightest is a sink that tells the highest level of each frame.
type brightest func(level uint8)

func (brightest) Describe(driver.Info) {}
func (brightest) Skip() bool           { return false }
func (tell brightest) Deliver(width, height int, fill func(vein.Frame)) {
	frame := vein.NewFrame(width, height)
	fill(frame)
	tell(slices.Max(frame.Pix))
}

func TestConcurrentStreamsTakeTurnsAndSeeTheRing(t *testing.T) {
	scene := filepath.Join(t.TempDir(), "scene.toml")
	if err := os.WriteFile(scene, []byte(`show = "card"`), 0o600); err != nil {
		t.Fatal(err)
	}
	camera := New(driver.Config{Path: scene, Width: 64, Height: 48, FPS: 1000})
	var uses sync.WaitGroup
	for range 2 {
		uses.Go(func() {
			ctx, stop := context.WithTimeout(t.Context(), time.Minute)
			defer stop()
			err := camera.Stream(ctx, driver.Settings{Exposure: 10 * time.Millisecond, Gain: 1}, brightest(func(level uint8) {
				if level < 40 {
					stop()
				}
			}))
			if !errors.Is(err, context.Canceled) {
				t.Errorf("the card did not go dark: %v", err)
			}
		})
	}
	if err := camera.Set(driver.Light{}); err != nil {
		t.Error(err)
	}
	uses.Wait()
}
