package dump

import (
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/sets"
)

// tree gathers the files of a folder or an archive. An archive's files come in
// any order, so what a file is part of is only settled at the end.
type tree struct {
	*reader
	name string
	// bundles holds the path of each support bundle seen so far, with a closing slash.
	bundles sets.Set[string]
	leaves  []leaf
}

// leaf is a file of a tree, with the outcome of reading it.
type leaf struct {
	*file
	// path has a slash before each part.
	path string
	err  error
	// complaint is what a bundle's file of errors says.
	complaint string
}

func (r *reader) newTree(name string) *tree {
	return &tree{reader: r, name: name, bundles: sets.New[string]()}
}

func (r *reader) readFolder(folder string) error {
	absolute, err := filepath.Abs(folder)
	if err != nil {
		return err
	}
	// The folder's own name may be part of a layout.
	inTree := func(name string) string { return path.Join("/", filepath.Base(absolute), name) }
	t := r.newTree(folder)
	var names []string
	err = fs.WalkDir(os.DirFS(folder), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && isHidden(name):
			return fs.SkipDir
		case !entry.IsDir() && isDumpFile(name):
			names = append(names, name)
			t.notice(inTree(name))
		}
		return nil
	})
	if err != nil {
		return inFile(folder, err)
	}
	for _, name := range names {
		if l, wanted := t.newLeaf(inTree(name), filepath.Join(folder, name)); wanted {
			l.err = r.meter.open(l.name, l.load)
			t.leaves = append(t.leaves, *l)
		}
	}
	return t.finish("folder")
}

func isHidden(name string) bool {
	return slices.ContainsFunc(strings.Split(name, "/"), func(part string) bool {
		return strings.HasPrefix(part, ".") && part != "." && part != ".."
	})
}

func isDumpFile(name string) bool {
	extension := path.Ext(strings.TrimSuffix(strings.ToLower(name), ".gz"))
	return !isHidden(name) && (extension == ".json" || extension == ".yaml" || extension == ".yml")
}

// stem is the name of a dump file without its folder and extensions.
func stem(name string) string {
	base := strings.TrimSuffix(path.Base(name), ".gz")
	return strings.TrimSuffix(base, path.Ext(base))
}

// notice takes note of a path that gives a support bundle away.
func (t *tree) notice(name string) {
	if root, ok := bundleMarkedBy(name); ok {
		t.bundles.Insert(root)
	}
}

func (t *tree) bundleOf(name string) (root string, found bool) {
	for root = name; root != "/" && !found; found = t.bundles.Has(root) {
		root, _ = path.Split(strings.TrimSuffix(root, "/"))
	}
	return root, found
}

// newLeaf prepares a file for reading, unless it is a bundle's and of no use.
func (t *tree) newLeaf(at, name string) (l *leaf, wanted bool) {
	role := roleInBundle(at)
	if _, inBundle := t.bundleOf(at); inBundle && role.kind == nil {
		return nil, false
	}
	l = &leaf{file: newFile(name, t.meter), path: at}
	if role.kind != nil {
		l.implied = objectType{role.kind.GroupVersion().String(), role.kind.Kind}
	}
	return l, true
}

// finish adds each bundle, each folder of `kubectl cluster-info dump` and each other file to the dump.
func (t *tree) finish(noun string) error {
	if len(t.leaves) == 0 && len(t.bundles) == 0 {
		return inFile(t.name, errors.New("the "+noun+" holds no .json, .yaml or .yml file"))
	}
	slices.SortStableFunc(t.leaves, func(a, b leaf) int { return strings.Compare(a.path, b.path) })
	bundled := map[string][]leaf{}
	var others []leaf
	for _, l := range t.leaves {
		root, inBundle := t.bundleOf(l.path)
		switch {
		case inBundle:
			bundled[root] = append(bundled[root], l)
		case l.err != nil:
			return l.err
		default:
			others = append(others, l)
		}
	}
	for _, root := range sets.List(t.bundles) {
		s, err := bundleSource(t.name, bundled[root])
		if err != nil {
			return err
		}
		t.add(s)
	}
	for _, s := range folderSources(t.name, others) {
		t.add(s)
	}
	return nil
}
