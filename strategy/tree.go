package strategy

import (
	"math"
	"math/rand/v2"
	"time"
)

// key orders the nodes of a tree: by an instant, then by an item's tie-break.
// That is its ID, after its group if there is an [Order].
type key struct {
	sec  int64
	nsec int32
	tie  string
}

// endOfTime is after the second of any real key, and leaves room for a group's tier.
const endOfTime = 1 << 40

func keyAt(t time.Time, tie string) key { return key{t.Unix(), int32(t.Nanosecond()), tie} }

func (k *key) time() time.Time { return time.Unix(k.sec, int64(k.nsec)).UTC() }

func (k *key) before(other *key) bool {
	if k.sec != other.sec {
		return k.sec < other.sec
	}
	if k.nsec != other.nsec {
		return k.nsec < other.nsec
	}
	return k.tie < other.tie
}

// forever is the time left in a window that has no end.
const forever = time.Duration(math.MaxInt64)

// tree is an ordered set that can also find its first node that needs no more
// than a given time, which keeps items with different estimates in one queue.
// It is a treap whose nodes lie inside their owners, so it never allocates. Its
// shape is random, but no answer depends on the shape.
type tree[T any] struct {
	root *node[T]
	// With its ends at hand, it is as cheap as a list when keys come in order.
	head, tail *node[T]
}

// node is its owner's place in at most one tree.
type node[T any] struct {
	key
	left, right, up *node[T]
	need            time.Duration
	least           time.Duration // the least need in this subtree
	weight          uint32
	in              *tree[T]
	owner           *T
}

func (t *tree[T]) empty() bool { return t.root == nil }

// least returns the least need in a tree that is not empty.
func (t *tree[T]) least() time.Duration { return t.root.least }

func (t *tree[T]) first() *node[T] { return t.head }

// firstWithin returns the first node that needs at most d, or nil.
func (t *tree[T]) firstWithin(d time.Duration) *node[T] {
	if t.head == nil || t.head.need <= d {
		return t.head
	}
	n := t.root
	if n.least > d {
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
	n := t.head
	if n == nil || n.sec > now.Unix() || n.sec == now.Unix() && int(n.nsec) > now.Nanosecond() {
		return nil
	}
	n.leave()
	return n.owner
}

// put moves n into t under k, from wherever it is. That is also how a change of
// n.need takes effect.
func (t *tree[T]) put(n *node[T], k key) {
	if t.head == n && t.tail == n {
		n.key, n.least = k, n.need
		return
	}
	n.leave()
	n.key, n.in, n.least = k, t, n.need
	if n.weight == 0 {
		n.weight = rand.Uint32()
	}
	switch {
	case t.root == nil:
		t.root, t.head, t.tail = n, n, n
	case !k.before(&t.tail.key):
		n.up, t.tail.right, t.tail = t.tail, n, n
	case k.before(&t.head.key):
		n.up, t.head.left, t.head = t.head, n, n
	default:
		link := &t.root
		for *link != nil {
			if n.up = *link; k.before(&n.up.key) {
				link = &n.up.left
			} else {
				link = &n.up.right
			}
		}
		*link = n
	}
	for at := n.up; at != nil && at.least > n.need; at = at.up {
		at.least = n.need
	}
	for n.up != nil && n.up.weight < n.weight {
		n.rise()
	}
}

// leave takes n out of its tree, if it is in one.
func (n *node[T]) leave() {
	if n.in == nil {
		return
	}
	if t := n.in; t.head == n {
		t.head = n.up
		for at := n.right; at != nil; at = at.left {
			t.head = at
		}
	}
	if t := n.in; t.tail == n {
		t.tail = n.up
		for at := n.left; at != nil; at = at.right {
			t.tail = at
		}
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
