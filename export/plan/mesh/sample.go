package mesh

import "context"

// keptArrays is how many arrays of parts a timeline holds, at some 400 bytes each. The meshes
// of later steps keep a sample of their parts, so that memory does not grow with blocks times steps.
const keptArrays = 1 << 15

// arrays returns about how many arrays the mesh's parts have.
func (m *Mesh) arrays() (n int) {
	for i := range m.Parts {
		n += 2 + len(m.Parts[i].PointData) + len(m.Parts[i].CellData)
	}
	return n
}

// sample drops the parts that differ from an earlier one only in their places, lengths and blocks. It leaves at least two.
func (m *Mesh) sample(reload func(context.Context) ([]Part, error)) {
	type kind struct {
		noPoints, noCells          bool
		level, pointData, cellData int
	}
	var sample []Part
	seen := map[kind]bool{}
	for i, p := range m.Parts {
		points, cells := p.Count()
		k := kind{noPoints: points == 0, noCells: cells == 0, pointData: len(p.PointData), cellData: len(p.CellData)}
		if p.Grid != nil {
			k.level = p.Grid.Level
		}
		if i < 2 || !seen[k] {
			sample, seen[k] = append(sample, p), true
		}
	}
	if len(sample) < len(m.Parts) {
		m.Parts, m.total, m.reload = sample, len(m.Parts), reload
	}
}

// Sampled reports whether Parts is only a sample. That still has every variable, field and type of the mesh.
func (m *Mesh) Sampled() bool { return m.reload != nil }

// PartCount returns the number of all parts.
func (m *Mesh) PartCount() int { return max(m.total, len(m.Parts)) }

// AllParts returns all parts. If the mesh has only a sample, they are described anew.
// The meshes of one timeline must not do that concurrently.
func (m *Mesh) AllParts(ctx context.Context) ([]Part, error) {
	if m.Sampled() {
		return m.reload(ctx)
	}
	return m.Parts, nil
}
