package config

import (
	_ "embed" // for the sample
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// Sample is a valid file that shows and explains every key.
//
//go:embed sample.toml
var Sample string

// Setting is a value for a key such as "site" or "mqtt.broker". The value has
// the type of the key's field in Config.
type Setting struct {
	Key   string
	Value any
}

// Edit returns text with the settings made, and its other lines as they were.
// A setting takes the place of the key's line, or of its commented-out line.
// Parse tells whether the result is valid.
func Edit(text string, settings ...Setting) (string, error) {
	decoded, err := toUTF8([]byte(text))
	if err != nil {
		return "", err
	}
	lines := strings.Split(strings.TrimSuffix(string(decoded), "\n"), "\n")
	for _, s := range settings {
		if _, known := typeOf(s.Key); !known {
			return "", fmt.Errorf("%s: unknown key", s.Key)
		}
		section, name := splitKey(s.Key)
		var line strings.Builder
		if err := toml.NewEncoder(&line).SetTablesInline(true).Encode(map[string]any{name: s.Value}); err != nil {
			return "", fmt.Errorf("%s: %w", s.Key, err)
		}
		lines = setLine(lines, section, name, strings.TrimSpace(line.String()))
	}
	return strings.Join(lines, "\n") + "\n", nil
}

func setLine(lines []string, section, name, line string) []string {
	start, found := 0, section == ""
	for _, at := range locate([]byte(strings.Join(lines, "\n") + "\n")) {
		switch at.key {
		case joinKey(section, name):
			lines[at.line-1] = line
			return lines
		case section:
			start, found = at.line, true
		}
	}
	if !found {
		return append(lines, "", "["+section+"]", line)
	}
	for i := start; i < len(lines) && !strings.HasPrefix(strings.TrimSpace(lines[i]), "["); i++ {
		if strings.HasPrefix(lines[i], "#"+name+" =") {
			lines[i] = line
			return lines
		}
	}
	return slices.Insert(lines, start, line)
}
