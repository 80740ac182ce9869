package check

// Validate lists the selected contracts in order, with only what makes one invalid or unreadable.
func (g *Gate) Validate() *Result {
	result := g.newResult()
	g.readAll()
	for _, item := range g.Selected() {
		subject := g.newReview(item).Subject
		g.fail(item.Subject, item.unread())
		if candidate, faults := item.Schema(); candidate == nil {
			g.policy.Waive(item.Name, faults)
			finish(faults)
			subject.Findings = faults
		}
		result.Subjects = append(result.Subjects, subject)
	}
	result.Errors = g.Failures()
	return result
}
