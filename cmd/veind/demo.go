package main

import (
	"context"
	"os"

	"veind/internal/demo"
)

type demoCmd struct{}

func (demoCmd) Help() string {
	return "Starts a private Mosquitto and the daemon in a temporary folder, and ends by itself."
}

func (demoCmd) Run(ctx context.Context) error { return demo.Run(ctx, os.Stdout) }
