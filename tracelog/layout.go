package tracelog

import (
	"encoding/binary"
	"math"
	"slices"
)

// Layout is how a parallel file system spreads one file over its storage targets.
type Layout struct {
	File       FileID
	Components []Component // at least one; a progressive or mirrored layout has more
}

// Component is how one range of a file is striped.
type Component struct {
	Start, End int64 // End is None for the end of the file
	StripeSize int64
	Targets    []uint32 // one for each stripe; none where the data is on the metadata server
	// The rest are Lustre's own values.
	Pattern, Flags, Mirror uint32
	Pool                   string
}

// Widest returns the last of the components with the most stripes, which holds the bulk of a large file.
func (l *Layout) Widest() *Component {
	widest := &l.Components[0]
	for i := range l.Components {
		if len(l.Components[i].Targets) >= len(widest.Targets) {
			widest = &l.Components[i]
		}
	}
	return widest
}

// Reach returns the offset up to which the file had storage when the layout was read, or math.MaxInt64 if there was no
// limit. A progressive layout gains a component when the file is written beyond that.
func (l *Layout) Reach() (reach int64) {
	for _, c := range l.Components {
		if c.End == None {
			return math.MaxInt64
		}
		reach = max(reach, c.End)
	}
	return reach
}

// Alignment returns the size of the stripe that holds an offset or, without a layout, of the file system's blocks. It
// is 0 where the log has neither.
func (f *File) Alignment(offset int64) int64 {
	if f.Layout != nil {
		for i := range f.Layout.Components {
			if c := &f.Layout.Components[i]; offset >= c.Start && (offset < c.End || c.End == None) {
				return c.StripeSize
			}
		}
	}
	return int64(f.BlockSize)
}

// usableLayouts indexes layouts by file. It leaves out any on which the methods above, or division by a stripe size,
// would panic.
func usableLayouts(layouts []Layout) map[FileID]*Layout {
	usable := map[FileID]*Layout{}
	invalid := func(c Component) bool { return c.StripeSize <= 0 || c.Start < 0 }
	for i, l := range layouts {
		if len(l.Components) > 0 && l.File != (FileID{}) && !slices.ContainsFunc(l.Components, invalid) {
			usable[l.File] = &layouts[i]
		}
	}
	return usable
}

func encodeLayout(l *Layout) []byte {
	raw := appendInts(nil, int64(l.File.Device), int64(l.File.Generation), int64(l.File.Inode))
	raw = binary.AppendUvarint(raw, uint64(len(l.Components)))
	for _, c := range l.Components {
		raw = appendInts(raw, c.Start, c.End, c.StripeSize, int64(c.Pattern), int64(c.Flags), int64(c.Mirror))
		raw = binary.AppendUvarint(appendBytes(raw, c.Pool), uint64(len(c.Targets)))
		for _, target := range c.Targets {
			raw = binary.AppendUvarint(raw, uint64(target))
		}
	}
	return raw
}

// The limits on layouts in a footer. Lustre allows fewer components.
const (
	maxLayouts    = 1024
	maxComponents = 1024
)

func decodeLayout(s *scanner) Layout {
	l := Layout{File: FileID{Device: uint32(s.int()), Generation: uint32(s.int()), Inode: uint64(s.int())}}
	count := s.uint()
	s.failed = s.failed || count > maxComponents
	for ; count > 0 && !s.failed; count-- {
		c := Component{
			Start: s.int(), End: s.int(), StripeSize: s.int(),
			Pattern: uint32(s.int()), Flags: uint32(s.int()), Mirror: uint32(s.int()), Pool: s.string(),
		}
		for targets := s.uint(); targets > 0 && !s.failed; targets-- {
			c.Targets = append(c.Targets, uint32(s.uint()))
		}
		l.Components = append(l.Components, c)
	}
	return l
}
