//go:build !unix

package main

import "errors"

func writeJoined(string, map[string][]byte, string, string) error {
	return errors.New("run 'veinctl join' on the door itself")
}
