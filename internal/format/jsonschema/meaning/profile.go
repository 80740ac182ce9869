package meaning

// profile is a summary that tells most branches of a union apart at a glance.
type profile struct {
	types types
	// values lists what the value itself may be, if that is known.
	values *enum
	// tags are the required properties whose values are listed, as a discriminator's are.
	tags []tag
}

type tag struct {
	name   string
	values *enum
}

func (s *search) profile(n *node) *profile {
	if s.profiles[n] == nil {
		s.profiles[n] = &profile{types: anyType} // for a union that leads back to itself
		s.profiles[n] = s.profileOf(flatten(n))
	}
	return s.profiles[n]
}

func (s *search) profileOf(flat []*node) *profile {
	p := &profile{types: allowedTypes(flat), values: listedValues(flat)}
	if p.values != nil {
		listed := types(0)
		for _, value := range p.values.values {
			listed |= typeOf(value)
		}
		p.types &= listed
	}
	for _, n := range flat {
		for _, u := range n.unions {
			possible := types(0)
			for _, branch := range u.branches {
				possible |= s.profile(branch).types
			}
			p.types &= possible
		}
		for _, name := range n.required {
			if values := listedValues(flatten(slotOf(flat, name)...)); values != nil {
				p.tags = append(p.tags, tag{name, values})
			}
		}
	}
	return p
}

// listedValues returns the shortest enum or const of the nodes.
func listedValues(flat []*node) *enum {
	var shortest *enum
	for _, n := range flat {
		for i := range n.enums {
			if shortest == nil || len(n.enums[i].values) < len(shortest.values) {
				shortest = &n.enums[i]
			}
		}
	}
	return shortest
}

// excludes reports whether no value can fit both profiles.
func (p *profile) excludes(other *profile) bool {
	shared := p.types & other.types
	if shared == 0 || disjoint(p.values, other.values) {
		return true
	}
	if shared != objectType {
		return false
	}
	for _, mine := range p.tags {
		for _, theirs := range other.tags {
			if mine.name == theirs.name && disjoint(mine.values, theirs.values) {
				return true
			}
		}
	}
	return false
}

func disjoint(a, b *enum) bool {
	if a == nil || b == nil {
		return false
	}
	for key := range a.keys {
		if b.keys[key] {
			return false
		}
	}
	return true
}
