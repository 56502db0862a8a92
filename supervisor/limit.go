package supervisor

type setMaxLive int

// SetMaxLive changes a kind's MaxLive. Children above a lowered cap are not
// stopped for it: they go when they are idle, or when another needs room.
func (s *Supervisor) SetMaxLive(kind string, maxLive int) error {
	branch, err := s.branchNamed(kind)
	if err != nil {
		return err
	}
	branch.Send(setMaxLive(maxLive))
	return nil
}
