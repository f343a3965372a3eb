package loader_test

import (
	"fmt"
	"log"
	"time"

	"github.com/hpc-iotrace/iotrace/loader"
	"github.com/hpc-iotrace/iotrace/tracelog"
)

// The user's flags override the site's defaults, flag by flag.
func ExampleParseOptions() {
	options, err := loader.ParseOptions("verbose,slow=1ms", "slow=10ms,rank=0-3")
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(options.Level == loader.LevelVerbose, options.Slow, options.Selects(4))

	_, err = loader.ParseOptions("level=ters")
	fmt.Println(err)
	// Output:
	// true 10ms false
	// level: unknown value "ters"; the nearest is "terse" (it takes terse, typical, verbose)
}

// Options can also be filled in directly. They print as the flags that mean the same.
func ExampleOptions() {
	fmt.Println(loader.Options{
		Classes: tracelog.ClassData,
		Ranks:   []loader.RankRange{{First: 0, Last: 3}},
		Slow:    10 * time.Millisecond,
		Format:  loader.FormatJSONL,
	})
	// Output: level=typical,class=data,rank=0-3,slow=10ms,format=jsonl
}
