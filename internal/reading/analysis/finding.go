package analysis

import "time"

// Finding is a way in which a job's I/O could be better.
type Finding struct {
	ID      string        `json:"id"`
	Path    Name          `json:"path"`           // a file, folder or family of files; may be empty
	Rank    Name          `json:"rank,omitempty"` // who, where that matters
	Message Name          `json:"message"`        // what happens, with the evidence
	Advice  Name          `json:"advice"`         // what to change
	Stake   time.Duration `json:"stake_ns"`       // the I/O time that it concerns
	// Evidence is the message's figures, for programs.
	Evidence map[string]float64 `json:"evidence"`
}
