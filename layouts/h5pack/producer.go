package h5pack

import (
	"regexp"
	"runtime/debug"
	"strings"
	"time"
)

// reservedAttributes are those of the root that a user cannot set.
var reservedAttributes = []string{"producer", "creation_date", "source", "is_virtual"}

// producerAttributes returns the attributes that say what made a file, and when.
func producerAttributes() map[string]any {
	version := ""
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(build.Deps, &build.Main) {
			if module.Path == "github.com/sheaf/sheaf" {
				version = strings.TrimPrefix(module.Version, "v")
			}
		}
	}
	// h5pack parses this as a Python version, in which only words and dots may follow the plus.
	local := regexp.MustCompile(`[[:alnum:]]+`).FindAllString("sheaf "+version, -1)
	return map[string]any{
		"producer":      "h5pack 1.3.0+" + strings.Join(local, "."),
		"creation_date": time.Now().Format(time.DateTime),
	}
}
