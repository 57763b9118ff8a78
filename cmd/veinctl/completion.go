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

Examples:
  source <(veinctl completion bash)
  source <(veinctl completion zsh)
  veinctl completion fish | source`
}

func (c completionCmd) Run(a *app) error {
	const bash = "complete -o default -C veinctl veinctl"
	script := map[string]string{
		"bash": bash,
		"zsh":  "autoload -U +X compinit bashcompinit; (( $+functions[compdef] )) || compinit; bashcompinit\n" + bash,
		"fish": "complete -c veinctl -n __fish_use_subcommand -f\ncomplete -c veinctl -a '(env COMP_LINE=(commandline -cp) veinctl)'",
	}[c.Shell]
	return a.print(script, func() error {
		_, err := fmt.Println(script)
		return err
	})
}
