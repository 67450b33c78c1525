package document

import "encoding/json"

// JSON writes the value again, on one line and with every scalar as a string.
func (v Value) JSON() []byte {
	if v.node == nil {
		return []byte("null")
	}
	return v.node.appendJSON(nil)
}

func (n *Node) appendJSON(b []byte) []byte {
	opener, closer := byte('['), byte(']')
	switch n.Kind {
	case Null:
		return append(b, "null"...)
	case Scalar:
		return appendQuoted(b, n.Text)
	case Map:
		opener, closer = '{', '}'
	}
	b = append(b, opener)
	for i := range n.Children {
		if i > 0 {
			b = append(b, ',')
		}
		if n.Kind == Map {
			b = append(appendQuoted(b, n.Children[i].Key), ':')
		}
		b = n.Children[i].appendJSON(b)
	}
	return append(b, closer)
}

func appendQuoted(b []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // A string cannot fail.
	return append(b, quoted...)
}
