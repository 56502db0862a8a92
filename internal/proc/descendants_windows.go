package proc

// Descendants lists nothing, since a job object does not say which process started which.
func (*Process) Descendants() []int { return nil }
