package config

import (
	"os"
	"reflect"
	"regexp"
	"strings"
	"testing"
)

// settings lists the keys of a table, and of those within it.
func settings(table reflect.Type, prefix string) (keys []string) {
	for field := range table.Fields() {
		key := field.Tag.Get("toml")
		if key == "" {
			continue
		}
		var within []string
		if field.Type.Kind() == reflect.Struct {
			within = settings(field.Type, key+".")
		}
		if keys = append(keys, within...); within == nil {
			keys = append(keys, prefix+key)
		}
	}
	return keys
}

func TestThePackagedFileShowsEverySettingWithItsDefault(t *testing.T) {
	text, err := os.ReadFile("../../../packaging/config.toml")
	if err != nil {
		t.Fatal(err)
	}
	for _, key := range settings(reflect.TypeFor[Config](), "") {
		if !strings.Contains(string(text), "\n#"+key[strings.Index(key, ".")+1:]+" = ") {
			t.Errorf("%s is missing", key)
		}
	}
	got, err := parse("config.toml", regexp.MustCompile(`(?m)^#(\w)`).ReplaceAll(text, []byte("$1")))
	// The defaults of these depend on the node, or are empty.
	got.Rings, got.RingSize, got.PinDir, got.Disable, got.Policy.Users, got.Policy.Groups = 0, 0, "", nil, nil, nil
	if err != nil || !reflect.DeepEqual(got, defaults()) {
		t.Errorf("with every setting in force: %+v, %v", got, err)
	}
}
