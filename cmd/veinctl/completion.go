package main

import (
	"embed"
	"os"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"
)

// completions are also what the Debian package installs.
//
//go:embed completions
var completions embed.FS

// completing answers the shell, and exits, if it is the shell that asks.
func completing(parser *kong.Kong) error {
	kongplete.Complete(parser)
	return nil
}

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (completionCmd) Help() string {
	return `The Debian package has done this already.

Examples:
  source <(veinctl completion bash)
  source <(veinctl completion zsh)
  veinctl completion fish | source`
}

func (c completionCmd) Run(a *app) error {
	script, err := completions.ReadFile("completions/veinctl." + c.Shell)
	if err != nil {
		return err
	}
	return a.print(string(script), func() error {
		_, err := os.Stdout.Write(script)
		return err
	})
}
