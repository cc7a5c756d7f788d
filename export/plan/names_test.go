package plan

import (
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"
)

// Names drawn from the parts most likely to clash must never meet.
func TestNamesNeverMeet(t *testing.T) {
	parts := []string{"a", "", "", "0", "CLASS", valueMember, StepsScale[1:], EscapePrefix + "CLASS", EscapePrefix + valueMember, "..", hexPrefix + "2e2e"}
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		draw := func(n int) (list []string) {
			for len(list) < n {
				name := ""
				for range 1 + random.IntN(3) {
					name += "/" + parts[random.IntN(len(parts))]
				}
				if name != "/" && !slices.Contains(list, name[1:]) {
					list = append(list, name[1:])
				}
			}
			return list
		}
		variables := draw(12)
		n := newNames(variables, nil, seed%2 == 0)
		owners := map[string]string{StepsScale: "the layout"}
		claim := func(place, name string) {
			if other, taken := owners[place]; taken && other != name {
				t.Fatalf("seed %d: %s and %s are both at %s", seed, name, other, place)
			}
			owners[place] = name
		}
		var groups []string
		for _, name := range variables {
			treeName, _ := n.treeNames.Exact(name)
			claim(n.variable(treeName), name)
			groups = append(groups, path.Dir(n.variable(treeName)))
		}
		attributes := draw(60)
		for i, treeName := range n.attributeNames(attributes) {
			object, key, owner := n.placeAttribute(treeName)
			if treeName == "" {
				key = n.escapeAttribute(attributes[i])
			}
			claim(object+"@"+key, attributes[i])
			if owner == "" {
				groups = append(groups, object)
			}
		}
		for _, group := range groups {
			for place, name := range owners {
				if strings.HasPrefix(group+"/", place+"/") {
					t.Fatalf("seed %d: the group %s runs into %s at %s", seed, group, name, place)
				}
			}
		}
	}
}
