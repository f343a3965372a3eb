package tracelog

import "strconv"

// Op says what an event did, whichever Call did it.
type Op uint8

// Call is the way an operation entered the kernel. It is never a system call number. Zero means none.
type Call uint8

// Class is a set of kinds of operation.
type Class uint8

// The classes. Each Op belongs to one.
const (
	ClassData Class = 1 << iota
	ClassMeta
	ClassSync
	ClassMmap
	ClassProcess
	ClassLifecycle
	// ClassTracer holds what iotrace says about the trace itself. No filter leaves it out.
	ClassTracer
)

type opInfo struct {
	name  string
	class Class
}

// String returns the name that every output format uses.
func (o Op) String() string {
	if int(o) < len(ops) && ops[o].name != "" {
		return ops[o].name
	}
	return "op" + strconv.Itoa(int(o))
}

// Class returns the class of o, or zero for an operation that a later release added.
func (o Op) Class() Class {
	if int(o) < len(ops) {
		return ops[o].class
	}
	return 0
}

// String returns the name of the call, or "" for none.
func (c Call) String() string {
	if int(c) < len(callNames) {
		return callNames[c]
	}
	return "call" + strconv.Itoa(int(c))
}
