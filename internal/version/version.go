// Package version names this build.
package version

import "runtime/debug"

// These are set as in -ldflags "-X github.com/hpc-iotrace/iotrace/internal/version.release=1.2.3".
var release, commit string

// String returns the release given to the linker, or else the version that Go derived from the checkout.
func String() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

// Commit returns the commit that was built, with "+dirty" if the checkout had changes, or "unknown".
func Commit() string {
	if commit != "" {
		return commit
	}
	revision, suffix := "unknown", ""
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				revision = setting.Value[:min(len(setting.Value), 12)]
			} else if setting.Key == "vcs.modified" && setting.Value == "true" {
				suffix = "+dirty"
			}
		}
	}
	return revision + suffix
}
