package tracelog

import "strconv"

// ExitFromWaitStatus decodes a Linux wait status, such as the Arg of an exit event.
func ExitFromWaitStatus(status int) Exit {
	if signal := status & 0x7f; signal != 0 {
		return Exit{Signal: signal}
	}
	return Exit{Code: status >> 8 & 0xff}
}

// SignalName returns Linux's name for the signal, such as "SIGKILL", or "" if the process exited by itself.
func (e Exit) SignalName() string {
	switch {
	case e.Signal == 0:
		return ""
	case e.Signal > 0 && e.Signal < len(signalNames):
		return signalNames[e.Signal]
	}
	return "SIG" + strconv.Itoa(e.Signal)
}

// String returns words such as "exit 0" or "killed by SIGKILL".
func (e Exit) String() string {
	if e.Signal != 0 {
		return "killed by " + e.SignalName()
	}
	return "exit " + strconv.Itoa(e.Code)
}

var signalNames = [...]string{
	1: "SIGHUP", 2: "SIGINT", 3: "SIGQUIT", 4: "SIGILL", 5: "SIGTRAP", 6: "SIGABRT", 7: "SIGBUS", 8: "SIGFPE",
	9: "SIGKILL", 10: "SIGUSR1", 11: "SIGSEGV", 12: "SIGUSR2", 13: "SIGPIPE", 14: "SIGALRM", 15: "SIGTERM",
	16: "SIGSTKFLT", 17: "SIGCHLD", 18: "SIGCONT", 19: "SIGSTOP", 20: "SIGTSTP", 21: "SIGTTIN", 22: "SIGTTOU",
	23: "SIGURG", 24: "SIGXCPU", 25: "SIGXFSZ", 26: "SIGVTALRM", 27: "SIGPROF", 28: "SIGWINCH", 29: "SIGIO",
	30: "SIGPWR", 31: "SIGSYS",
}
