package config

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pelletier/go-toml/v2"
)

func TestManualHasEveryKeyAndItsDefault(t *testing.T) {
	manual, err := os.ReadFile("../docs/installer/configuration.md")
	if err != nil {
		t.Fatal(err)
	}
	documented := map[string]string{}
	for _, row := range regexp.MustCompile("(?m)^\\| `([a-z0-9_.]+)` \\| `?(.*?)`? ?\\|").FindAllStringSubmatch(string(manual), -1) {
		documented[row[1]] = row[2]
	}

	for key, value := range fields() {
		section, name := splitKey(key)
		row := key
		if strings.HasPrefix(section, "gpio.") { // a field of a pin
			if row = name; name == "active" {
				row = section
			}
		} else if isTable(value.Type()) {
			continue
		}
		given, found := documented[row]
		if !found {
			t.Errorf("%s is not in the manual", key)
		} else if !spells(given, value) {
			t.Errorf("the manual gives the default of %s as %s, but it is %v", key, given, value)
		}
	}
	for row := range documented {
		_, isKey := typeOf(row)
		_, ofInput := typeOf("gpio.fire." + row)
		_, ofRing := typeOf("gpio.ring." + row)
		if !isKey && !ofInput && !ofRing {
			t.Errorf("the manual has %s, which is no key", row)
		}
	}
}

// spells reports whether text is value in TOML. No text is the zero value.
func spells(text string, value reflect.Value) bool {
	if text == "" {
		return value.IsZero()
	}
	table := reflect.New(reflect.StructOf([]reflect.StructField{{Name: "V", Type: value.Type()}}))
	return toml.Unmarshal([]byte("v = "+text), table.Interface()) == nil && reflect.DeepEqual(table.Elem().Field(0).Interface(), value.Interface())
}

func TestSampleShowsEveryKeyAndItsDefault(t *testing.T) {
	uncommented := regexp.MustCompile(`(?m)^#([a-z])`).ReplaceAllString(Sample, "$1")
	shown := map[string]bool{}
	for _, at := range locate([]byte(uncommented)) {
		shown[at.key] = true
	}
	for key := range fields() {
		if section, _ := splitKey(key); !shown[key] && !strings.HasPrefix(section, "gpio.") {
			t.Errorf("%s is not in the sample", key)
		}
	}

	// Where there is no default, the sample shows an example.
	examples := cmp.FilterPath(func(p cmp.Path) bool {
		plain, _ := p.Last().Values()
		return plain.IsValid() && plain.IsZero() && (plain.Kind() == reflect.String || plain.Kind() == reflect.Slice)
	}, cmp.Ignore())
	if diff := cmp.Diff(mustParse(t, Sample), mustParse(t, uncommented), examples); diff != "" {
		t.Errorf("the sample's comments are not the defaults (-default +sample):\n%s", diff)
	}
}
