// Package version names this build.
package version

import "runtime/debug"

// release is set with -ldflags "-X github.com/hpc-iotrace/iotrace/internal/version.release=1.2.3".
var release string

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
