//go:build linux && !arm64

package main

import "golang.org/x/sys/unix"

// arm64 has only the *at forms of these calls.
func init() { callSets["legacy"] = legacyCalls }

func legacyCalls(dir string) {
	sub, file := dir+"/sub", dir+"/sub/file"
	stat := make([]byte, 256)

	expect("mkdir", "mkdir", sub).returns(raw(unix.SYS_MKDIR, "sub", 0o755))
	expect("open", "creat", file).returns(raw(unix.SYS_CREAT, "sub/file", 0o644))
	folder := expect("open", "open", sub).returns(raw(unix.SYS_OPEN, sub, unix.O_DIRECTORY))
	expect("readdir", "getdents", sub).size(1024).lists(raw(unix.SYS_GETDENTS, folder, make([]byte, 1024), 1024))
	expect("stat", "stat", file).returns(raw(unix.SYS_STAT, "sub/file", stat))
	expect("stat", "lstat", file).returns(raw(unix.SYS_LSTAT, file, stat))
	expect("access", "access", file).returns(raw(unix.SYS_ACCESS, "sub/file", unix.R_OK))
	expect("chmod", "chmod", file).returns(raw(unix.SYS_CHMOD, "sub/file", 0o600))
	// On a 32-bit ABI these two take 16-bit ids.
	expect("chown", "chown", file).optional().returns(raw(unix.SYS_CHOWN, "sub/file", 0, 0))
	expect("chown", "lchown", file).optional().returns(raw(unix.SYS_LCHOWN, file, 0, 0))
	expect("utimes", "utimes", file).returns(raw(unix.SYS_UTIMES, "sub/file", 0))
	expect("utimes", "futimesat", file).returns(raw(unix.SYS_FUTIMESAT, folder, "file", 0))
	expect("symlink", "symlink", dir+"/link").to(file).returns(raw(unix.SYS_SYMLINK, "sub/file", "link"))
	expect("readlink", "readlink", dir+"/link").returns(raw(unix.SYS_READLINK, "link", stat, len(stat)))
	expect("mknod", "mknod", dir+"/node").returns(raw(unix.SYS_MKNOD, "node", unix.S_IFREG|0o644, 0))
	replaced := create(dir+"/replaced", 0)
	must(raw(unix.SYS_DUP2, replaced, replaced)) // closes nothing
	expect("close", "dup2", dir+"/replaced").returns(raw(unix.SYS_DUP2, folder, replaced))
	expect("link", "link", file).to(dir + "/a").returns(raw(unix.SYS_LINK, "sub/file", "a"))
	expect("rename", "rename", dir+"/a").to(dir + "/b").returns(raw(unix.SYS_RENAME, "a", dir+"/b"))
	expect("rmdir", "rmdir", sub).fails(unix.ENOTEMPTY).returns(raw(unix.SYS_RMDIR, "sub"))
	expect("unlink", "unlink", dir+"/b").returns(raw(unix.SYS_UNLINK, "b"))
	expect("unlink", "unlink", file).returns(raw(unix.SYS_UNLINK, "sub/file"))
	expect("rmdir", "rmdir", sub).returns(raw(unix.SYS_RMDIR, "sub"))
}
