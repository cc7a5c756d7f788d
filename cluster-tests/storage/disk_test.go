package storage

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/cluster-tests/rig/faultfs"
)

// A disk is a model of storage that keeps no more than it must. A write is durable
// once its file has been synced, and a name once its directory has. A rename
// happens whole or not at all, so a sync of either directory settles it.
type disk struct {
	root *inode
	// now is what running programs see.
	now     tree
	effects []*effect
	// time counts the operations so far.
	time int
}

type inode struct{ isDir bool }

// A link is one name of an inode. It stays the same link when it is renamed.
type link struct{ *inode }

// A place is where a link is. The zero place is nowhere.
type place struct {
	dir  *inode
	name string
}

// An effect moves a link, or else writes to a file. With no data it only lengthens it,
// or cuts it off.
type effect struct {
	made, synced int // times

	link     *link
	from, to place

	file        *inode
	offset, end int64
	data        []byte
	cut         bool
}

type tree struct {
	entries map[*inode]map[string]*link
	places  map[*link]place
}

func newTree() tree { return tree{map[*inode]map[string]*link{}, map[*link]place{}} }

func (t tree) move(l *link, to place) {
	if from := t.places[l]; t.entries[from.dir][from.name] == l {
		delete(t.entries[from.dir], from.name)
	}
	t.places[l] = to
	if to.dir != nil {
		if t.entries[to.dir] == nil {
			t.entries[to.dir] = map[string]*link{}
		}
		t.entries[to.dir][to.name] = l
	}
}

func newDisk() *disk { return &disk{root: &inode{isDir: true}, now: newTree()} }

// find returns where a path leads, and what is there. Either may be missing.
func (d *disk) find(path string) (at place, l *link) {
	l = &link{d.root}
	if path == "." {
		return at, l
	}
	for name := range strings.SplitSeq(path, "/") {
		if l == nil {
			return place{}, nil
		}
		at, l = place{l.inode, name}, d.now.entries[l.inode][name]
	}
	return at, l
}

func (d *disk) add(e effect) {
	e.made, e.synced = d.time, math.MaxInt
	d.effects = append(d.effects, &e)
	if e.link != nil {
		e.from = d.now.places[e.link]
		d.now.move(e.link, e.to)
	}
}

// apply records an operation. One that the real disk will refuse has no effect.
func (d *disk) apply(op faultfs.Op) {
	defer func() { d.time++ }()
	at, l := d.find(op.Path)
	if l == nil {
		if at.dir != nil && (op.Verb == "create" || op.Verb == "mkdir") {
			d.add(effect{link: &link{&inode{isDir: op.Verb == "mkdir"}}, to: at})
		}
		return
	}
	switch op.Verb {
	case "create", "mkdir":
	case "write":
		d.add(effect{file: l.inode, offset: op.Offset, end: op.Offset + int64(len(op.Data)), data: slices.Clone(op.Data)})
	case "allocate":
		d.add(effect{file: l.inode, offset: op.Offset, end: op.Offset + op.Length})
	case "punch":
		d.add(effect{file: l.inode, offset: op.Offset, end: op.Offset + op.Length, data: make([]byte, op.Length)})
	case "truncate":
		d.add(effect{file: l.inode, end: op.Offset, cut: true})
	case "sync", "syncdir":
		for _, e := range d.effects {
			if e.file == l.inode || e.from.dir == l.inode || e.to.dir == l.inode {
				e.synced = min(e.synced, d.time)
			}
		}
	case "rename":
		if to, old := d.find(op.Target); to.dir != nil && (old == nil || !old.isDir) {
			d.add(effect{link: l, to: to})
		}
	case "link":
		if to, old := d.find(op.Target); to.dir != nil && old == nil {
			d.add(effect{link: &link{l.inode}, to: to})
		}
	case "remove":
		if len(d.now.entries[l.inode]) == 0 {
			d.add(effect{link: l})
		}
	case "removeall":
		d.removeAll(l)
	default:
		panic("the model does not know the verb " + op.Verb)
	}
}

// flush makes all durable, as the passing of time does.
func (d *disk) flush() {
	for _, e := range d.effects {
		e.synced = min(e.synced, d.time)
	}
	d.time++
}

func (d *disk) removeAll(l *link) {
	entries := d.now.entries[l.inode]
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		d.removeAll(entries[name])
	}
	d.add(effect{link: l})
}

// written reports whether the model knows any contents of the file at path.
func (d *disk) written(path string) bool {
	_, l := d.find(path)
	return l != nil && slices.ContainsFunc(d.effects, func(e *effect) bool { return e.file == l.inode })
}

const sector = 512

// luck decides what survives of the effects that were not synced.
type luck struct {
	*rand.Rand
	// names and writes are the chances that one survives.
	names, writes float64
	// torn has each sector of a write take that chance by itself.
	torn bool
}

// An image is the contents of a disk, by path. Those of directories end in a slash.
type image map[string][]byte

// crash returns what is on the disk if the power fails just before the given time.
func (d *disk) crash(time int, luck luck) image {
	names, contents := newTree(), map[*inode][]byte{}
	for _, e := range d.effects {
		if e.made >= time {
			break
		}
		survives := func(chance float64) bool { return e.synced < time || luck.Float64() < chance }
		if e.link != nil {
			if survives(luck.names) {
				names.move(e.link, e.to)
			}
			continue
		}
		if e.cut {
			if survives(luck.writes) {
				contents[e.file] = contents[e.file][:min(e.end, int64(len(contents[e.file])))]
			}
			continue
		}
		lengthen := func(to int64) {
			contents[e.file] = append(contents[e.file], make([]byte, max(0, to-int64(len(contents[e.file]))))...)
		}
		// A file's length may reach the disk without its data, which then reads as zeros.
		if survives(luck.writes) {
			lengthen(e.end)
		}
		whole := survives(luck.writes)
		for from := e.offset; from < e.offset+int64(len(e.data)); from += sector - from%sector {
			if to := min(e.end, from+sector-from%sector); luck.torn && survives(luck.writes) || !luck.torn && whole {
				lengthen(to)
				copy(contents[e.file][from:to], e.data[from-e.offset:])
			}
		}
	}
	img := image{}
	var walk func(dir *inode, prefix string)
	walk = func(dir *inode, prefix string) {
		for name, l := range names.entries[dir] {
			if l.isDir {
				img[prefix+name+"/"] = nil
				walk(l.inode, prefix+name+"/")
			} else {
				img[prefix+name] = contents[l.inode]
			}
		}
	}
	walk(d.root, "")
	return img
}

func (img image) paths() []string { return slices.Sorted(maps.Keys(img)) }

func (img image) digest() string {
	h := sha256.New()
	for _, path := range img.paths() {
		fmt.Fprintln(h, path, len(img[path]))
		h.Write(img[path])
	}
	return string(h.Sum(nil))
}

func (img image) String() string {
	var text strings.Builder
	for _, path := range img.paths() {
		fmt.Fprintf(&text, "\n\t%s %d", path, len(img[path]))
	}
	return text.String()
}

// restore puts the image in an empty folder.
func (img image) restore(dir string) (err error) {
	for _, path := range img.paths() {
		if strings.HasSuffix(path, "/") {
			err = os.Mkdir(filepath.Join(dir, path), 0o777)
		} else {
			err = os.WriteFile(filepath.Join(dir, path), img[path], 0o666)
		}
		if err != nil {
			break
		}
	}
	return err
}
