// Package simdoor lays out a door with no hardware in a folder: a configuration
// for the folder camera and the simulated board, and a model of generated
// people. The demo and the tests run the real daemon on it.
package simdoor

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"veind/config"
	"veind/internal/lab/synth"
	"veind/internal/protocol/wire"
	"veind/internal/recognise"
	"veind/model"
	"veind/vein"
)

// EnrolledShots is how many shots of each person Enrol uses, from shot 0.
// Present later ones.
const EnrolledShots = 2

// Folder is one door's files.
type Folder struct {
	ConfigPath string
	Config     config.Config

	shown atomic.Int64
}

// New writes the configuration of the door hq/front into dir.
func New(dir string, settings ...config.Setting) (*Folder, error) {
	r := &Folder{ConfigPath: filepath.Join(dir, "veind.toml")}
	const text = `site = "hq"
door = "front"
state_dir = "state"

[camera]
driver = "folder"
path = "hands"

[gpio]
driver = "sim"
`
	if err := os.MkdirAll(filepath.Join(dir, "hands"), 0o700); err != nil {
		return nil, err
	}
	return r, r.configure(text, settings)
}

// Set changes the configuration, for the daemon's next start. With no settings
// it reads the file again.
func (r *Folder) Set(settings ...config.Setting) error {
	text, err := os.ReadFile(r.ConfigPath)
	if err != nil {
		return err
	}
	return r.configure(string(text), settings)
}

func (r *Folder) configure(text string, settings []config.Setting) (err error) {
	if text, err = config.Edit(text, settings...); err != nil {
		return err
	}
	if r.Config, err = config.Parse([]byte(text), r.ConfigPath); err != nil {
		return err
	}
	return os.WriteFile(r.ConfigPath, []byte(text), 0o600)
}

// Topic returns one of the door's topics.
func (r *Folder) Topic(leaf wire.Leaf) string {
	return wire.Address{Site: r.Config.Site, Door: r.Config.Door}.Topic(leaf)
}

// Show presents a frame to the folder camera, in a format that costs nothing to write or read.
func (r *Folder) Show(frame vein.Frame) error {
	name := fmt.Sprintf("%d.pgm", r.shown.Add(1))
	hidden := filepath.Join(r.Config.Camera.Path, "."+name)
	if err := os.WriteFile(hidden, PGM(frame), 0o644); err != nil {
		return err
	}
	return os.Rename(hidden, filepath.Join(r.Config.Camera.Path, name))
}

// PGM returns a frame as an image file.
func PGM(frame vein.Frame) []byte {
	return append(fmt.Appendf(nil, "P5 %d %d 255\n", frame.Width, frame.Height), frame.Pix...)
}

// Hand returns the fist of the nth generated person.
func Hand(n int) *synth.Hand { return synth.NewHand(1, n, vein.Fist) }

// Enrol returns a gallery in which Hand(n) belongs to the nth of people.
func Enrol(ctx context.Context, people ...string) (*model.Gallery, error) {
	gallery := model.NewGallery(vein.DefaultSettings())
	captures, err := recognise.Extract(ctx, gallery.Settings(), len(people)*EnrolledShots, func(i int) (vein.Frame, error) {
		return Hand(i / EnrolledShots).Shot(i % EnrolledShots), nil
	})
	if err != nil {
		return nil, err
	}
	for n, person := range people {
		var patterns []*vein.Pattern
		for _, capture := range captures[n*EnrolledShots:][:EnrolledShots] {
			if capture.Pattern != nil {
				patterns = append(patterns, capture.Pattern)
			}
		}
		if err := gallery.Add(gallery.NewHand(person, "", patterns...)); err != nil {
			return nil, fmt.Errorf("enrolling %s: %w", person, err)
		}
	}
	return gallery, nil
}
