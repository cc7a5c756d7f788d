package mesh

import (
	"encoding/xml"
	"errors"
	"io"
	"slices"
	"strings"
)

// WithoutFields returns an attribute's value for a copy that has lost some variables. ParaView's reader of vtk.xml
// fails on a field that the output lacks, so those are taken out of it. Any other value is returned as it is.
func WithoutFields(attribute string, value any, lost func(variable string) bool) any {
	text, isText := value.(string)
	if !isText || strings.Trim(attribute, "/") != vtkXML {
		return value
	}
	var kept strings.Builder
	var from int64 // where the text begins that is not yet in kept
	inFields := false
	for decoder := xml.NewDecoder(strings.NewReader(text)); ; {
		start := decoder.InputOffset()
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return kept.String() + text[from:]
		} else if err != nil {
			return value
		}
		// The decoder takes each field whole, so the next end is that of the fields.
		element, opens := token.(xml.StartElement)
		if _, closes := token.(xml.EndElement); closes {
			inFields = false
		} else if opens && !inFields {
			inFields = element.Name.Local == "PointData" || element.Name.Local == "CellData"
		} else if opens {
			var field vtkArray
			if decoder.DecodeElement(&field, &element) != nil {
				return value
			}
			if slices.ContainsFunc(field.variables(), lost) {
				kept.WriteString(text[from:start])
				from = decoder.InputOffset()
			}
		}
	}
}
