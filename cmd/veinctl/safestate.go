package main

import (
	"errors"
	"fmt"
	"runtime"

	"veind/config"
	"veind/gpio"
	"veind/internal/board"
)

type safeStateCmd struct{}

func (safeStateCmd) Help() string {
	return `A Raspberry Pi keeps driving a pin after its program has died, so the service
runs this whenever the daemon stops. A running daemon holds the pins, and is left alone.

    veinctl safe-state --config /etc/veind/veind.toml`
}

func (safeStateCmd) Run(a *app) error {
	if runtime.GOOS != "linux" {
		return errors.New("safe-state works on the door itself, under Linux")
	}
	// A mistake elsewhere in the file must not leave the relay on.
	cfg, configErr := config.Load(a.configPath())
	wiring := board.Wiring(cfg)
	if cfg.GPIO.Driver == config.SimBoard {
		wiring = gpio.Wiring{}
	}
	if err := errors.Join(gpio.MakeSafe(wiring), configErr); err != nil {
		return fmt.Errorf("the outputs may not all be safe: %w", err)
	}
	if cfg.GPIO.Driver == config.SimBoard {
		return a.say(map[string]bool{"safe": true}, "The board is simulated, so no pin was touched.")
	}
	return a.say(map[string]bool{"safe": true}, "The door is locked; ring, lights and buzzer are off.")
}
