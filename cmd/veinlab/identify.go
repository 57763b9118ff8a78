package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"os"

	"veind/internal/lab/modelfile"
	"veind/internal/sys/cli"
	"veind/vein"
)

type identifyCmd struct {
	modelFlag
	falseAcceptFlag
	JSON   bool     `help:"Print one JSON line per image."`
	Images []string `arg:"" name:"image" help:"PNG, JPEG, BMP, TIFF or PGM files."`
}

// The results of an identification.
const (
	resultMatch      = "match"
	resultNoMatch    = "no_match"
	resultBadCapture = "bad_capture"
	resultError      = "error"
)

// identification is one line of output. Its JSON is described in docs/developer/veinlab.md.
type identification struct {
	File      string   `json:"file"`
	Result    string   `json:"result"`
	Reason    string   `json:"reason,omitempty"`
	Person    string   `json:"person,omitempty"`
	Hand      string   `json:"hand,omitempty"`
	Candidate string   `json:"candidate,omitempty"`
	Score     *float64 `json:"score,omitempty"`
	Threshold *float64 `json:"threshold,omitempty"`
	MS        *float64 `json:"ms,omitempty"`
}

func (c *identifyCmd) Run(ctx context.Context) error {
	var status error
	err := modelfile.Identify(ctx, c.Model, c.Images, float64(c.FalseAccept), func(answer modelfile.Identification) error {
		if answer.Err != nil {
			status = cli.Failed
		}
		line := newIdentification(answer)
		if c.JSON {
			return cli.JSON(os.Stdout, line)
		}
		_, err := fmt.Println(cli.Text(line.File + ": " + line.describe()))
		return err
	})
	return cmp.Or(err, status)
}

func newIdentification(result modelfile.Identification) identification {
	if result.Err != nil {
		return identification{File: result.File, Result: resultError, Reason: result.Err.Error()}
	}
	rounded := func(value float64) *float64 { return new(math.Round(value*1000) / 1000) }
	line, match := identification{File: result.File, MS: rounded(result.Took.Seconds() * 1000)}, result.Match
	switch {
	case result.Quality.Verdict != vein.Good:
		line.Result, line.Reason = resultBadCapture, string(result.Quality.Verdict)
	case match.Accepted:
		line.Result, line.Person, line.Hand = resultMatch, match.Person, match.Hand
	case match.Person == "":
		line.Result, line.Reason = resultNoMatch, "nobody_enrolled"
	default:
		line.Result, line.Reason = resultNoMatch, "below_threshold"
	}
	if match.Person != "" {
		line.Candidate, line.Score, line.Threshold = match.Person, rounded(match.Score), rounded(match.Threshold)
	}
	return line
}

func (line identification) describe() string {
	switch {
	case line.Result == resultError:
		return "error: " + line.Reason
	case line.Result == resultBadCapture:
		return "bad capture: " + modelfile.DescribeVerdict(vein.Verdict(line.Reason))
	case line.Candidate == "":
		return "no match: nobody is enrolled"
	}
	score := fmt.Sprintf("score %.2f, threshold %.2f", *line.Score, *line.Threshold)
	switch {
	case line.Result == resultNoMatch:
		return fmt.Sprintf("no match: nearest is %s (%s)", line.Candidate, score)
	case line.Hand != "":
		return fmt.Sprintf("match: %s, %s (%s)", line.Person, line.Hand, score)
	}
	return fmt.Sprintf("match: %s (%s)", line.Person, score)
}
