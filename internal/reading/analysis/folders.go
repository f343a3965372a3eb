package analysis

import (
	"maps"
	"slices"
)

type folderBuilder struct {
	Folder
	own, tree timer
	parent    *folderBuilder
}

// folders holds every folder that has a file at or below it.
type folders map[place]*folderBuilder

// at returns a folder, and adds it and those above it if they are new.
func (all folders) at(where place) *folderBuilder {
	folder := all[where]
	if folder == nil && where.path != "" {
		folder = &folderBuilder{Folder: Folder{Path: Name(where.path), HostPath: Name(where.host)}}
		if all[where] = folder; where.path != "/" {
			folder.parent = all.at(where.folder())
		}
	}
	return folder
}

func (t *summarizer) listFolders(files []*fileBuilder) []*Folder {
	all := folders{}
	for _, file := range files {
		if folder := all.at(file.place().folder()); folder != nil {
			folder.Files++
			if folder.Merge(&file.Sums); file.profiler != nil {
				folder.own.mergeAll(&file.profiler.timer)
			}
		}
	}
	// What the job did to a folder itself, such as making or listing it, counts for its parent, as with any file.
	for _, folder := range all {
		for above := folder; above != nil && folder.Files > 0; above = above.parent {
			above.Tree.Files += folder.Files
			above.Tree.Merge(&folder.Sums)
			above.tree.merge(&folder.own)
		}
	}
	list := Map(slices.Collect(maps.Values(all)), func(f *folderBuilder) *Folder {
		f.Tree.Elapsed = f.tree.elapsed(&f.Tree.Sums, &t.clock)
		return &f.Folder
	})
	slices.SortFunc(list, func(a, b *Folder) int {
		if c := t.query.Order.compareRows(row{Sums: &a.Sums}, row{Sums: &b.Sums}); c != 0 {
			return c
		}
		return t.query.Order.CompareTrees(a, b)
	})
	return list
}

// CompareTrees orders folders by all that is at or below them.
func (o Order) CompareTrees(a, b *Folder) int {
	return o.compareRows(row{&a.Tree.Sums, a.Tree.Elapsed, a.Path, a.HostPath}, row{&b.Tree.Sums, b.Tree.Elapsed, b.Path, b.HostPath})
}

// cutFolders keeps the top folders by their own files and by their trees, in turn.
func cutFolders(q *Query, s *Summary) []*Folder {
	own := keep(q, s, s.Folders, func(f *Folder) *Sums { return &f.Sums })
	trees := keep(q, s, slices.SortedFunc(slices.Values(s.Folders), q.Order.CompareTrees), func(f *Folder) *Sums { return &f.Tree.Sums })
	kept := map[*Folder]bool{}
	for i := range max(len(own), len(trees)) {
		for _, list := range [][]*Folder{own, trees} {
			if i < len(list) && (q.Top == 0 || len(kept) < q.Top) {
				kept[list[i]] = true
			}
		}
	}
	return slices.DeleteFunc(slices.Clone(s.Folders), func(f *Folder) bool { return !kept[f] })
}
