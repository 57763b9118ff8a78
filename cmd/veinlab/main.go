// Veinlab works on image files: it trains vein models, identifies hands with
// them, and measures how well and how fast that goes.
package main

import "veind/internal/cli"

type verbs struct {
	Synth synthCmd `cmd:"" help:"Generate a hand folder of people who do not exist."`
}

func main() {
	cli.Main("veinlab", "Build, try and measure hand-vein models from image files.", &verbs{})
}
