//go:build linux

package main

import (
	"encoding/json"
	"os/exec"
	"strings"
	"time"

	"github.com/hpc-iotrace/iotrace/tests/harness"
)

func fioBenchmarks() []benchmark {
	return []benchmark{
		fio("fio sync, cold", "read", "rw=read bs=1m size=512m"),
		fio("fio sync, O_DIRECT", "read", "rw=randread bs=16k size=128m direct=1"),
		fio("fio 8 threads", "read", "rw=read bs=64k size=64m offset_increment=64m direct=1 thread numjobs=8"),
		fio("fio libaio", "read", "rw=randread bs=4k size=256m direct=1 ioengine=libaio iodepth=32"),
		fio("fio io_uring", "read", "rw=randread bs=4k size=256m direct=1 ioengine=io_uring iodepth=32"),
		fio("fio mmap, cold", "mapped", "rw=randread bs=16k size=64m ioengine=mmap"),
		fio("fio fsync at the end", "write", "rw=write bs=1m size=512m end_fsync=1"),
		fio("fio fsync every 16", "write", "rw=write bs=64k size=256m fsync=16"),
	}
}

func fio(name, lane, options string) benchmark {
	return benchmark{name, func(t harness.T, dir string) comparison {
		if lane != "write" {
			layOut := exec.Command("dd", "if=/dev/zero", "of="+dir+"/data", "bs=1M", "count=512", "conv=fsync", "oflag=direct")
			harness.Start(t, layOut).Succeed(t)
		}
		argv := []string{harness.Tool(t, "fio")}
		for option := range strings.FieldsSeq("name=job filename=data output-format=json group_reporting " + options) {
			argv = append(argv, "--"+option)
		}
		logs, result := harness.Shared(t).Trace(t, dir, "", argv...)

		type direction struct {
			Rate    float64 `json:"bw_bytes"`
			Runtime int64   // in ms
		}
		var output struct {
			Jobs [1]struct{ Read, Write direction }
		}
		harness.Check(t, json.Unmarshal([]byte(result.Stdout), &output))
		own := output.Jobs[0].Read
		if lane == "write" {
			own = output.Jobs[0].Write
		}
		if own.Rate == 0 {
			t.Fatalf("fio gave no rate:\n%s", result.Stdout)
		}
		return compare(t, logs, lane, own.Rate, time.Duration(own.Runtime)*time.Millisecond)
	}}
}
