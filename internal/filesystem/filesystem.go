// Package filesystem holds what is known about each type of file system, and finds the mount that holds a path.
// docs/filesystems.md has the evidence for the table of types.
package filesystem

import (
	"strings"

	"github.com/hpc-iotrace/iotrace/internal/version"
)

// Traits are what is known to hold for a type. The zero value claims nothing, and is that of an unlisted type.
type Traits uint8

// The traits.
const (
	// CountsFetches means that the kernel charges a thread with what its reads and faults fetch from storage.
	CountsFetches Traits = 1 << iota
	// FaultsFromCache means that the page cache serves every fault, and so the filemap tracepoints see it.
	FaultsFromCache
	// Shared means that one path is one file on all nodes.
	Shared
	// SharedInodes means that all nodes also give that file the same inode number.
	SharedInodes
	// Striped means that each file has a layout, in Lustre's extended attribute.
	Striped
	// Pseudo means that it holds no user's files, as with proc and sysfs.
	Pseudo
	// Local means that each node has its own files, even under the same path.
	Local
)

const (
	disk    = CountsFetches | FaultsFromCache | Local
	memory  = CountsFetches | Local // nothing is fetched, but from swap
	kernel  = memory | Pseudo
	cluster = Shared | SharedInodes
)

var known = map[string]Traits{
	"ext2": disk, "ext3": disk, "ext4": disk, "xfs": disk, "btrfs": disk, "f2fs": disk, "vfat": disk,
	"tmpfs": memory, "ramfs": memory, "hugetlbfs": memory,
	// These decompress, or hand a read on to a layer that may be of any type.
	"squashfs": FaultsFromCache, "erofs": FaultsFromCache, "overlay": FaultsFromCache | Local,

	"nfs": CountsFetches | FaultsFromCache | cluster, "nfs4": CountsFetches | FaultsFromCache | cluster,
	"lustre": cluster | FaultsFromCache | Striped,
	"ceph":   cluster | FaultsFromCache, "cifs": cluster | FaultsFromCache, "9p": cluster | FaultsFromCache,
	"gpfs": cluster, "beegfs": cluster, "panfs": cluster, "wekafs": cluster, "pvfs2": cluster, "dvs": cluster,
	"gfs2": cluster, "ocfs2": cluster, "smb3": cluster, "virtiofs": cluster,

	// Each FUSE client may number the inodes for itself.
	"fuse": FaultsFromCache, "fuseblk": FaultsFromCache,
	"fuse.daos": FaultsFromCache | Shared, "fuse.glusterfs": FaultsFromCache | Shared, "fuse.ceph-fuse": FaultsFromCache | Shared,
	"fuse.juicefs": FaultsFromCache | Shared, "fuse.sshfs": FaultsFromCache | Shared,

	"proc": kernel, "sysfs": kernel, "cgroup": kernel, "cgroup2": kernel, "devpts": kernel, "devtmpfs": kernel,
	"debugfs": kernel, "tracefs": kernel, "securityfs": kernel, "selinuxfs": kernel, "bpf": kernel, "nsfs": kernel,
	"mqueue": kernel, "pstore": kernel, "configfs": kernel, "fusectl": kernel, "binfmt_misc": kernel, "autofs": kernel,
	"efivarfs": kernel, "rpc_pipefs": kernel, "pipefs": kernel, "sockfs": kernel, "anon_inodefs": kernel,
}

// Has reports whether a type, named as in /proc/mounts, is known to have the traits. An unlisted subtype, as in
// fuse.squashfuse, has those of its type.
func Has(fsType string, traits Traits) bool {
	has, listed := known[fsType]
	if !listed {
		has = known[Base(fsType)]
	}
	return has&traits == traits
}

// KernelMissesFetches reports whether a kernel, named as by uname -r, is an exception to [CountsFetches] for a type.
// The kernel stopped counting NFS fetches when NFS read-ahead was rewritten, and a fix followed a year later.
func KernelMissesFetches(release, fsType string) bool {
	if fsType != "nfs" && fsType != "nfs4" {
		return false
	}
	k := version.ParseKernel(release)
	const rhel91, rhel93, fixedPatch = 162, 362, 22
	switch series := k.Major*1000 + k.Minor; {
	case strings.Contains(release, ".el9") && series == 5014:
		return rhel91 < k.Build && k.Build < rhel93
	case series == 6001:
		return 0 < k.Patch && k.Patch < fixedPatch // Debian's are all called 6.1.0
	default:
		return 5018 <= series && series < 6003
	}
}

// Base returns a type without its subtype.
func Base(fsType string) string {
	base, _, _ := strings.Cut(fsType, ".")
	return base
}
