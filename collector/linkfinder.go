package collector

import (
	"cmp"
	"path"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hpc-iotrace/iotrace/internal/options"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// LookUp says what a path is, without following a symbolic link at its end, and gives the text of such a link. The
// kind is [tracelog.KindUnknown] if nothing can be found there. An error means that no more paths can be looked up.
// It is called for one path at a time, and may block.
type LookUp func(path string) (kind tracelog.FileKind, target string, err error)

// These bound a capture's memory, and the load that it puts on the job's file systems.
const (
	maxFolderLookups = 1 << 15
	maxFileLookups   = 1 << 12
	maxMadeLinks     = 1 << 14
	maxRechecks      = 1 << 10
	maxLookupBytes   = 8 << 20
)

// maxHops is how many links Linux follows in one path.
const maxHops = 40

// viewPath is a path as a task sees it. mounts is nil outside a container.
type viewPath struct {
	mounts *mountTable
	path   string
}

// entry is what was found at a path whose folders are not links.
type entry struct {
	looked      bool
	kind        tracelog.FileKind // of anything but a link that was found there
	first, last string            // the targets of the links that were there
}

// linkFinder finds the symbolic links in the paths that a capture's tasks name. It looks each component up once, in the
// background and as soon as it is named, because a link may be gone by the end. Its methods never wait for a lookup
// unless they say so.
type linkFinder struct {
	lookUp       LookUp
	queued, done atomic.Int64 // count the jobs
	made         atomic.Int64 // the number of the last job that may change where any path leads
	found        atomic.Int64 // counts the links

	mu                   sync.Mutex
	entries              map[viewPath]entry
	asked                map[viewPath]bool
	folders, files, text int // what was spent of the bounds
	links                int
	jobs                 []func()
	idle                 chan struct{} // nil unless jobs are being done; closed when they are
	failed               bool
}

// newLinkFinder returns nil if there is no way to look paths up.
func newLinkFinder(lookUp LookUp) *linkFinder {
	if lookUp == nil {
		return nil
	}
	return &linkFinder{lookUp: lookUp, entries: map[viewPath]entry{}, asked: map[viewPath]bool{}}
}

// enqueue needs mu held, as the job will have it.
func (l *linkFinder) enqueue(job func()) {
	l.queued.Add(1)
	if l.jobs = append(l.jobs, job); l.idle == nil {
		l.idle = make(chan struct{})
		go l.work()
	}
}

func (l *linkFinder) work() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for len(l.jobs) > 0 {
		job := l.jobs[0]
		l.jobs = l.jobs[1:]
		if job(); !l.failed {
			l.done.Add(1)
		}
	}
	close(l.idle)
	l.jobs, l.idle = nil, nil
}

// ask has a folder or file looked up, and reports whether the bounds allow that.
func (l *linkFinder) ask(p viewPath, isFolder bool) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.asked[p] {
		return true
	}
	spent, bound := &l.files, maxFileLookups
	if isFolder {
		spent, bound = &l.folders, maxFolderLookups
	}
	if *spent >= bound || l.text >= maxLookupBytes {
		return false
	}
	*spent, l.text, l.asked[p] = *spent+1, l.text+len(p.path), true
	l.enqueue(func() { l.fetch(p) })
	return true
}

// addMade records a link that a task is known to have made or removed. Its target is absolute.
func (l *linkFinder) addMade(link viewPath, target string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.links >= maxMadeLinks || l.text >= maxLookupBytes {
		return
	}
	l.links, l.text = l.links+1, l.text+len(link.path)+len(target)
	l.enqueue(func() {
		folder, name := path.Split(link.path)
		at := viewPath{link.mounts, path.Join(l.fetch(viewPath{link.mounts, folder}), name)}
		if at.path != target {
			l.entries[at] = l.withTarget(l.entries[at], target)
		}
	})
	l.made.Store(l.queued.Load())
}

func (l *linkFinder) withTarget(e entry, target string) entry {
	if target != e.first && target != e.last {
		e.first, e.last = cmp.Or(e.first, target), target
		l.found.Add(1)
	}
	return e
}

// fetch resolves a path, and looks up what is not known yet.
func (l *linkFinder) fetch(p viewPath) string {
	w := linkWalk{finder: l, mounts: p.mounts, fetches: true}
	return w.follow("/", p.path)
}

