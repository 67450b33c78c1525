package strategy

import (
	"math"
	"math/rand/v2"
	"time"
)

// key orders the nodes of a tree: by an instant, then by an item's ID.
type key struct {
	sec  int64
	nsec int32
	id   string
}

// endOfTime is after the second of any real key, and leaves room to subtract.
const endOfTime = 1 << 60

func keyAt(t time.Time, id string) key { return key{t.Unix(), int32(t.Nanosecond()), id} }

func (k *key) time() time.Time { return time.Unix(k.sec, int64(k.nsec)).UTC() }

func (k *key) before(other *key) bool {
	if k.sec != other.sec {
		return k.sec < other.sec
	}
	if k.nsec != other.nsec {
		return k.nsec < other.nsec
	}
	return k.id < other.id
}

// forever is the time left in a window that has no end.
const forever = time.Duration(math.MaxInt64)

// tree is an ordered set that can also find its first node that needs no more
// than a given time, which keeps items with different estimates in one queue.
// It is a treap whose nodes lie inside their owners, so it never allocates. Its
// shape is random, but no answer depends on the shape.
type tree[T any] struct{ root *node[T] }

// node is its owner's place in at most one tree.
type node[T any] struct {
	key
	left, right, up *node[T]
	need            time.Duration // may change only while the node is in no tree
	least           time.Duration // the least need in this subtree
	weight          uint32
	in              *tree[T]
	owner           *T
}

func (t *tree[T]) empty() bool { return t.root == nil }

// least returns the least need in a tree that is not empty.
func (t *tree[T]) least() time.Duration { return t.root.least }

func (t *tree[T]) first() *node[T] {
	n := t.root
	for n != nil && n.left != nil {
		n = n.left
	}
	return n
}

// firstWithin returns the first node that needs at most d, or nil.
func (t *tree[T]) firstWithin(d time.Duration) *node[T] {
	n := t.root
	if n == nil || n.least > d {
		return nil
	}
	for {
		switch {
		case n.left != nil && n.left.least <= d:
			n = n.left
		case n.need <= d:
			return n
		default:
			n = n.right
		}
	}
}

// due removes and returns the first node's owner if its instant has come.
func (t *tree[T]) due(now time.Time) *T {
	if t.root == nil {
		return nil
	}
	n, k := t.first(), keyAt(now, "")
	if n.sec > k.sec || n.sec == k.sec && n.nsec > k.nsec {
		return nil
	}
	n.leave()
	return n.owner
}

// put moves n into t under k, from wherever it is.
func (t *tree[T]) put(n *node[T], k key) {
	if n.in == t && n.up == nil && n.left == nil && n.right == nil {
		n.key = k
		return
	}
	n.leave()
	n.key, n.in, n.least = k, t, n.need
	if n.weight == 0 {
		n.weight = rand.Uint32()
	}
	link := &t.root
	for at := *link; at != nil; at = *link {
		n.up, at.least = at, min(at.least, n.need)
		if k.before(&at.key) {
			link = &at.left
		} else {
			link = &at.right
		}
	}
	*link = n
	for n.up != nil && n.up.weight < n.weight {
		n.rise()
	}
}

// leave takes n out of its tree, if it is in one.
func (n *node[T]) leave() {
	if n.in == nil {
		return
	}
	for n.left != nil && n.right != nil {
		if n.left.weight > n.right.weight {
			n.left.rise()
		} else {
			n.right.rise()
		}
	}
	child := n.left
	if child == nil {
		child = n.right
	}
	n.replaceWith(child)
	for at := n.up; at != nil && at.recount(); {
		at = at.up
	}
	n.left, n.right, n.up, n.in = nil, nil, nil, nil
}

// rise rotates n above its parent.
func (n *node[T]) rise() {
	parent := n.up
	parent.replaceWith(n)
	var moved *node[T]
	if parent.left == n {
		moved = n.right
		parent.left, n.right = moved, parent
	} else {
		moved = n.left
		parent.right, n.left = moved, parent
	}
	if moved != nil {
		moved.up = parent
	}
	parent.up, n.least = n, parent.least
	parent.recount()
}

// replaceWith hangs other, which may be nil, where n hangs.
func (n *node[T]) replaceWith(other *node[T]) {
	switch {
	case n.up == nil:
		n.in.root = other
	case n.up.left == n:
		n.up.left = other
	default:
		n.up.right = other
	}
	if other != nil {
		other.up = n.up
	}
}

// recount works out n.least from its children, and reports whether it changed.
func (n *node[T]) recount() bool {
	was := n.least
	n.least = n.need
	if n.left != nil {
		n.least = min(n.least, n.left.least)
	}
	if n.right != nil {
		n.least = min(n.least, n.right.least)
	}
	return n.least != was
}
