package main

import (
	"context"

	"veind/internal/control"
)

type statusCmd struct{}

func (statusCmd) Run(ctx context.Context, a *app) error {
	status, err := call(ctx, a, control.Verb[control.None, control.None]("status"), control.None{})
	if err != nil {
		return err
	}
	return a.say(status, "veind is running")
}
