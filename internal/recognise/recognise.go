// Package recognise joins the pipeline to the model: a frame goes in, and whose
// hand it shows comes out. The door, the identify command and evaluation all
// decide through it, so that they decide alike.
package recognise

import (
	"veind/model"
	"veind/pipeline"
	"veind/vein"
)

// Result is the answer to one frame. Unless its quality is good, Match is empty and not accepted.
type Result struct {
	Quality vein.Quality
	Match   model.Match
	// Pattern is what was matched. Only IdentifyPresentation sets it.
	Pattern *vein.Pattern
}

// Recogniser identifies frames, for one goroutine at a time.
type Recogniser struct {
	settings vein.Settings
	pipeline *pipeline.Pipeline
	pattern  vein.Pattern
}

// New returns a recogniser for galleries with the given settings. Close it when done.
func New(settings vein.Settings) (*Recogniser, error) {
	p, err := pipeline.New(settings)
	if err != nil {
		return nil, err
	}
	return &Recogniser{settings: settings, pipeline: p}, nil
}

// Close frees the pipeline's memory.
func (r *Recogniser) Close() { r.pipeline.Close() }

// Identify finds whose hand the frame shows. A stranger is accepted with a chance
// of at most falseAccept. From here on the recogniser follows the gallery's
// settings, so a model can be swapped for any other.
func (r *Recogniser) Identify(gallery *model.Gallery, frame vein.Frame, falseAccept float64) Result {
	r.follow(gallery.Settings())
	result := Result{Quality: r.pipeline.Extract(frame, &r.pattern)}
	if result.Quality.Verdict == vein.Good {
		result.Match = gallery.Identify(&r.pattern, falseAccept)
	}
	return result
}

func (r *Recogniser) follow(settings vein.Settings) {
	if settings == r.settings {
		return
	}
	other, err := New(settings)
	if err != nil {
		panic("a gallery has settings that were never validated: " + err.Error())
	}
	r.Close()
	*r = *other
}

// Pattern returns the frame's vein pattern, or nil unless its quality is good.
func (r *Recogniser) Pattern(frame vein.Frame) (*vein.Pattern, vein.Quality) {
	quality := r.pipeline.Extract(frame, &r.pattern)
	if quality.Verdict != vein.Good {
		return nil, quality
	}
	return new(r.pattern), quality
}
