package eval

import (
	"cmp"
	"slices"

	"veind/internal/lab/alter"
	"veind/vein"
)

// Result is what an evaluation found. Its JSON is described in docs/developer/veinlab.md.
type Result struct {
	Method        string        `json:"method"`
	MethodOptions string        `json:"method_options,omitempty"`
	Settings      vein.Settings `json:"settings"`
	// SeparateProbes says that the probes came from a folder of their own.
	SeparateProbes bool    `json:"separate_probes,omitempty"`
	FalseAccept    float64 `json:"false_accept,omitempty"`
	Enrol          int     `json:"enrol"`
	Groups         int     `json:"groups"`
	Splits         int     `json:"splits"`
	Seed           uint64  `json:"seed"`
	Padding        int     `json:"padding"`
	Verify         bool    `json:"verify,omitempty"`
	Dirt           float64 `json:"dirt,omitempty"`
	People         int     `json:"people"`
	Hands          int     `json:"hands"`
	Images         int     `json:"images"`

	// Figures are those of the images as they are.
	Figures
	// FailedToEnrol counts hands with no usable image, and those taken for another person's.
	FailedToEnrol Rate `json:"failed_to_enrol"`
	// Calibration compares stated false-accept rates with those of the strangers.
	Calibration []Calibration `json:"calibration,omitempty"`
	// Changes has a row for each change and, if there are several, one for them all.
	Changes   []ChangeFigures  `json:"changes,omitempty"`
	Forgeries []ForgeryFigures `json:"forgeries,omitempty"`
	// Errors are the attempts that went wrong, worst first.
	Errors []Attempt `json:"errors"`
	// Unread says why images could not be read.
	Unread []error `json:"-"`

	run *evaluation
}

// Figures sum up a set of attempts. A resident whose frame gave no pattern, or
// whose hand failed to enrol, counts as missed. A stranger whose frame gave
// none is left out, since it would lower the FPIR.
type Figures struct {
	Rank1 Rate `json:"rank1"`
	// NotShortlisted counts residents whose frame was good but who were not among the candidates.
	NotShortlisted  Rate `json:"not_shortlisted"`
	FailedToAcquire Rate `json:"failed_to_acquire"`
	// Hindsight is nil without strangers.
	*Hindsight
	// Decisions is nil for a method that has no threshold.
	*Decisions
}

// Hindsight holds the figures at thresholds chosen after seeing the scores.
type Hindsight struct {
	EER        float64 `json:"eer"`
	FNIRAtZero float64 `json:"fnir_at_zero_fpir"`
}

// Decisions are figures at the threshold that a door uses.
type Decisions struct {
	FNIR        Rate `json:"fnir"`
	FPIR        Rate `json:"fpir"`
	WrongPerson Rate `json:"wrong_person"`
}

// Calibration is how often strangers got in at one stated false-accept rate.
type Calibration struct {
	Stated   float64 `json:"stated"`
	Observed Rate    `json:"observed"`
}

// allChanges names the row that sums up the other changes.
const allChanges alter.Change = "all"

// ChangeFigures are the figures with one change applied to every probe.
type ChangeFigures struct {
	Change alter.Change `json:"change"`
	Figures
}

// ForgeryFigures say how often one kind of forgery passed each check.
type ForgeryFigures struct {
	Forgery alter.Forgery `json:"forgery"`
	// Usable counts those that passed the quality check, and so could be enrolled.
	Usable Rate `json:"usable"`
	// Accepted is nil for a method that has no threshold.
	Accepted *Rate `json:"accepted,omitempty"`
}

func (e *evaluation) result() *Result {
	plain := e.variant(Variant{})
	r := &Result{
		Method: e.Method.name, MethodOptions: e.Method.options, Settings: e.Settings, SeparateProbes: e.Probes != nil,
		Enrol: e.Enrol, Groups: e.Groups, Splits: e.Splits, Seed: e.Seed, Padding: e.Padding, Verify: e.Verify,
		People: len(e.data.people), Hands: len(e.data.hands), Images: len(e.data.images),
		Figures: e.figures(plain), FailedToEnrol: e.failedToEnrol(),
		Changes: e.changeFigures(), Forgeries: e.forgeryFigures(), Errors: e.errors(), run: e,
	}
	for _, image := range e.data.images {
		if image.err != nil {
			r.Unread = append(r.Unread, image.err)
		}
	}
	if len(e.windows) > 1 {
		r.Dirt = e.Dirt
	}
	if e.Method.hasThreshold {
		r.FalseAccept = e.FalseAccept
		_, strangers := byRole(plain)
		for i, stated := range checkedRates {
			r.Calibration = append(r.Calibration, Calibration{stated, e.rate(strangers, func(a Attempt) bool { return a.passes[i] })})
		}
	}
	return r
}

