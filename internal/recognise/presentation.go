package recognise

import (
	"slices"

	"veind/model"
	"veind/vein"
)

// Presentation is the frames of one showing of a hand. A *capture.Presentation is one.
type Presentation interface {
	// Try offers frames to judge until it is done or they run out.
	Try(judge func(vein.Frame) (q vein.Quality, done bool)) error
}

// Matcher is a *model.Gallery, or a model.Claim on one.
type Matcher interface {
	Settings() vein.Settings
	Identify(pattern *vein.Pattern, falseAccept float64) model.Match
}

// Replaces reports whether r is to be kept in place of an earlier frame's result:
// the stronger accepted match wins, and failing one, the better picture.
func (r Result) Replaces(earlier Result) bool {
	if r.Match.Accepted || earlier.Match.Accepted {
		return r.Match.Accepted && (!earlier.Match.Accepted || r.Match.Score > earlier.Match.Score)
	}
	return r.Quality.Replaces(earlier.Quality)
}

// IdentifyPresentation returns the first match among the frames, or else the result
// of the best frame. Each good frame is averaged with those before it, so faint veins
// grow clearer. At most so many tries are made, and they share falseAccept.
func (r *Recogniser) IdentifyPresentation(gallery Matcher, p Presentation, tries int, falseAccept float64) (best Result, err error) {
	r.follow(gallery.Settings())
	var earlier []*vein.Pattern
	err = p.Try(func(frame vein.Frame) (vein.Quality, bool) {
		pattern, quality := r.Pattern(frame)
		result := Result{Quality: quality}
		if pattern != nil {
			if result.Pattern = pattern; len(earlier) > 0 {
				result.Pattern = model.Average(pattern, earlier...)
			}
			result.Match = gallery.Identify(result.Pattern, falseAccept/float64(tries))
			earlier = append(earlier, pattern)
		}
		suspect := best.Match.Suspect || result.Match.Suspect
		if result.Replaces(best) {
			best = result
		}
		best.Match.Suspect = suspect
		return quality, result.Match.Accepted || len(earlier) == tries
	})
	return best, err
}

// CapturePresentation returns the best frame's quality, and its pattern averaged with
// those of the other good frames. The pattern is nil if no frame is good.
// Until a good frame comes, it calls advise with each change of verdict.
func (r *Recogniser) CapturePresentation(p Presentation, advise func(vein.Verdict)) (best Capture) {
	var good []*vein.Pattern
	err := p.Try(func(frame vein.Frame) (vein.Quality, bool) {
		pattern, quality := r.Pattern(frame)
		if pattern != nil {
			good = append(good, pattern)
		} else if len(good) == 0 && quality.Verdict != best.Quality.Verdict {
			advise(quality.Verdict)
		}
		if quality.Replaces(best.Quality) {
			best = Capture{Pattern: pattern, Quality: quality}
		}
		return quality, false
	})
	if best.Pattern != nil {
		others := slices.DeleteFunc(good, func(p *vein.Pattern) bool { return p == best.Pattern })
		best.Pattern = model.Average(best.Pattern, others...)
	}
	best.Err = err
	return best
}
