package matrix

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"unicode/utf8"

	"github.com/schemagate/schemagate/internal/check"
)

// The graph's measures in pixels. Its font is monospace, so that a name's width is known.
const (
	charWidth  = 8
	nodeHeight = 28
	rowHeight  = 40
	padding    = 12
	columnGap  = 90
)

type node struct{ x, y, width int }

// writeGraph draws each schema to the left of those that it refers to.
func writeGraph(out *bytes.Buffer, edges []check.Edge, anchors map[string]string) {
	if len(edges) == 0 {
		out.WriteString("<p>No schema here refers to another.</p>\n")
		return
	}
	nodes, width, height := layOut(edges)
	fmt.Fprintf(out, `<p>An arrow leads from a schema to one that it refers to. A dashed box has no table on this page.</p>
<div class="scroll graph"><svg width="%d" height="%d" role="group" aria-label="The reference graph">
<marker id="arrow" viewBox="0 0 8 8" refX="8" refY="4" markerWidth="7" markerHeight="7" orient="auto"><path d="M0 0L8 4L0 8z"/></marker>
`, width, height)
	for _, edge := range edges {
		from, to := nodes[edge.From], nodes[edge.To]
		x1, y1, x2, y2 := from.x+from.width, from.y+nodeHeight/2, to.x, to.y+nodeHeight/2
		fmt.Fprintf(out, `<path class="edge" marker-end="url(#arrow)" d="M%d %dC%d %d %d %d %d %d"><title>%s refers to %s</title></path>`+"\n",
			x1, y1, x2-columnGap/2, y1, x2-columnGap/2, y2, x2, y2, escape(edge.From), escape(edge.To))
	}
	for _, name := range slices.Sorted(maps.Keys(nodes)) {
		n := nodes[name]
		box := fmt.Sprintf(`<rect x="%d" y="%d" width="%d" height="%d" rx="6"/><text x="%d" y="%d">%s</text>`,
			n.x, n.y, n.width, nodeHeight, n.x+padding, n.y+nodeHeight/2, escape(name))
		if anchor := anchors[name]; anchor != "" {
			fmt.Fprintf(out, "<a href=\"#%s\">%s</a>\n", anchor, box)
		} else {
			fmt.Fprintf(out, "<g class=\"other\">%s</g>\n", box)
		}
	}
	out.WriteString("</svg></div>\n")
}

// layOut puts each node level with the middle of those that refer to it, as far as there is room.
func layOut(edges []check.Edge) (nodes map[string]node, width, height int) {
	referrers := map[string][]string{}
	for _, edge := range edges {
		referrers[edge.To] = append(referrers[edge.To], edge.From)
		if _, listed := referrers[edge.From]; !listed {
			referrers[edge.From] = nil
		}
	}
	nodes, width = map[string]node{}, padding
	for _, column := range columnsOf(referrers) {
		wanted, widest := map[string]int{}, 0
		for _, name := range column {
			for _, referrer := range referrers[name] {
				wanted[name] += nodes[referrer].y
			}
			wanted[name] /= max(len(referrers[name]), 1)
		}
		slices.SortStableFunc(column, func(a, b string) int { return cmp.Compare(wanted[a], wanted[b]) })
		y := padding
		for _, name := range column {
			nodes[name] = node{x: width, y: max(y, wanted[name]), width: utf8.RuneCountInString(name)*charWidth + 2*padding}
			y, widest = nodes[name].y+rowHeight, max(widest, nodes[name].width)
		}
		width, height = width+widest+columnGap, max(height, y)
	}
	return nodes, width - columnGap + padding, height
}

// columnsOf groups the nodes by the longest chain of referrers that leads to them. A cycle is cut where it is met.
func columnsOf(referrers map[string][]string) [][]string {
	depths := map[string]int{}
	var depthOf func(string) int
	depthOf = func(name string) int {
		if depth, known := depths[name]; known {
			return depth
		}
		depth := 0
		depths[name] = -1
		for _, referrer := range referrers[name] {
			depth = max(depth, depthOf(referrer)+1)
		}
		depths[name] = depth
		return depth
	}
	var columns [][]string
	for _, name := range slices.Sorted(maps.Keys(referrers)) {
		for len(columns) <= depthOf(name) {
			columns = append(columns, nil)
		}
		columns[depths[name]] = append(columns[depths[name]], name)
	}
	return columns
}