func (e *evaluation) variant(v Variant) []Attempt {
	return filter(e.attempts, func(a Attempt) bool { return a.Variant == v })
}

// byRole returns the attempts that the rates are taken over.
func byRole(attempts []Attempt) (residents, strangers []Attempt) {
	return filter(attempts, func(a Attempt) bool { return a.Role == Resident }),
		filter(attempts, func(a Attempt) bool { return a.Role == Stranger && a.acquired() })
}

func (e *evaluation) rate(attempts []Attempt, happened func(Attempt) bool) Rate {
	return newRate(len(filter(attempts, happened)), len(attempts), max(e.Splits, 1))
}

func (e *evaluation) figures(attempts []Attempt) Figures {
	residents, strangers := byRole(attempts)
	f := Figures{
		Rank1:           e.rate(residents, func(a Attempt) bool { return a.Rank == 1 }),
		NotShortlisted:  e.rate(residents, func(a Attempt) bool { return a.acquired() && a.Rank == 0 }),
		FailedToAcquire: e.rate(residents, func(a Attempt) bool { return !a.acquired() }),
	}
	if curve := tradeOff(residents, strangers); curve != nil {
		f.Hindsight = &Hindsight{EER: equalErrorRate(curve), FNIRAtZero: missedAtZero(curve)}
	}
	if e.Method.hasThreshold {
		f.Decisions = &Decisions{
			FNIR:        e.rate(residents, func(a Attempt) bool { return !a.admitted() }),
			FPIR:        e.rate(strangers, Attempt.falselyAccepted),
			WrongPerson: e.rate(residents, Attempt.falselyAccepted),
		}
	}
	return f
}

func (e *evaluation) failedToEnrol() Rate {
	var submitted, accepted int
	for _, r := range e.rounds {
		if r.window == "" {
			submitted, accepted = submitted+r.submitted, accepted+r.accepted
		}
	}
	return newRate(submitted-accepted, submitted, max(e.Splits, 1))
}

func (e *evaluation) changeFigures() []ChangeFigures {
	var rows []ChangeFigures
	for _, change := range e.Changes {
		rows = append(rows, ChangeFigures{change, e.figures(e.variant(Variant{Change: change}))})
	}
	if len(rows) > 1 {
		changed := filter(e.attempts, func(a Attempt) bool { return a.Change != "" })
		rows = append(rows, ChangeFigures{allChanges, e.figures(changed)})
	}
	return rows
}

func (e *evaluation) forgeryFigures() []ForgeryFigures {
	var rows []ForgeryFigures
	for _, forgery := range e.Forgeries {
		attempts := e.variant(Variant{Forgery: forgery})
		row := ForgeryFigures{Forgery: forgery, Usable: e.rate(attempts, Attempt.acquired)}
		if e.Method.hasThreshold {
			row.Accepted = new(e.rate(attempts, Attempt.falselyAccepted))
		}
		rows = append(rows, row)
	}
	return rows
}

// errors returns the false accepts, highest score first, then the misses, lowest first.
func (e *evaluation) errors() []Attempt {
	falseAccepts := filter(e.attempts, Attempt.falselyAccepted)
	slices.SortStableFunc(falseAccepts, func(a, b Attempt) int { return cmp.Compare(b.Score, a.Score) })
	misses := filter(e.attempts, func(a Attempt) bool {
		return a.Role == Resident && !a.Accepted && (e.Method.hasThreshold || a.Rank != 1)
	})
	slices.SortStableFunc(misses, func(a, b Attempt) int { return cmp.Compare(a.Score, b.Score) })
	return append(append([]Attempt{}, falseAccepts...), misses...)
}

// Attempts returns those that Figures are taken over: of residents, and of
// strangers whose frame gave a pattern.
func (r *Result) Attempts() (residents, strangers []Attempt) {
	return byRole(r.run.variant(Variant{}))
}

// TradeOff returns the error rates at every threshold, strictest first.
// It is nil without strangers.
func (r *Result) TradeOff() []Point { return tradeOff(r.Attempts()) }
