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
	expect("link", "link", file).to(dir + "/a").returns(raw(unix.SYS_LINK, "sub/file", "a"))
	expect("rename", "rename", dir+"/a").to(dir + "/b").returns(raw(unix.SYS_RENAME, "a", dir+"/b"))
	expect("rmdir", "rmdir", sub).fails(unix.ENOTEMPTY).returns(raw(unix.SYS_RMDIR, "sub"))
	expect("unlink", "unlink", file).returns(raw(unix.SYS_UNLINK, "sub/file"))
	expect("rmdir", "rmdir", sub).returns(raw(unix.SYS_RMDIR, "sub"))
}
