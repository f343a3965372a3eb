package collector

import (
	"bytes"
	"cmp"
	"path"
	"strconv"
	"strings"
	"unique"

	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// ellipsis stands where a part of a path is missing.
const ellipsis = "..."

// walkedFile describes a file whose path the kernel read from its dentries.
func walkedFile(n *loader.Name) tracelog.File {
	fsType := string(n.FSType)
	if len(n.Subtype) > 0 {
		fsType += "." + string(n.Subtype)
	}
	f := tracelog.File{FSType: unique.Make(fsType).Value(), ID: n.FileID, Kind: n.Kind, BlockSize: n.BlockSize}
	if n.Internal {
		f.Path = internalPath(n)
		return f
	}
	var joined strings.Builder
	joined.Grow(len(ellipsis) + len(n.Text) + 1)
	if n.Cut {
		f.Flags |= tracelog.PathCut
		joined.WriteString(ellipsis)
	}
	if n.OutsideRoot {
		f.Flags |= tracelog.OutsideRoot
	}
	left, mountEnd := bytes.Count(n.Text, []byte{0}), 0
	for text := n.Text; len(text) > 0; left-- {
		start := bytes.LastIndexByte(text[:len(text)-1], 0) + 1
		joined.WriteByte('/')
		joined.Write(text[start : len(text)-1])
		if text = text[:start]; left > n.BelowMount {
			mountEnd = joined.Len()
		}
	}
	if joined.Len() == 0 {
		joined.WriteByte('/')
	}
	f.Path = joined.String()
	if mountEnd > 0 || !n.Cut {
		f.Mount = f.Path[:max(mountEnd, 1)]
	}
	return f
}

// internalPath names a file that is in no folder, much as /proc/PID/fd does.
func internalPath(n *loader.Name) string {
	inode := ":[" + strconv.FormatUint(n.FileID.Inode, 10) + "]"
	switch n.Kind {
	case tracelog.KindPipe:
		return "pipe" + inode
	case tracelog.KindSocket:
		return "socket" + inode
	default:
		return string(n.FSType) + ":" + string(bytes.TrimSuffix(n.Text, []byte{0}))
	}
}

// argumentFile describes a path that a call named, starting from base if it is relative.
func argumentFile(n *loader.Name, base *tracelog.File) tracelog.File {
	var f tracelog.File
	folder := "/"
	switch {
	case base != nil && base.Flags&tracelog.PathLost != 0:
		return tracelog.File{Flags: tracelog.PathLost}
	case base != nil:
		folder, f.Flags = base.Path, base.Flags&^tracelog.StorageUncounted
	case !bytes.HasPrefix(n.Text, []byte("/")): // the descriptor was bad
		folder, f.Flags = ellipsis, tracelog.PathCut
	}
	f.Path = join(folder, string(n.Text))
	if n.Cut {
		f.Path += ellipsis
		f.Flags |= tracelog.PathCut
	}
	return f
}

// linkTarget makes the relative target of a new symbolic link absolute, starting from the folder of the link.
func linkTarget(link, target *tracelog.File) *tracelog.File {
	if link == nil || target == nil || link.Flags&tracelog.PathLost != 0 {
		return target
	}
	relative, ok := strings.CutPrefix(target.Path, ellipsis)
	if !ok {
		return target
	}
	folder := link.Path[:max(strings.LastIndexByte(link.Path, '/'), 0)]
	return &tracelog.File{Path: cmp.Or(folder+relative, "/"), Flags: link.Flags}
}

// join appends a relative path to a folder whose own path has no symbolic links. A leading ".." can therefore be
// resolved. A later one is kept, because the component before it may be a link.
func join(folder, relative string) string {
	var joined strings.Builder
	for part := range strings.SplitSeq(relative, "/") {
		switch {
		case part == "" || part == ".":
		case part == ".." && joined.Len() == 0 && folder != ellipsis:
			folder = path.Dir(folder)
		default:
			if joined.Len() == 0 {
				joined.Grow(len(folder) + 1 + len(relative))
				joined.WriteString(strings.TrimSuffix(folder, "/"))
			}
			joined.WriteByte('/')
			joined.WriteString(part)
		}
	}
	if joined.Len() == 0 {
		return folder
	}
	return joined.String()
}
