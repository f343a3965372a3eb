// Package filesystem is the one table of what is known about each type of file system. docs/filesystems.md has the
// evidence.
package filesystem

import "strings"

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
	// Pseudo means that it holds no files of a user's.
	Pseudo
)

const (
	disk    = CountsFetches | FaultsFromCache
	memory  = CountsFetches // nothing is fetched, but from swap
	kernel  = memory | Pseudo
	cluster = Shared | SharedInodes
)

var known = map[string]Traits{
	"ext2": disk, "ext3": disk, "ext4": disk, "xfs": disk, "btrfs": disk, "f2fs": disk, "vfat": disk,
	"tmpfs": memory, "ramfs": memory, "hugetlbfs": memory,
	// These decompress, or hand a read on to a layer that may be of any type.
	"squashfs": FaultsFromCache, "erofs": FaultsFromCache, "overlay": FaultsFromCache,

	"nfs": disk | cluster, "nfs4": disk | cluster,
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

// Base returns a type without its subtype.
func Base(fsType string) string {
	base, _, _ := strings.Cut(fsType, ".")
	return base
}
