package planner

// Survey returns the steps with every node's verdict, which finding them yields
// anyway. A needed node has its reasons only if explain picks it, as those cost extra.
func (v *View) Survey(explain func(node string) bool) ([]Step, []NodeVerdict, error) {
	s, err := v.simulate()
	if err != nil {
		return nil, nil, err
	}
	found := s.search(searchOptions{explain: func(n *node) bool { return explain(n.Name) }})
	return found.steps, found.verdicts, s.err
}
