package registrytest

import "slices"

func (s *store) deleteSubject(c call) (any, *refusal) {
	all, live := s.subjects[c.subject], s.live(c.subject)
	switch permanent := c.flag("permanent"); {
	case len(all) == 0:
		return nil, noSubject(c.subject)
	case permanent && len(live) > 0 && s.flavour != Apicurio:
		return nil, refuse(40405, "Subject '%s' was not deleted first before being permanently deleted", c.subject)
	case permanent:
		return s.erase(c, all)
	case len(live) == 0:
		return nil, refuse(40404, "Subject '%s' was soft deleted.", c.subject)
	}
	return s.erase(c, live)
}

func (s *store) deleteVersion(c call) (any, *refusal) {
	number, refused := c.versionNumber()
	if refused != nil {
		return nil, refused
	}
	found := s.find(c.subject, number, true)
	switch permanent := c.flag("permanent"); {
	case len(s.subjects[c.subject]) == 0:
		return nil, noSubject(c.subject)
	case found == nil:
		return nil, noVersion(number)
	case permanent && !found.deleted && s.flavour != Apicurio:
		return nil, refuse(40407, "Subject '%s' Version %d was not deleted first before being permanently deleted", c.subject, number)
	case !permanent && found.deleted:
		return nil, refuse(40406, "Subject '%s' Version %d was soft deleted.", c.subject, number)
	}
	_, refused = s.erase(c, []*entry{found})
	return found.number, refused
}

func (s *store) erase(c call, doomed []*entry) ([]int, *refusal) {
	if refused := s.requireWritable(c.subject); refused != nil {
		return nil, refused
	}
	isReferenced := func(e *entry) bool { return len(s.referrers(e, c.flag("permanent"))) > 0 }
	if s.flavour != Apicurio && slices.ContainsFunc(doomed, isReferenced) {
		return nil, refuse(42206, "One or more references exist to the schema")
	}
	var numbers []int
	for _, e := range doomed {
		e.deleted, numbers = true, append(numbers, e.number)
	}
	if c.flag("permanent") || s.flavour == Apicurio {
		s.remove(c.subject, doomed...)
	}
	return numbers, nil
}
