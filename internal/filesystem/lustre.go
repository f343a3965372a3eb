package filesystem

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

// LayoutAttribute is the extended attribute in which Lustre shows a file's layout.
const LayoutAttribute = "lustre.lov"

// The kinds of layout.
const (
	plainLayout     = 0x0bd10bd0
	pooledLayout    = 0x0bd30bd0
	compositeLayout = 0x0bd60bd0
)

const (
	instantiated = 0x10        // in a component's flags
	patternFlags = 0xffff0000  // of a file that is released to an archive, or has lost an object
	mirrorMask   = 0x7fff_0000 // in a component's id
)

// These structs match Lustre's user-space interface. A client returns them in its native byte order.
type (
	plainHead struct {
		Magic, Pattern uint32
		_              [16]byte
		StripeSize     uint32
		StripeCount    uint16
		_              uint16
	}
	stripe struct {
		_      [20]byte
		Target uint32
	}
	compositeHead struct {
		_          [14]byte
		Components uint16
		_          [16]byte
	}
	componentEntry struct {
		ID, Flags    uint32
		Start, End   int64
		Offset, Size uint32
		_            [16]byte
	}
)

// ParseLayout decodes the value of [LayoutAttribute]. It leaves out components that have no storage yet.
func ParseLayout(value []byte) (components []tracelog.Component, err error) {
	if len(value) < 4 || binary.NativeEndian.Uint32(value) != compositeLayout {
		c, err := parsePlain(value)
		return []tracelog.Component{c}, err
	}
	var head compositeHead
	r := bytes.NewReader(value)
	if err := binary.Read(r, binary.NativeEndian, &head); err != nil {
		return nil, err
	}
	entries := make([]componentEntry, head.Components)
	if err := binary.Read(r, binary.NativeEndian, entries); err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if entry.Flags&instantiated == 0 {
			continue
		}
		c, err := parsePlain(value[min(int(entry.Offset), len(value)):])
		if err != nil {
			return nil, err
		}
		c.Start, c.End, c.Flags, c.Mirror = entry.Start, entry.End, entry.Flags, entry.ID&mirrorMask>>16
		components = append(components, c)
	}
	if components == nil {
		return nil, errors.New("no component of the layout has storage")
	}
	return components, nil
}

func parsePlain(value []byte) (c tracelog.Component, err error) {
	var head plainHead
	r := bytes.NewReader(value)
	if err := binary.Read(r, binary.NativeEndian, &head); err != nil {
		return c, err
	}
	if head.Magic != plainLayout && head.Magic != pooledLayout || head.Pattern&patternFlags != 0 || head.StripeSize == 0 {
		return c, fmt.Errorf("a layout of kind %#x and pattern %#x has no stripes to read", head.Magic, head.Pattern)
	}
	var pool [16]byte
	if head.Magic == pooledLayout {
		err = binary.Read(r, binary.NativeEndian, &pool)
	}
	stripes := make([]stripe, head.StripeCount)
	err = errors.Join(err, binary.Read(r, binary.NativeEndian, stripes))
	name, _, _ := bytes.Cut(pool[:], []byte{0})
	c = tracelog.Component{End: tracelog.None, StripeSize: int64(head.StripeSize), Pattern: head.Pattern, Pool: string(name)}
	for _, s := range stripes {
		c.Targets = append(c.Targets, s.Target)
	}
	return c, err
}
