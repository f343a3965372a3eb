package writer

import (
	"cmp"
	"time"

	"golang.org/x/sys/unix"

	"github.com/hpc-iotrace/iotrace/internal/filesystem"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// layoutTimeout is how long all footers together wait for layouts. A hung lookup must not keep the logs from ending.
const layoutTimeout = 2 * time.Second

// layouts looks up each file once. The lookups run one at a time in the background.
type layouts struct {
	byFile  map[tracelog.FileID]*lookup
	last    *lookup
	expired chan struct{} // nil until the first footer
}

type lookup struct {
	done   chan struct{}
	layout *tracelog.Layout // nil if it could not be read; valid after done
}

func (l *layouts) find(f *tracelog.File) *lookup {
	if known := l.byFile[f.ID]; known != nil {
		return known
	}
	before, next := l.last, &lookup{done: make(chan struct{})}
	l.last, l.byFile[f.ID] = next, next
	go func() {
		defer close(next.done)
		if before != nil {
			<-before.done
		}
		next.layout = readLayout(cmp.Or(f.HostPath, f.Path), f.ID)
	}()
	return next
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
	if l.expired == nil && len(lookups) > 0 {
		l.expired = make(chan struct{})
		time.AfterFunc(layoutTimeout, func() { close(l.expired) })
	}
	for _, each := range lookups {
		select {
		case <-each.done:
		case <-l.expired:
		}
		select {
		case <-each.done:
			if each.layout != nil {
				found = append(found, *each.layout)
			}
		default:
		}
	}
	return found
}
