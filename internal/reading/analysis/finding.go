package analysis

import "time"

// Finding is a way in which a job's I/O could be better.
type Finding struct {
	ID       string        `json:"id"`
	Path     Name          `json:"path"`                // a file, folder or family of files; may be empty
	Rank     Name          `json:"rank,omitempty"`      // the rank or task concerned, if the finding is about one
	Message  Name          `json:"message"`             // what happens, with the evidence
	Advice   Name          `json:"advice"`              // what to change
	Stake    time.Duration `json:"stake_ns"`            // the elapsed time that it concerns
	Minor    bool          `json:"minor,omitempty"`     // the stake is a trifle beside the wall time
	StartUp  bool          `json:"start_up,omitempty"`  // it is about libraries and modules, not the job's data
	CallSite Name          `json:"call_site,omitempty"` // the program's own frame that made most of the calls
	// Evidence holds the numbers of the message, for programs to read.
	Evidence map[string]float64 `json:"evidence"`
}

// NotChecked is a finding that the logs could not have shown.
type NotChecked struct {
	ID     string `json:"id"`
	Reason string `json:"reason"`
}
