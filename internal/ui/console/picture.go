package console

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	ebbv1 "github.com/ebb-autoscaler/ebb/api/v1"
	"github.com/ebb-autoscaler/ebb/internal/decide/report"
)

const (
	// Tiles shrink as the largest pool grows, and above maxTiles nodes in all become outlines.
	maxLargeTiles  = 12
	maxMediumTiles = 48
	maxTiles       = 250
	// outlineWidth is that of the largest pool's outlines together, in pixels.
	outlineWidth    = 600
	minOutlineWidth = 4
)

// picture shows how full every node is, by pool and verdict.
type picture struct {
	IsOutlined bool
	// TileSize is a class of the stylesheet.
	TileSize string
	Pools    []poolPicture
}

type poolPicture struct {
	// Name is empty for the nodes that are in no pool.
	Name       string
	Now, After int
	IsOff      bool
	Fill       fill
	Groups     []group
}

// group is a pool's nodes with one verdict, the fullest first.
type group struct {
	Verdict ebbv1.Verdict
	Link    string
	Nodes   []surveyed
	// Outline is an SVG path with a column for each node, to be drawn Width pixels wide.
	Outline string
	Width   int
}

func (s *survey) picture() picture {
	byPool, largest := map[string][]surveyed{}, 0
	for _, node := range s.nodes {
		byPool[node.Pool] = append(byPool[node.Pool], node)
		largest = max(largest, len(byPool[node.Pool]))
	}
	p := picture{IsOutlined: len(s.nodes) > maxTiles}
	switch {
	case largest <= maxLargeTiles:
		p.TileSize = "large"
	case largest <= maxMediumTiles:
		p.TileSize = "medium"
	}
	for _, name := range slices.Sorted(maps.Keys(byPool)) {
		p.Pools = append(p.Pools, pictureOf(name, byPool[name], largest))
	}
	slices.SortStableFunc(p.Pools, func(a, b poolPicture) int { return cmp.Compare(b.Now, a.Now) })
	return p
}

func pictureOf(pool string, nodes []surveyed, largest int) poolPicture {
	var sum report.Fill
	for _, node := range nodes {
		sum = sum.Plus(node.Fill.Fill)
	}
	p := poolPicture{Name: pool, Now: len(nodes), After: len(nodes) - len(where(nodes, surveyed.goes)), Fill: fill{sum}}
	p.IsOff = slices.ContainsFunc(nodes, func(n surveyed) bool { return ebbv1.HasCode(n.Reasons, ebbv1.PoolDisabled) })
	for _, outcome := range verdicts {
		members := where(nodes, func(n surveyed) bool { return n.Verdict == outcome })
		if len(members) == 0 {
			continue
		}
		slices.SortStableFunc(members, func(a, b surveyed) int { return cmp.Compare(b.Fill.fullest(), a.Fill.fullest()) })
		p.Groups = append(p.Groups, group{
			Verdict: outcome, Link: nodeFilter{Verdict: outcome, Pool: pool}.link(), Nodes: members,
			Outline: outline(members), Width: max(minOutlineWidth, outlineWidth*len(members)/largest),
		})
	}
	return p
}

// outline has a corner only where the fill changes, so its size does not grow with the nodes.
func outline(nodes []surveyed) string {
	var path strings.Builder
	path.WriteString("M0 100")
	height := 0
	for x, node := range nodes {
		if next := min(node.Fill.fullest(), 100); next != height {
			height = next
			fmt.Fprintf(&path, "H%dV%d", x, 100-height)
		}
	}
	fmt.Fprintf(&path, "H%dV100Z", len(nodes))
	return path.String()
}
