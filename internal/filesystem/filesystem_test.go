package filesystem

import "testing"

func TestKernelsWhoseNFSMissesFetches(t *testing.T) {
	for release, want := range map[string]bool{
		"4.18.0-553.66.1.el8_10.x86_64": false, "5.14.0-162.23.1.el9_1.x86_64": false, "5.14.0-284.30.1.el9_2.x86_64": true,
		"5.14.0-362.24.1.el9_3.x86_64": false, "5.15.0-200-generic": false, "5.19.0-50-generic": true, "6.1.12": true,
		"6.1.0-59-amd64": false, "6.1.100": false, "6.2.0-39-generic": true, "6.12.0-55.el10_0.x86_64": false,
	} {
		if KernelMissesFetches(release, "nfs4") != want || KernelMissesFetches(release, "xfs") {
			t.Errorf("%s: want %t for NFS alone", release, want)
		}
	}
}
