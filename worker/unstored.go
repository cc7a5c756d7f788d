package worker

import (
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/sheaf/sheaf/bpindex"
	"github.com/sheaf/sheaf/internal/text"
)

// unstoredAttributes is the attributes that no committed or pending step holds. It is
// allocated apart from its writer, so that it can be read after the writer is collected.
type unstoredAttributes struct {
	attributes  []bpindex.Attribute // for the next step
	attributeAt map[string]int      // their positions
	// carried is the attributes of a refused step, which go with the next.
	carried []bpindex.Attribute
}

// withCarried adds the attributes of a refused step to later ones, which outrank them unless they state less error.
func (u *unstoredAttributes) withCarried(later []bpindex.Attribute) []bpindex.Attribute {
	later = slices.Clone(later)
	positions := make(map[string]int, len(later))
	for i, a := range later {
		positions[a.Name] = i
	}
	var earlier []bpindex.Attribute
	for _, a := range u.carried {
		if i, set := positions[a.Name]; !set {
			earlier = append(earlier, a)
		} else if a.Covers(&later[i]) {
			later[i] = a
		}
	}
	return append(earlier, later...)
}

// Unstored names what would be lost if the process ended without [Writer.Close], as in
// "step 7 and 1 attribute (status)", or returns "". That is an open step in which
// something was put, and the attributes that no step has taken. Pending steps are left out.
func (w *Writer) Unstored() string {
	if w.usable() != nil {
		return ""
	}
	var lost []string
	if w.open != nil && len(w.buffered.fragment.Variables) > 0 {
		lost = append(lost, fmt.Sprint("step ", w.Steps()))
	}
	attributes := w.attributes
	w.queue.mu.Lock()
	defer w.queue.mu.Unlock()
	if w.queue.idle() {
		attributes = w.withCarried(attributes)
	}
	if len(attributes) > 0 {
		lost = append(lost, listAttributes(attributes))
	}
	return strings.Join(lost, " and ")
}

// warnIfDropped logs the attributes that are lost if the program drops the writer
// without closing it. Go runs no code at exit, so only the collector can notice that.
func (w *Writer) warnIfDropped() {
	log, name := w.log, w.name
	w.dropWarning = runtime.AddCleanup(w, func(u *unstoredAttributes) {
		if lost := u.withCarried(u.attributes); len(lost) > 0 {
			log.Warn("a writer was never closed, and so loses "+listAttributes(lost), "output", name)
		}
	}, w.unstoredAttributes)
}

func listAttributes(attributes []bpindex.Attribute) string {
	const most = 8
	var names []string
	for _, a := range attributes[:min(len(attributes), most)] {
		names = append(names, a.Name)
	}
	if len(attributes) > most {
		names = append(names, "...")
	}
	return fmt.Sprintf("%s (%s)", text.Counted(len(attributes), "attribute"), strings.Join(names, ", "))
}
