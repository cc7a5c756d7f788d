package spelling

import "strings"

// A Claim says that an attribute belongs to a variable, as "T/units" does to T under the key "units".
type Claim struct {
	Owner, Key string
	// Rank settles which of several attributes gets one key of one owner. The lowest does: that which
	// spells the owner's name exactly, or else one that has no leading slash.
	Rank int
}

// MaxRank is the highest [Claim.Rank].
const MaxRank = 2

// Claims returns the names in the map that an attribute's name begins with, innermost first. Another
// spelling of a name counts only if no other name can be meant.
func (m *Map[T]) Claims(attribute string) (claims []Claim) {
	for cut := strings.LastIndexByte(attribute, '/'); cut > 0; cut = strings.LastIndexByte(attribute[:cut], '/') {
		claim := Claim{Owner: attribute[:cut], Key: attribute[cut+1:]}
		if _, exact := m.exact[claim.Owner]; !exact {
			spellings := m.Spellings(claim.Owner)
			if len(spellings) != 1 {
				continue
			}
			claim.Owner, claim.Rank = spellings[0], 1
			if attribute[0] == '/' {
				claim.Rank = MaxRank
			}
		}
		// With a doubled slash, one owner matches twice.
		if last := len(claims) - 1; last < 0 || claims[last].Owner != claim.Owner {
			claims = append(claims, claim)
		} else if claim.Rank < claims[last].Rank {
			claims[last] = claim
		}
	}
	return claims
}
