package git

import (
	"errors"
	"fmt"
	"path"
	"slices"
)

// maxFolderLinks limits the symbolic links to folders in one listing.
const maxFolderLinks = 10_000

func (t *tree) Files(dir string) ([]string, error) {
	dir = path.Clean(dir)
	at, err := t.resolve(dir)
	if err == nil {
		at, err = at.entered()
	}
	if err != nil || at.kind != folder {
		return nil, pathError(dir, err)
	}
	l := listing{tree: t, walked: map[string]*walkedFolder{}}
	if err := l.add(dir, []place{at}); err != nil {
		return nil, pathError(dir, err)
	}
	return l.names(), nil
}

// listing follows all links before it names any file, so that too many are refused cheaply.
type listing struct {
	tree        *tree
	walked      map[string]*walkedFolder
	fileLinks   []string
	folderLinks int
}

// walkedFolder is all that lies below a folder, with the names that lead to the folder.
type walkedFolder struct {
	entries, links []entry
	names          []string
}

// add lists the last of the open places under the name dir. The others are the links that led to it.
func (l *listing) add(dir string, open []place) error {
	at := open[len(open)-1]
	walked, err := l.walk(at)
	if err != nil {
		return err
	}
	walked.names = append(walked.names, dir)
	for _, e := range walked.links {
		if err := l.addLink(reachedAs(dir, at.path, e.path), append(slices.Clip(open[:len(open)-1]), place{at.source, e})); err != nil {
			return err
		}
	}
	return nil
}

func (l *listing) walk(at place) (*walkedFolder, error) {
	if walked := l.walked[at.path]; walked != nil {
		return walked, nil
	}
	entries, err := at.source.walk(at.path)
	walked := &walkedFolder{entries: entries}
	for _, e := range entries {
		if e.kind == link {
			walked.links = append(walked.links, e)
		}
	}
	l.walked[at.path] = walked
	return walked, err
}

func (l *listing) addLink(name string, open []place) error {
	target, err := l.tree.resolve(name)
	switch {
	case errors.Is(err, ErrBadLink), errors.Is(err, errSubmodule), err == nil && target.kind == regular:
		l.fileLinks = append(l.fileLinks, name) // an error is reported to whoever reads it
		return nil
	case err != nil || target.kind != folder || target.source != open[len(open)-1].source:
		return err
	case slices.ContainsFunc(open, func(p place) bool { return Within(p.path, target.path) }):
		return nil // the folder holds a link that led here
	}
	if l.folderLinks++; l.folderLinks > maxFolderLinks {
		return fmt.Errorf("more than %d symbolic links lead to folders", maxFolderLinks)
	}
	return l.add(name, append(open, target))
}

func (l *listing) names() []string {
	names := l.fileLinks
	for dir, walked := range l.walked {
		for _, as := range walked.names {
			for _, e := range walked.entries {
				if e.kind == regular {
					names = append(names, reachedAs(as, dir, e.path))
				}
			}
		}
	}
	slices.Sort(names)
	return names
}

// reachedAs gives the name of a file below dir, where dir is reached by another name.
func reachedAs(as, dir, file string) string {
	if as == dir {
		return file
	}
	return join(as, below(dir, file))
}
