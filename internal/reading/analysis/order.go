package analysis

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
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

func (o Order) compare(a, b *Sums) int {
	first, second := cmp.Compare(b.weight(), a.weight()), cmp.Compare(b.Time, a.Time)
	if o == ByTime {
		first, second = second, first
	}
	return cmp.Or(first, second)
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
