package eventfmt

import (
	"fmt"

	"github.com/hpc-iotrace/iotrace/tracelog"
)

var markKinds = map[int64]string{
	tracelog.MarkText: "text", tracelog.MarkPause: "pause", tracelog.MarkResume: "resume", tracelog.MarkDump: "dump",
}

// argument appends an event's Arg with symbolic names. docs/format.md says what it holds for each operation.
func (p pairs) argument(b []byte, op tracelog.Op, call tracelog.Call, arg int64) []byte {
	switch {
	case op == tracelog.OpOpen:
		return p.bits(b, "open_flags", accessModes[arg&3], arg&^3, openFlags)
	case op == tracelog.OpSeek && 0 <= arg && arg < int64(len(whences)):
		return p.text(b, "whence", whences[arg])
	case op == tracelog.OpAccess:
		return p.bitsOr(b, "mode", "F_OK", arg, accessChecks)
	case op == tracelog.OpFallocate:
		return p.bitsOr(b, "mode", "", arg, fallocateModes)
	case op == tracelog.OpChmod:
		return p.text(b, "mode", fmt.Sprintf("0%03o", arg&0o7777))
	case op == tracelog.OpMmap:
		return p.bitsOr(p.bitsOr(b, "prot", "PROT_NONE", arg&0xff, protections), "map_flags", "", arg>>8, mapTypes)
	case op == tracelog.OpFault:
		if accessKnown := arg&4 == 0; accessKnown {
			b = p.text(b, "access", faultAccesses[arg&1])
		}
		return p.text(b, "fault", faultKinds[arg>>1&1])
	case call == tracelog.CallFlock:
		return p.bitsOr(b, "lock", "", arg, flockOperations)
	case op == tracelog.OpLock:
		return p.choice(p.choice(b, "command", arg&0xffff, lockCommands), "lock", arg>>16, lockTypes)
	case op == tracelog.OpAdvise:
		return p.choice(b, "advice", arg, advices)
	case call == tracelog.CallMsync:
		return p.bitsOr(b, "sync_flags", "", arg, msyncFlags)
	case call == tracelog.CallSyncFileRange:
		return p.bitsOr(b, "sync_flags", "", arg, syncRangeFlags)
	case op == tracelog.OpIoctl:
		return p.ioctlRequest(b, arg)
	case op == tracelog.OpFork:
		return p.number(b, "child_pid", arg)
	case op == tracelog.OpExit:
		return p.waitStatus(b, arg)
	case op == tracelog.OpMark:
		return p.choice(b, "mark", arg, markKinds)
	case op == tracelog.OpLost || op == tracelog.OpNotice:
		return p.number(b, "count", arg)
	case arg != 0:
		return p.number(b, "arg", arg)
	}
	return b
}

// bitsOr is bits, but if no bit is set it writes the word none. An empty none leaves the key out.
func (p pairs) bitsOr(b []byte, key, none string, bits int64, names []bitName) []byte {
	if bits == 0 {
		return p.text(b, key, none)
	}
	return p.bits(b, key, "", bits, names)
}

// choice writes the name of a value. One without a name is written in hexadecimal, so that the JSON type is always string.
func (p pairs) choice(b []byte, key string, value int64, names map[int64]string) []byte {
	if name, known := names[value]; known {
		return p.text(b, key, name)
	}
	return p.bitsOr(b, key, "0x0", value, nil)
}

func (p pairs) waitStatus(b []byte, status int64) []byte {
	const coreDumped = 0x80
	exit := tracelog.ExitFromWaitStatus(int(status))
	if exit.Signal != 0 {
		return p.flag(p.text(b, "signal", exit.SignalName()), "core_dumped", status&coreDumped != 0)
	}
	return p.number(b, "exit_code", int64(exit.Code))
}