// inspect looks up one path. It releases mu while it waits.
func (l *linkFinder) inspect(p viewPath) {
	outside, reachable := p.mounts.outside(p.path)
	if l.failed || l.text >= 2*maxLookupBytes {
		return
	}
	var kind tracelog.FileKind
	var target string
	if reachable {
		var err error
		l.mu.Unlock()
		kind, target, err = l.lookUp(outside)
		l.mu.Lock()
		if err != nil {
			l.failed = true
			return
		}
	}
	e := l.entries[p]
	if e.looked = true; kind == tracelog.KindSymlink && target != "" {
		e = l.withTarget(e, target)
	} else {
		e.kind = cmp.Or(kind, e.kind)
	}
	l.entries[p], l.text = e, l.text+len(p.path)+len(target)
}

// recheck looks again at the links, which may lead elsewhere by now, and at what was missing.
func (l *linkFinder) recheck() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.enqueue(func() {
		var links, missing []viewPath
		for p, e := range l.entries {
			if e.first != "" {
				links = append(links, p)
			} else if e.kind == tracelog.KindUnknown {
				missing = append(missing, p)
			}
		}
		for _, p := range append(links, missing...)[:min(len(links)+len(missing), maxRechecks)] {
			l.inspect(p)
			l.fetch(p)
		}
	})
}

// await waits until all lookups are done, or the timeout passes.
func (l *linkFinder) await(timeout time.Duration) {
	l.mu.Lock()
	idle := l.idle
	l.mu.Unlock()
	if idle != nil {
		select {
		case <-idle:
		case <-time.After(timeout):
		}
	}
}

// stop ends the lookups. What is known stays.
func (l *linkFinder) stop() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.failed = true
}

// resolution is where a path leads, as far as is known.
type resolution struct {
	path     string
	kind     tracelog.FileKind
	links    []tracelog.Link // the starts of the path that end in a link or in ".."
	complete bool            // every component was looked up
}

func (l *linkFinder) resolve(p viewPath) resolution {
	l.mu.Lock()
	defer l.mu.Unlock()
	w, r, end := linkWalk{finder: l, mounts: p.mounts}, resolution{path: "/"}, 0
	for name := range strings.SplitSeq(p.path, "/") {
		folder := r.path
		r.path, end = w.step(folder, name), end+len(name)+1
		if name == ".." || r.path != path.Join(folder, name) {
			r.links = append(r.links, tracelog.Link{Path: p.path[:end-1], Target: r.path})
		}
	}
	r.kind, r.complete = l.entries[viewPath{p.mounts, r.path}].kind, !w.incomplete
	return r
}

// linkWalk resolves one path. It needs the finder's mu held.
type linkWalk struct {
	finder     *linkFinder
	mounts     *mountTable
	fetches    bool
	hops       int
	incomplete bool
}

// follow resolves a path that starts, if it is relative, from a folder without links.
func (w *linkWalk) follow(folder, rest string) string {
	if path.IsAbs(rest) {
		folder = "/"
	}
	for name := range strings.SplitSeq(rest, "/") {
		folder = w.step(folder, name)
	}
	return folder
}

func (w *linkWalk) step(folder, name string) string {
	at := viewPath{w.mounts, path.Join(folder, name)}
	if name == "" || name == "." || name == ".." || differsByProcess(at.path) {
		return at.path
	}
	if w.fetches && !w.finder.entries[at].looked {
		w.finder.inspect(at)
	}
	e := w.finder.entries[at]
	w.incomplete = w.incomplete || !e.looked
	// A path that has stood for several things is left alone, since a log gives it only one meaning.
	if e.first == "" || e.kind != tracelog.KindUnknown || w.hops >= maxHops {
		return at.path
	}
	w.hops++
	target := w.follow(folder, e.first)
	if e.last != e.first && w.follow(folder, e.last) != target || w.hops >= maxHops {
		return at.path
	}
	return target
}

// differsByProcess reports whether links at a path, such as /proc/self and /dev/stdin, depend on who follows them.
func differsByProcess(path string) bool {
	return options.Within(path, "/proc") || options.Within(path, "/dev") && !options.Within(path, "/dev/shm")
}
