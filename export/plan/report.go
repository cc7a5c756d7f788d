package plan

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/text"
	"github.com/sheaf/sheaf/reader"
)

// mostNamed is how many variables one remark lists.
const mostNamed = 12

// Report says what an export leaves out, guesses or ignores. It is called after [Plan.FindCoordinates].
func (p *Plan) Report() (remarks []string) {
	if values := p.Superseded(); values != "" {
		remarks = append(remarks, "left out: "+values+"; an export of one step has that step's values")
	}
	var guessed, uncut []string
	for _, v := range p.Variables {
		if p.NetCDF && v.Stacked() && !v.Timeless && v.Constant() {
			remarks = append(remarks, fmt.Sprintf("%q is declared constant, but it keeps a step axis: its %d writes are not all the same", v.Name(), len(v.ChosenSteps)))
		}
		if len(p.Steps) > 0 && p.Steps[0] > 0 && v.guessedConstant() {
			guessed = append(guessed, v.Name())
		}
		if p.box != nil && v.Kind() == bpindex.Global && v.Cut == nil {
			uncut = append(uncut, v.Name())
		}
		remarks = append(remarks, p.Ignored(v)...)
	}
	list := func(format string, names []string) {
		if len(names) == 0 {
			return
		}
		listed := strings.Join(names[:min(len(names), mostNamed)], ", ")
		if len(names) > mostNamed {
			listed += fmt.Sprintf(" and %d more", len(names)-mostNamed)
		}
		remarks = append(remarks, fmt.Sprintf(format, listed))
	}
	list("left out, as no chosen step holds them: %s", slices.DeleteFunc(slices.Clone(p.unwritten), func(name string) bool {
		treeName, _ := p.names.treeNames.Exact(name)
		return p.byName[treeName] != nil // it has come along as a coordinate
	}))
	list("taken for constants, as only step 0 holds them: %s; the attribute NAME/constant says so with 1, or denies it with 0", guessed)
	list("not cut, as they share no named axis with an array that the box fits: %s", uncut)
	return remarks
}

// guessedConstant reports whether v is a constant although its writer has said nothing that suggests it.
func (v *Variable) guessedConstant() bool {
	said, _ := v.Attribute(reader.ConstantAttribute)
	_, says := reader.SaysConstant(said.Value)
	return v.Constant() && !says && !v.Coordinate && !v.Auxiliary()
}

// Ignored returns a remark for each attribute of v that is meant to give it netCDF axes or coordinates, and does not.
func (p *Plan) Ignored(v *Variable) (remarks []string) {
	if !p.NetCDF {
		return nil
	}
	for _, key := range axisAttributes {
		if names := p.words(v, key); len(names) > 0 && v.AxisNames == nil {
			remarks = append(remarks, fmt.Sprintf("%s/%s is ignored: it is %q, and must give %s, all different", v.Name(), key, names, text.Counted(v.Axes(), "name")))
		}
	}
	for _, key := range []string{coordinatesAttribute, boundsAttribute} {
		for _, name := range strings.Fields(strings.Join(p.words(v, key), " ")) {
			if p.visible(v, name) == nil {
				nearest := text.Nearest(name, slices.Sorted(maps.Keys(p.all)))
				remarks = append(remarks, fmt.Sprintf("%s/%s names %q, which is no variable%s", v.Name(), key, name, nearest))
			}
		}
	}
	return remarks
}
