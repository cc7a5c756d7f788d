package worker_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sheaf/sheaf/cluster-tests/rig/jobtest"
	"github.com/sheaf/sheaf/reader"
	"github.com/sheaf/sheaf/worker"
)

// namesOf returns the names of the variables, and then those of the attributes.
func namesOf(f *reader.File) (names []string) {
	for _, v := range f.Variables() {
		names = append(names, v.Name())
	}
	for _, a := range f.Attributes() {
		names = append(names, a.Name)
	}
	return names
}

func valuesOf(attributes []reader.Attribute) map[string]any {
	values := map[string]any{}
	for _, a := range attributes {
		values[a.Name] = a.Value
	}
	return values
}

func TestANameKeepsItsFirstSpelling(t *testing.T) {
	job := create(t, 2, worker.Options{})
	for step, spellings := range [][]string{{"/g/T", "g/T"}, {"g/T", "g/T/"}} {
		job.Step(func(s *worker.Step, rank int) error {
			w := job.Writers[rank]
			return errors.Join(worker.SetFill(w, "g/T", int32(9)), w.SetAttribute(spellings[0]+"/units", step),
				worker.Put(s, spellings[rank], ramp[int32](10*step+rank, 1), line(3, rank, 1)),
				worker.PutScalar(s, "end/", 1), w.SetAttribute("end//units", "m"))
		})
	}
	must(t, job.Writers[1].SetAttribute("/end//units", "km"))
	beforeAndAfterClose(t, job, func(t *testing.T, f *reader.File) {
		equal(t, "names", namesOf(f), []string{"/g/T", "end/", "/g/T/units", "end//units"})
		equal(t, "cells", read[int32](t, f, "g/T", reader.Steps(0, 2)), []int32{0, 1, 9, 10, 11, 9})
		equal(t, "T's attributes", valuesOf(find(t, f, "g/T").Attributes()), map[string]any{"units": int64(1)})
		units, err := find(t, f, "end").AttributesAt(0)
		must(t, err)
		equal(t, "end's attributes", valuesOf(units), map[string]any{"units": "m"})
		groups, variables := f.Members("")
		equal(t, "members", []any{groups, len(variables)}, []any{[]string{"g"}, 1})

		query, err := f.Query("g/T > 9 && /g/T < 11")
		must(t, err)
		found, err := query.Run(t.Context(), nil)
		must(t, err)
		equal(t, "matches and variables", []int{int(found.Matches), len(query.Variables())}, []int{1, 1})
	})
}

func TestTwoSpellingsOfOneRankAndStepAreTwoNames(t *testing.T) {
	job := create(t, 2, worker.Options{})
	job.Step(func(s *worker.Step, rank int) error {
		w := job.Writers[rank]
		if rank == 0 {
			return worker.Put(s, "/a", []int32{1}, line(2, 0, 1))
		}
		return errors.Join(worker.PutString(s, "a", "text"), worker.Put(s, "/a", []int32{2}, line(2, 1, 1)),
			w.SetAttribute("/a/units", "K"), w.SetAttribute("a/units", "none"))
	})
	beforeAndAfterClose(t, job, func(t *testing.T, f *reader.File) {
		equal(t, "names", namesOf(f), []string{"/a", "a", "/a/units", "a/units"})
		equal(t, "cells", read[int32](t, f, "/a"), []int32{1, 2})
		equal(t, "attributes", valuesOf(find(t, f, "/a").Attributes()), map[string]any{"units": "K"})
		equal(t, "attributes", valuesOf(find(t, f, "a").Attributes()), map[string]any{"units": "none"})
		_, err := f.Variable("a/")
		wantError(t, err, `any of ["/a" "a"]`)
		_, err = f.Attribute("a/units/")
		wantError(t, err, `any of ["/a/units" "a/units"]`)
	})
}

func TestAFillValueMustComeBeforeAPutOfAnySpelling(t *testing.T) {
	job := create(t, 1, worker.Options{})
	job.Step(func(s *worker.Step, _ int) error {
		for _, name := range []string{"/a", "b/", "/c/"} {
			must(t, worker.Put(s, name, []int32{1}, line(2, 0, 1)))
			wantError(t, worker.SetFill(job.Writers[0], strings.Trim(name, "/"), int32(9)), "before the first Put")
		}
		return nil
	})
	job.Close()
}

func TestExactNamesAreNeverTakenForEachOther(t *testing.T) {
	job := create(t, 1, worker.Options{ExactNames: true})
	w := job.Writers[0]
	must(t, worker.SetFill(w, "a", int32(9)))
	for _, name := range []string{"a", "/a"} {
		job.Step(func(s *worker.Step, _ int) error {
			return errors.Join(worker.Put(s, name, []int32{1}, line(2, 0, 1)), w.SetAttribute(name+"/u", 1))
		})
	}
	must(t, w.SetAttribute("/x", 1))
	job.Step(func(*worker.Step, int) error { return nil })
	must(t, w.SetAttribute("x", 2))
	job.Close()
	f, err := reader.Open(job.Path)
	must(t, err)
	defer f.Close()
	equal(t, "names", namesOf(f), []string{"/a", "a", "/a/u", "/x", "a/u", "x"})
	equal(t, "cells", read[int32](t, f, "/a"), []int32{1, 0})
}

func TestPendingStepsAgreeOnTheSpellingOfAnAttribute(t *testing.T) {
	job := create(t, 1, worker.Options{})
	w := job.Writers[0]
	for step := range 40 {
		name := string(rune('a' + step/2))
		if step%2 == 0 {
			name = "/" + name
		}
		must(t, w.SetAttribute(name, step))
		_, err := w.BeginStep().CloseAsync(t.Context())
		must(t, err)
	}
	must(t, w.Wait(t.Context()))
	beforeAndAfterClose(t, job, func(t *testing.T, f *reader.File) { equal(t, "attributes", len(f.Attributes()), 20) })
}

// The release that wrote version 1 stored "gaps" for "/gaps".
func TestAnAppendContinuesNamesThatLostTheirSlash(t *testing.T) {
	path := filepath.Join(t.TempDir(), "old.bp")
	old, err := os.ReadFile("../internal/bp/native/testdata/v1/appended.bp")
	must(t, err, os.WriteFile(path, old, 0o666))
	job := jobtest.Append(t, path, 1, worker.Options{})
	job.Step(func(s *worker.Step, _ int) error {
		return errors.Join(worker.Put(s, "/gaps", []int16{5}, line(3, 0, 1)), job.Writers[0].SetAttribute("/T/units", "°C"))
	})
	beforeAndAfterClose(t, job, func(t *testing.T, f *reader.File) {
		v := find(t, f, "/gaps")
		equal(t, "name and steps", []any{v.Name(), v.Steps()}, []any{"gaps", []int{0, 2, 3}})
		equal(t, "cells", read[int16](t, f, "/gaps", reader.Step(3)), []int16{5, -9, -9})
		for step, units := range []string{"K", "K", "K", "°C"} {
			attributes, err := f.AttributesAt(step)
			must(t, err)
			equal(t, "attributes", valuesOf(attributes), map[string]any{"T/units": units, "last step": int64(2)})
		}
	})
}
