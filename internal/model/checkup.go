package model

// Checkup is what `kdev doctor` gives.
type Checkup struct {
	Checks []Check `json:"checks"`
}

// Check is one line of a Checkup. Its Detail says how to mend what is wrong.
type Check struct {
	Name   string `json:"name"`
	Status Health `json:"status"`
	Detail string `json:"detail"`
}

// Health grades a check.
type Health string

// The grades.
const (
	Healthy   Health = "ok"
	Notable   Health = "note"
	Unhealthy Health = "problem"
)
