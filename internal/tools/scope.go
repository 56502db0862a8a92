package tools

import (
	"slices"

	"google.golang.org/protobuf/proto"
)

func scopeTools() []*tool {
	all := []*tool{shellRun(), shellJob(), scopePorts(), fsRead(), fsWrite(), fsEdit(), fsList(), fsGlob(), fsGrep()}
	for _, t := range all {
		t.optional = true
	}
	return all
}

// boundedView shows all of a result that the scope has already bounded.
type boundedView struct {
	result proto.Message
	write  func(p *page)
}

func (boundedView) selfLimited()                 {}
func (boundedView) entries() int                 { return 0 }
func (v boundedView) draw(p *page, _ int)        { v.write(p) }
func (v boundedView) cut(int, int) proto.Message { return v.result }

// rowsView shows one line for each entry of a list.
type rowsView[Row any] struct {
	rows []Row
	line func(p *page, row Row)
	// footer follows the first keep rows, and says what is left out.
	footer func(keep int) string
	result func(kept []Row) proto.Message
}

func (v rowsView[Row]) entries() int { return len(v.rows) }

func (v rowsView[Row]) draw(p *page, keep int) {
	for _, row := range v.rows[:keep] {
		v.line(p, row)
	}
	if footer := v.footer(keep); footer != "" {
		p.line(Faint, footer)
	}
}

func (v rowsView[Row]) cut(keep, _ int) proto.Message { return v.result(slices.Clip(v.rows[:keep])) }
