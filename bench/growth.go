package main

import "github.com/schemagate/schemagate/internal/git/gittest"

// grow compares the first run of a job at one size and at ten times that.
func (b *bench) grow(work string, small, large project, run func(project) job) {
	costs := b.measure(b.runs, b.first(large.Repo, run(large)), b.first(small.Repo, run(small)))
	b.table.time(work, costs[0], "a tenth", costs[1], 12)
	b.table.memory("the same, memory", costs[0], "a tenth", costs[1], 12)
	b.table.peak("the same, peak", costs[0], 1000*megabyte)
}

func checkAll(p project) job { return p.check(1, "--all") }

func (b *bench) moreContracts() {
	shape := sharingAType
	shape.files *= 10
	small, large := b.withOneChange(sharingAType), b.withOneChange(shape)
	b.grow("Hook, 10,000 contracts", small, large, project.hook)
	b.grow("`check --all`, 10,000 contracts", small, large, checkAll)
	small, large = b.protoProject(1000), b.protoProject(10_000)
	small.change(1)
	large.change(1)
	b.grow("10,000 .proto files, one changed", small, large, func(p project) job { return p.check(1) })
	small.change(small.Files)
	large.change(large.Files)
	b.grow("10,000 .proto files, all changed", small, large, func(p project) job { return p.check(p.Files) })
}

func (b *bench) moreSubjects() {
	const versions, changed = 20, 10
	sized := func(files int) project {
		content := func(file, version int) string { return avroEvent(file, version, 15, version+1, false) }
		// With a registry, git's older versions are not read, so only the latest is committed.
		p := b.generate(gittest.Workload{
			Files: files, Versions: 1, Commits: 1,
			Content: func(file, version int) string { return content(file, versions-1+version) },
		}, nil)
		p.serve(versions, content)
		p.change(changed)
		return p
	}
	small, large := sized(1000), sized(10_000)
	defer small.server.Close()
	defer large.server.Close()
	b.grow("Registry, 10 of 10,000 subjects changed", small, large, func(p project) job { return p.check(changed, "--require-registry") })
}

func (b *bench) moreVersions() {
	shape := sharingAType
	shape.versions *= 10
	small, large := b.withOneChange(sharingAType), b.withOneChange(shape)
	b.grow("Hook, 200 versions", small, large, project.hook)
	b.grow("`check --all`, 200 versions", small, large, checkAll)
}

func (b *bench) moreCommits() {
	shape := sharingAType
	shape.commits *= 10
	b.grow("Hook, 200,000 commits", b.withOneChange(sharingAType), b.withOneChange(shape), project.hook)
}

func (b *bench) moreFields() {
	for _, format := range []struct {
		name, extension string
		content         func(file, version, fields int) string
	}{
		{"Avro", ".avsc", func(file, version, fields int) string { return avroEvent(file, version, fields, version, false) }},
		{"Protobuf", ".proto", protoEvent},
		{"JSON Schema", ".schema.json", jsonEvent},
	} {
		sized := func(fields int) project {
			p := b.generate(gittest.Workload{
				Files: 1, Versions: 20, Commits: 20, Extension: format.extension,
				Content: func(file, version int) string { return format.content(file, version, fields) },
			}, gittest.Files{"contracts/common/money.proto": protoMoney})
			p.change(1)
			return p
		}
		b.grow("Hook, 5,000 fields, "+format.name, sized(500), sized(5000), project.hook)
	}
}
