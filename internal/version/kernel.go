package version

import "fmt"

// Kernel holds the numbers of a kernel release. Build is the distribution's number, such as 553 in 4.18.0-553.el8_10.
type Kernel struct{ Major, Minor, Patch, Build int }

// ParseKernel reads a release as `uname -r` prints it. Numbers that the text lacks are zero.
func ParseKernel(release string) (k Kernel) {
	_, _ = fmt.Sscanf(release, "%d.%d.%d-%d", &k.Major, &k.Minor, &k.Patch, &k.Build)
	return k
}
