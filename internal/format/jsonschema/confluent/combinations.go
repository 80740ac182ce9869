package confluent

import "slices"

// unwrapping is a pair whose branches are being tried, with the number of shapes
// open then. To meet it again before another is opened is to loop for ever.
type unwrapping struct {
	pairKey
	depth int
}

// unwraps reports whether a plain shape and one branch of a combination are compatible.
func (c *comparison) unwraps(p *pair) bool {
	var trials []pairKey
	switch writer, reader := p.writer, p.reader; {
	case reader.kind == combinationKind && (len(reader.branches) == 1 || reader.combinator != "allOf"):
		for _, branch := range reader.branches {
			trials = append(trials, pairKey{writer, branch})
		}
	case writer.kind == combinationKind && (len(writer.branches) == 1 || writer.combinator == "allOf"):
		for _, branch := range writer.branches {
			trials = append(trials, pairKey{branch, reader})
		}
	default:
		return false
	}
	attempt := unwrapping{p.pairKey, len(c.open)}
	if c.unwrapping[attempt] {
		p.crash(SelfListingCrash, "")
		return true
	}
	c.unwrapping[attempt] = true
	defer delete(c.unwrapping, attempt)
	var alike []*pair
	for _, trial := range trials {
		inner := c.try(p, trial.writer, trial.reader)
		if !inner.refused {
			return true
		}
		if inner.writer.kind == inner.reader.kind {
			alike = append(alike, inner)
		}
	}
	if len(alike) == 1 {
		p.suspects = alike
	}
	return false
}

func (c *comparison) compareCombinations(p *pair) {
	writer, reader := p.writer, p.reader
	if !combinatorsAgree(writer, reader) {
		p.refuse("COMBINED_TYPE_CHANGED", "", "")
		return
	}
	for _, branch := range slices.Concat(writer.branches, reader.branches) {
		if culprit := branch.unprintable(); culprit != nil {
			p.crash(UnprintableCrash, culprit.unprintableKeyword())
			break
		}
	}
	switch written, read := len(writer.distinct), len(reader.distinct); {
	case read > written && reader.combinator == "allOf":
		p.refuse("PRODUCT_TYPE_EXTENDED", "", "")
	case read < written && writer.combinator != "allOf":
		p.refuse("SUM_TYPE_NARROWED", "", "")
	}
	m := matching{comparison: c, pair: p, partner: map[*shape]*shape{}, fits: map[pairKey]bool{}}
	if !m.complete() {
		p.refuse("COMBINED_TYPE_SUBSCHEMAS_CHANGED", "", "")
	}
}

func combinatorsAgree(writer, reader *shape) bool {
	oneWritten, oneRead := len(writer.branches) == 1, len(reader.branches) == 1
	return writer.combinator == reader.combinator || reader.combinator == "anyOf" ||
		oneWritten && (oneRead || reader.combinator == "oneOf") || writer.combinator == "allOf" && oneRead
}

// matching pairs branches one to one. The registry tries every pair; here a pair
// is tried only when it is needed or might crash, so wide unions stay cheap.
type matching struct {
	*comparison
	pair *pair
	// partner leads from a reader's branch to the writer's that it is paired with.
	partner map[*shape]*shape
	fits    map[pairKey]bool
}

func (m *matching) fit(writer, reader *shape) bool {
	key := pairKey{writer, reader}
	fits, tried := m.fits[key]
	if !tried {
		fits = !m.try(m.pair, writer, reader).refused
		m.fits[key] = fits
	}
	return fits
}

// complete reports whether every branch of the smaller side finds a partner.
func (m *matching) complete() bool {
	written, read := m.pair.writer.distinct, m.pair.reader.distinct
	m.tryFragile(written, read)
	twins := make(map[digest]*shape, len(read))
	for _, branch := range read {
		twins[branch.digest] = branch
	}
	var single, left []*shape
	for _, branch := range written {
		if twin := twins[branch.digest]; twin != nil && m.fit(branch, twin) {
			m.partner[twin] = branch
		} else {
			single = append(single, branch)
		}
	}
	needed := min(len(written), len(read))
	for _, branch := range single {
		if len(m.partner) < needed && !m.augment(branch, map[*shape]bool{}) {
			left = append(left, branch)
		}
	}
	if len(m.partner) < needed {
		m.suspect(left, read)
	}
	return len(m.partner) == needed
}

func (m *matching) tryFragile(written, read []*shape) {
	sturdy := func(s *shape) bool { return !s.fragile }
	fragile := slices.DeleteFunc(slices.Clone(read), sturdy)
	for _, writer := range written {
		readers := fragile
		if writer.fragile {
			readers = read
		}
		for _, reader := range readers {
			m.fit(writer, reader)
		}
	}
}

// augment finds a partner for a writer's branch: a free one, or else one whose own partner can move.
func (m *matching) augment(writer *shape, visited map[*shape]bool) bool {
	for _, free := range []bool{true, false} {
		for _, reader := range m.pair.reader.distinct {
			if (m.partner[reader] == nil) != free || visited[reader] || !m.fit(writer, reader) {
				continue
			}
			visited[reader] = true
			if free || m.augment(m.partner[reader], visited) {
				m.partner[reader] = writer
				return true
			}
		}
	}
	return false
}

// suspect pairs the branches that are left over, where each side has one of a kind.
func (m *matching) suspect(left, read []*shape) {
	var written, free [refKind + 1][]*shape
	for _, branch := range left {
		written[branch.hop().kind] = append(written[branch.hop().kind], branch)
	}
	for _, branch := range read {
		if m.partner[branch] == nil {
			free[branch.hop().kind] = append(free[branch.hop().kind], branch)
		}
	}
	for k := range free {
		if len(written[k]) == 1 && len(free[k]) == 1 {
			m.pair.suspects = append(m.pair.suspects, m.compare(written[k][0], free[k][0]))
		}
	}
}
