package plan

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/sheaf/sheaf/internal/spelling"
	"github.com/sheaf/sheaf/reader"
)

// The names that the layout adds. Stored files depend on them, so they never change.
const (
	// Reserved begins every name that is not the writer's.
	Reserved = "_sheaf_"
	// EscapePrefix goes before a writer's name that would clash with a reserved one.
	EscapePrefix = Reserved + "user_"
	// ShortPrefix begins a name that was shortened for netCDF.
	ShortPrefix = Reserved + "long_"
	// StepsScale is the dataset that lists the steps of an HDF5 export.
	StepsScale = "/" + Reserved + "steps"
	// FillAttribute is where netCDF looks for a fill value.
	FillAttribute = reader.FillAttribute
	// KindAttribute marks a group that is a variable.
	KindAttribute = Reserved + "kind"
	// StepsAttribute has the step numbers of a coordinate of times.
	StepsAttribute = Reserved + "steps"

	orderAttribute   = Reserved + "order"
	rankAttribute    = Reserved + "rank"
	startAttribute   = Reserved + "start"
	strideAttribute  = Reserved + "stride"
	shapesAttribute  = Reserved + "shapes"
	nameAttribute    = Reserved + "name"
	partialAttribute = Reserved + "partial_steps"
	leftOutAttribute = Reserved + "left_out"

	missingAttribute = reader.MissingAttribute

	hexPrefix   = Reserved + "hex_"
	valueMember = Reserved + "value"
	axisScale   = "/" + Reserved + "axis"
)

// scaleAttributes are those from which readers learn of dimension scales.
var scaleAttributes = []string{"CLASS", "DIMENSION_LABELS", "DIMENSION_LIST", "REFERENCE_LIST"}

// netCDFAttributes are those that netCDF keeps for itself.
var netCDFAttributes = []string{
	"NAME", FillAttribute, "_NCProperties", "_Netcdf4Coordinates", "_Netcdf4Dimid", "_nc3_strict",
	"_IsNetcdf4", "_SuperblockVersion", "_Format", "_ARRAY_DIMENSIONS",
}

// netCDFName is the most bytes in a name. A longer one keeps netCDF from opening the file.
const netCDFName = 255

// names places the variables and attributes of one output in HDF5's tree, so that no two
// get the same path and each BP name can be recovered from its path.
//
// It works with tree names. A variable's tree name is its name without the slashes at the ends. If the
// output has two spellings of the name, it is the name as given, and the path escapes the empty parts.
type names struct {
	treeNames spelling.Map[string] // of the variables, by their given names
	variables map[string]string    // the given names, by tree name
	groups    map[string]bool      // every name that has a variable below it
	netCDF    bool
}

// newNames places the variables. Those that are left out get only a tree name, so
// that their attributes do not go to a variable with another spelling of it.
func newNames(variables, leftOut []string, netCDF bool) names {
	n := names{variables: map[string]string{}, groups: map[string]bool{}, netCDF: netCDF}
	all := slices.Concat(variables, leftOut)
	for _, given := range all {
		n.treeNames.Set(given, given)
	}
	for _, given := range all {
		if bare := spelling.Bare(given); bare != given && bare != "" && len(n.treeNames.Spellings(given)) == 1 {
			n.treeNames.Set(given, bare)
		}
	}
	for _, given := range variables {
		name, _ := n.treeNames.Exact(given)
		n.variables[name] = given
		for group := Parent(name); group != "" && !n.groups[group]; group = Parent(group) {
			n.groups[group] = true
		}
	}
	return n
}

// attributeNames returns the tree name of each attribute. That begins with the tree name of its
// variable, if it has one. If several attributes would get one tree name, it goes to the one with the
// best claim, or else to one that has no leading slash. The others get "".
func (n names) attributeNames(given []string) []string {
	type bid struct{ attribute, rank int }
	best := make(map[string]bid, len(given))
	for i, name := range given {
		treeName, rank := strings.TrimLeft(name, "/"), spelling.MaxRank+1
		if claims := n.treeNames.Claims(name); claims != nil {
			owner, _ := n.treeNames.Exact(claims[0].Owner)
			treeName, rank = owner+"/"+claims[0].Key, claims[0].Rank
		} else if n.treeNames.Claims(treeName) != nil {
			continue // dropping the slashes would give it to a variable that does not own it
		} else if treeName != name {
			rank++
		}
		if other, taken := best[treeName]; !taken || rank < other.rank {
			best[treeName] = bid{i, rank}
		}
	}
	treeNames := make([]string, len(given))
	for treeName, b := range best {
		treeNames[b.attribute] = treeName
	}
	return treeNames
}

// Parent returns what comes before the last slash of a name. Unlike path.Dir, it does not clean it.
func Parent(name string) string { return name[:max(0, strings.LastIndexByte(name, '/'))] }

// Base returns what comes after the last slash of a name.
func Base(name string) string { return name[strings.LastIndexByte(name, '/')+1:] }

// Member returns the path of a step or a block in its group.
func Member(group string, number int) string { return fmt.Sprintf("%s/%d", group, number) }

// variable returns the path of a variable's dataset or group.
func (n names) variable(name string) string {
	if n.groups[name] {
		return n.escapePath(name) + "/" + valueMember
	}
	return n.escapePath(name)
}

// placeAttribute returns the path of the object that gets an attribute, and the attribute's name
// there. The object is the variable named owner or, if that is empty, a group that may not exist yet.
func (n names) placeAttribute(name string) (object, key, owner string) {
	above := Parent(name)
	if above == "" {
		return "/", n.escapeAttribute(name), ""
	}
	for owner := above; owner != ""; owner = Parent(owner) {
		// A dataset cannot hold a group, so the rest of the name becomes the attribute's. That does
		// not apply to a variable that has others below it, which is a group already.
		if n.variables[owner] != "" && (owner == above || !n.groups[owner]) {
			return n.variable(owner), n.escapeAttribute(name[len(owner)+1:]), owner
		}
	}
	return n.escapePath(above), n.escapeAttribute(Base(name)), ""
}

func (n names) escapePath(name string) string {
	var escaped strings.Builder
	for part := range strings.SplitSeq(name, "/") {
		escaped.WriteString("/" + n.escape(part))
	}
	return escaped.String()
}

func (n names) escapeAttribute(name string) string {
	if slices.Contains(scaleAttributes, name) || n.netCDF && slices.Contains(netCDFAttributes, name) {
		return EscapePrefix + name
	}
	return n.escape(name)
}

// escape returns a name that HDF5 and netCDF accept. It is reversible, because its prefixes
// are reserved, except where netCDF's limit makes it shorten the name.
func (n names) escape(name string) string {
	switch {
	case name == "" || name == "." || name == ".." || !utf8.ValidString(name) || strings.Contains(name, "\x00"):
		fallthrough
	case n.netCDF && (name[0] == ' ' || strings.ContainsFunc(name, unicode.IsControl) || !norm.NFC.IsNormalString(name)):
		name = fmt.Sprintf("%s%x", hexPrefix, name)
	case strings.HasPrefix(name, Reserved), n.netCDF && strings.HasPrefix(name, "_nc4_non_coord_"):
		name = EscapePrefix + name
	}
	if n.netCDF && len(name) > netCDFName {
		hash := sha256.Sum256([]byte(name))
		return fmt.Sprintf("%s%.40s_%x", ShortPrefix, name, hash[:16])
	}
	return name
}
