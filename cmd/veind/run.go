package main

import (
	"context"
	"os"

	"veind/internal/daemon"
)

type runCmd struct {
	configFlag
}

func (c runCmd) Run(ctx context.Context) error {
	cfg, err := c.load()
	if err != nil {
		return err
	}
	return daemon.Run(ctx, cfg, os.Stderr)
}
