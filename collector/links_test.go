package collector_test

import (
	"slices"
	"testing"

	"github.com/hpc-iotrace/iotrace/collector"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// withLinks is a step on a file system of folders and those symbolic links.
func withLinks(t *testing.T, flags string, links map[string]string) collector.Step {
	step := quiet(t, flags)
	step.FindsLinks, step.LookUp = true, func(path string) (tracelog.FileKind, string, error) {
		if target, isLink := links[path]; isLink {
			return tracelog.KindSymlink, target, nil
		}
		return tracelog.KindDirectory, "", nil
	}
	return step
}

func (r *rig) stat(path string) {
	r.NameArgument(path)
	r.Do(r.Call(tracelog.OpStat, path, tracelog.None))
}

func TestTheFooterSaysWhereLinksLead(t *testing.T) {
	links := map[string]string{"/home/s": "../hop", "/hop": "/scratch/me", "/loop": "/loop"}
	scripted(t, withLinks(t, "", links), func(r *rig) {
		r.stat("/home/s/f")
		r.stat("/home/plain")
		r.stat("/loop/f")
		r.finish()
		r.equal("links", r.log.footer.Links, []tracelog.Link{{Path: "/home/s", Target: "/scratch/me"}})
		r.equal("blind spots", len(r.log.footer.BlindSpots), 0)
	})
}

func TestPathKeepsWhatIsNamedThroughALink(t *testing.T) {
	scripted(t, withLinks(t, "path=/scratch", map[string]string{"/home/s": "/scratch"}), func(r *rig) {
		r.stat("/home/s/f")
		r.stat("/home/f")
		r.finish()
		r.expectStory("stat /home/s/f")
	})
}

func TestALookupThatHangsDelaysNoEndAndIsABlindSpot(t *testing.T) {
	step := quiet(t, "")
	var hang chan struct{}
	step.FindsLinks, step.LookUp = true, func(string) (tracelog.FileKind, string, error) {
		<-hang
		return tracelog.KindDirectory, "", nil
	}
	scripted(t, step, func(r *rig) {
		hang = make(chan struct{})
		defer close(hang)
		r.stat("/stuck/f")
		r.finish()
		r.expectStory("stat /stuck/f")
		r.equal("has the blind spot", slices.ContainsFunc(r.log.footer.BlindSpots, func(b tracelog.BlindSpot) bool { return b.ID == "links" }), true)
	})
}
