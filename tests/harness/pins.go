//go:build linux

package harness

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/cilium/ebpf/link"
	"golang.org/x/sys/unix"
)

// pinDir returns a BPF file system that is mounted nowhere, and goes with its owner however that ends.
func pinDir(owner T) (string, error) {
	config, err := unix.Fsopen("bpf", unix.FSOPEN_CLOEXEC)
	if err != nil {
		return "", os.NewSyscallError("fsopen", err)
	}
	defer unix.Close(config)
	if err := unix.FsconfigCreate(config); err != nil {
		return "", os.NewSyscallError("fsconfig", err)
	}
	mount, err := unix.Fsmount(config, unix.FSMOUNT_CLOEXEC, 0)
	if err != nil {
		return "", os.NewSyscallError("fsmount", err)
	}
	owner.Cleanup(func() { _ = unix.Close(mount) })
	return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), mount), nil
}

// PinnedLinks returns the ids of the links that a daemon has pinned, of which there must be some.
func PinnedLinks(t T, pins string) (ids []link.ID) {
	t.Helper()
	paths, err := filepath.Glob(pins + "/*/*/links/*")
	if len(paths) == 0 {
		t.Fatalf("no links are pinned in %s (%v)", pins, err)
	}
	for _, path := range paths {
		l, err := link.LoadPinnedLink(path, nil)
		Check(t, err)
		info, err := l.Info()
		Check(t, errors.Join(err, l.Close()))
		ids = append(ids, info.ID)
	}
	return ids
}

// AwaitDetached waits until the kernel has none of the links.
func AwaitDetached(t T, ids []link.ID) {
	t.Helper()
	for _, id := range ids {
		Await(t, fmt.Sprint("the end of link ", id), func() bool {
			l, err := link.NewFromID(id)
			if err == nil {
				Check(t, l.Close())
			}
			return errors.Is(err, os.ErrNotExist)
		})
	}
}
