package main

import (
	"fmt"
	"time"

	"veind/internal/bench"
)

type benchCmd struct {
	JSON    bool            `help:"Print JSON."`
	Pursuit benchPursuitCmd `cmd:"" help:"Time the pursuit on signals whose optimum is known."`
}

func benchTime(d time.Duration) string { return fmt.Sprintf("%.2f", bench.Milliseconds(d)) }
