// These examples need root. The race detector's run of the unit tests does not have it.

//go:build linux && !race

package loader_test

import (
	"errors"
	"fmt"
	"log"

	"github.com/hpc-iotrace/iotrace/loader"
)

func ExampleCheckHost() {
	switch err := loader.CheckHost(); {
	case errors.Is(err, loader.ErrNoPrivilege):
		fmt.Println("run this as root")
	case err != nil:
		fmt.Println("this machine cannot trace:", err)
	default:
		fmt.Println("ready to load")
	}
	// Output: ready to load
}

// Optional probes differ between kernels. Loading succeeds without them, and the tracer says which it lacks.
func ExampleTracer_Missing() {
	tracer, err := loader.Load(loader.Config{Disable: []string{loader.ProbeDirectReads}})
	if err != nil {
		log.Panic(err)
	}
	defer tracer.Close()

	for probe, reason := range tracer.Missing() {
		log.Printf("no %s: %v (%s)", probe, reason, loader.Detail(reason))
	}
	fmt.Println("always there:", tracer.Probes()[0])
	// Output: always there: syscalls
}
