package writer

import (
	"cmp"
	"math"
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// layoutTimeout is how long all footers together wait for layouts. A hung lookup must not keep the logs from ending.
const layoutTimeout = 2 * time.Second

// layouts looks up each file when asked to, and once more at the end if its layout could still grow. The lookups run one
// at a time in the background.
type layouts struct {
	read    func(path string, id tracelog.FileID) *tracelog.Layout
	byFile  map[tracelog.FileID]*lookup
	idle    chan struct{} // closed once the lookups so far are done; nil before the first
	expired chan struct{} // nil until the first footer
}

type lookup struct {
	path   string
	layout atomic.Pointer[tracelog.Layout] // nil until it has been read
}

func (l *layouts) find(f *tracelog.File) *lookup {
	if l.byFile[f.ID] == nil {
		l.byFile[f.ID] = &lookup{path: cmp.Or(f.HostPath, f.Path)}
		l.refresh(f.ID, func(*tracelog.Layout) bool { return true })
	}
	return l.byFile[f.ID]
}

// refresh queues a lookup, which is made only if needed approves of the layout that is known by then.
func (l *layouts) refresh(id tracelog.FileID, needed func(known *tracelog.Layout) bool) {
	file, before, done := l.byFile[id], l.idle, make(chan struct{})
	l.idle = done
	go func() {
		defer close(done)
		if before != nil {
			<-before
		}
		if known := file.layout.Load(); needed(known) {
			file.layout.Store(cmp.Or(l.read(file.path, id), known))
		}
	}()
}

// readLayout returns nil for a file that is gone, or that another has replaced.
func readLayout(path string, id tracelog.FileID) *tracelog.Layout {
	const largestAttribute = 64 << 10
	value := make([]byte, largestAttribute)
	size, err := unix.Lgetxattr(path, filesystem.LayoutAttribute, value)
	var stat unix.Statx_t
	// Asking for more than the inode would have Lustre fetch the size from every target.
	if err != nil || unix.Statx(unix.AT_FDCWD, path, unix.AT_SYMLINK_NOFOLLOW|unix.AT_STATX_DONT_SYNC, unix.STATX_INO, &stat) != nil || stat.Ino != id.Inode {
		return nil
	}
	components, err := filesystem.ParseLayout(value[:size])
	if err != nil {
		return nil
	}
	return &tracelog.Layout{File: id, Components: components}
}

// results returns the layouts that were found in time.
func (l *layouts) results(lookups []*lookup) (found []tracelog.Layout) {
	if len(lookups) == 0 {
		return nil
	}
	if l.expired == nil {
		l.expired = make(chan struct{})
		time.AfterFunc(layoutTimeout, func() { close(l.expired) })
		for id := range l.byFile {
			l.refresh(id, func(known *tracelog.Layout) bool { return known != nil && known.Reach() < math.MaxInt64 })
		}
	}
	select {
	case <-l.idle:
	case <-l.expired:
	}
	for _, each := range lookups {
		if layout := each.layout.Load(); layout != nil {
			found = append(found, *layout)
		}
	}
	return found
}
