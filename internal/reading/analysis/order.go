package analysis

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Order says which files come first.
type Order int

// The orders.
const (
	ByBytes Order = iota
	ByTime
)

// ParseOrder returns the order of that name.
func ParseOrder(name string) (Order, error) {
	switch strings.ToLower(name) {
	case "bytes":
		return ByBytes, nil
	case "time":
		return ByTime, nil
	}
	return 0, fmt.Errorf("unknown order %q; use bytes or time", name)
}

// row is what orders a row of a list.
type row struct {
	*Sums
	elapsed      time.Duration
	name, second Name
}

// time is the elapsed time, or the summed one where that is not known.
func (r row) time() time.Duration { return cmp.Or(r.elapsed, r.Time) }

func (o Order) compareRows(a, b row) int {
	first, second := cmp.Compare(b.weight(), a.weight()), cmp.Compare(b.time(), a.time())
	if o == ByTime {
		first, second = second, first
	}
	if c := cmp.Or(first, second, cmp.Compare(b.Time, a.Time)); c != 0 {
		return c
	}
	return cmp.Or(cmp.Compare(a.name, b.name), cmp.Compare(a.second, b.second))
}

func compareNumbers(a, b Name) int {
	number := func(n Name) int64 {
		if value, err := strconv.ParseInt(string(n), 10, 64); err == nil {
			return value
		}
		return -1
	}
	return cmp.Or(cmp.Compare(number(a), number(b)), cmp.Compare(a, b))
}
