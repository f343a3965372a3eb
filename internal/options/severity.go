package options

// Severity ranks notices. It is a struct so that a configuration file cannot give it as a number.
type Severity struct{ rank int }

// The severities, from lowest to highest. No notice has None, so as a threshold it turns notices off.
var (
	Info    = Severity{0}
	Warning = Severity{1}
	Error   = Severity{2}
	None    = Severity{3}
)

var severityNames = []string{"info", "warning", "error", "none"}

func (s Severity) String() string { return severityNames[s.rank] }

// Reaches reports whether s is at least the threshold.
func (s Severity) Reaches(threshold Severity) bool { return s.rank >= threshold.rank }

// UnmarshalText takes a severity's name.
func (s *Severity) UnmarshalText(text []byte) (err error) {
	s.rank, err = choose(string(text), severityNames)
	return err
}
