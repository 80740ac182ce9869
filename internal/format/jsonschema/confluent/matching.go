package confluent

import "slices"

// matching pairs branches one to one. The registry tries every pair; here a pair
// is tried only when it is needed or might crash, so wide unions stay cheap.
type matching struct {
	*comparison
	pair *pair
	// partners has, for each of the reader's distinct branches, the writer's that it is paired with.
	partners []*shape
	fits     map[pairKey]bool
}

func (m *matching) fit(writer, reader *shape) bool {
	if !writer.fragile && !reader.fragile && m.toldApart(writer.hop(), reader.hop()) {
		return false
	}
	key := pairKey{writer, reader}
	fits, tried := m.fits[key]
	if !tried {
		fits = !m.try(m.pair, writer, reader).refused
		m.fits[key] = fits
	}
	return fits
}

// toldApart sees at a glance that two objects have different constants under one name, as a discriminator has.
func (m *matching) toldApart(writer, reader *shape) bool {
	return writer.tag.name == reader.tag.name && writer.tag.value != reader.tag.value &&
		writer.tag.value != "" && reader.tag.value != "" && !m.open[writer]
}

// complete reports whether every branch of the smaller side finds a partner.
func (m *matching) complete() bool {
	written, read := m.pair.writer.distinct, m.pair.reader.distinct
	m.tryFragile(written, read)
	single := m.pairTwins(written, read)
	missing, spare := min(len(written), len(read))-(len(written)-len(single)), max(len(written)-len(read), 0)
	var left [refKind + 1][]*shape
	for _, branch := range single {
		k := branch.hop().kind
		switch {
		case missing == 0 || m.exhausted():
		case spare < 0 && len(left[k]) > 1: // the matching has failed, and this kind has no one suspect
		case m.augment(branch, map[int]bool{}):
			missing--
		default:
			left[k] = append(left[k], branch)
			spare--
		}
	}
	if missing > 0 {
		m.suspect(left)
	}
	return missing == 0
}

// pairTwins pairs the branches that are written alike, and returns the writer's others.
func (m *matching) pairTwins(written, read []*shape) (single []*shape) {
	twins := make(map[digest]int, len(read))
	for i, branch := range read {
		twins[branch.digest] = i
	}
	for _, branch := range written {
		if i, found := twins[branch.digest]; found && m.fit(branch, read[i]) {
			m.partners[i] = branch
		} else {
			single = append(single, branch)
		}
	}
	return single
}

func (m *matching) tryFragile(written, read []*shape) {
	fragile := slices.DeleteFunc(slices.Clone(read), func(s *shape) bool { return !s.fragile })
	for _, writer := range written {
		readers := fragile
		if writer.fragile {
			readers = read
		}
		for i := 0; i < len(readers) && !m.exhausted(); i++ {
			m.fit(writer, readers[i])
		}
	}
}

// augment finds a partner for a writer's branch: a free one, or else one whose own partner can move.
func (m *matching) augment(writer *shape, visited map[int]bool) bool {
	for _, free := range []bool{true, false} {
		for i, reader := range m.pair.reader.distinct {
			if (m.partners[i] == nil) != free || m.exhausted() || visited[i] || !m.fit(writer, reader) {
				continue
			}
			visited[i] = true
			if free || m.augment(m.partners[i], visited) {
				m.partners[i] = writer
				return true
			}
		}
	}
	return false
}

// suspect pairs the branches that are left over, where each side has one of a kind.
func (m *matching) suspect(left [refKind + 1][]*shape) {
	var free [refKind + 1][]*shape
	for i, branch := range m.pair.reader.distinct {
		if m.partners[i] == nil {
			free[branch.hop().kind] = append(free[branch.hop().kind], branch)
		}
	}
	for k := range free {
		if len(left[k]) == 1 && len(free[k]) == 1 {
			m.pair.suspects = append(m.pair.suspects, m.compare(left[k][0], free[k][0]))
		}
	}
}
