package main

import (
	"fmt"

	"github.com/alecthomas/kong"
	"github.com/willabides/kongplete"
)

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

Example:
  source <(veinctl completion bash)`
}

func (c completionCmd) Run(a *app) error {
	const bash = "complete -o default -C veinctl veinctl"
	script := map[string]string{
		"bash": bash,
		"zsh":  "autoload -U +X bashcompinit && bashcompinit\n" + bash,
		"fish": "complete -c veinctl -a '(env COMP_LINE=(commandline -cp) veinctl)'",
	}[c.Shell]
	return a.print(script, func() error {
		_, err := fmt.Println(script)
		return err
	})
}
