package eventfmt

import "strconv"

// Logs hold Linux's numbers, those of x86-64 where architectures differ, whichever system reads them.

type bitName struct {
	bits int64
	name string
}

var accessModes = [...]string{"O_RDONLY", "O_WRONLY", "O_RDWR", "O_ACCMODE"}

// A name that covers several bits must come before the names of those bits. O_LOV_DELAY_CREATE is how Lustre's library
// creates a file without a layout: O_NOCTTY with O_ASYNC, and in older releases one more bit.
var openFlags = []bitName{
	{0o100020400, "O_LOV_DELAY_CREATE"}, {0o20400, "O_LOV_DELAY_CREATE"},
	{0o100, "O_CREAT"}, {0o200, "O_EXCL"}, {0o400, "O_NOCTTY"}, {0o1000, "O_TRUNC"}, {0o2000, "O_APPEND"},
	{0o4000, "O_NONBLOCK"}, {0o4010000, "O_SYNC"}, {0o10000, "O_DSYNC"}, {0o20000, "O_ASYNC"}, {0o40000, "O_DIRECT"},
	{0o100000, "O_LARGEFILE"}, {0o20200000, "O_TMPFILE"}, {0o200000, "O_DIRECTORY"}, {0o400000, "O_NOFOLLOW"},
	{0o1000000, "O_NOATIME"}, {0o2000000, "O_CLOEXEC"}, {0o10000000, "O_PATH"},
}

var accessChecks = []bitName{{4, "R_OK"}, {2, "W_OK"}, {1, "X_OK"}}

var fallocateModes = []bitName{
	{0x01, "FALLOC_FL_KEEP_SIZE"}, {0x02, "FALLOC_FL_PUNCH_HOLE"}, {0x08, "FALLOC_FL_COLLAPSE_RANGE"},
	{0x10, "FALLOC_FL_ZERO_RANGE"}, {0x20, "FALLOC_FL_INSERT_RANGE"}, {0x40, "FALLOC_FL_UNSHARE_RANGE"},
}

var whences = [...]string{"SEEK_SET", "SEEK_CUR", "SEEK_END", "SEEK_DATA", "SEEK_HOLE"}

var (
	protections   = []bitName{{1, "PROT_READ"}, {2, "PROT_WRITE"}, {4, "PROT_EXEC"}}
	mapTypes      = []bitName{{3, "MAP_SHARED_VALIDATE"}, {1, "MAP_SHARED"}, {2, "MAP_PRIVATE"}}
	faultAccesses = [...]string{"read", "write"}
	faultKinds    = [...]string{"minor", "major"}
)

var flockOperations = []bitName{{1, "LOCK_SH"}, {2, "LOCK_EX"}, {8, "LOCK_UN"}, {4, "LOCK_NB"}}

var lockCommands = map[int64]string{
	5: "F_GETLK", 6: "F_SETLK", 7: "F_SETLKW", 12: "F_GETLK64", 13: "F_SETLK64", 14: "F_SETLKW64",
	36: "F_OFD_GETLK", 37: "F_OFD_SETLK", 38: "F_OFD_SETLKW",
}

var lockTypes = map[int64]string{0: "F_RDLCK", 1: "F_WRLCK", 2: "F_UNLCK"}

var advices = map[int64]string{
	0: "POSIX_FADV_NORMAL", 1: "POSIX_FADV_RANDOM", 2: "POSIX_FADV_SEQUENTIAL", 3: "POSIX_FADV_WILLNEED",
	4: "POSIX_FADV_DONTNEED", 5: "POSIX_FADV_NOREUSE",
}

var msyncFlags = []bitName{{1, "MS_ASYNC"}, {4, "MS_SYNC"}, {2, "MS_INVALIDATE"}}

var syncRangeFlags = []bitName{{1, "SYNC_FILE_RANGE_WAIT_BEFORE"}, {2, "SYNC_FILE_RANGE_WRITE"}, {4, "SYNC_FILE_RANGE_WAIT_AFTER"}}

// appendBits adds the names of bits to the list that starts at b[start]. Bits without a name follow in hexadecimal.
func appendBits(b []byte, start int, bits int64, names []bitName) []byte {
	if len(b) > start {
		b = append(b, '|')
	}
	for _, n := range names {
		if bits&n.bits == n.bits {
			b, bits = append(append(b, n.name...), '|'), bits&^n.bits
		}
	}
	if bits == 0 {
		return b[:max(len(b)-len("|"), start)]
	}
	return strconv.AppendUint(append(b, "0x"...), uint64(bits), 16)
}
