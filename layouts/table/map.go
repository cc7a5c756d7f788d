package table

import (
	"context"
	"maps"
)

// Map is [Fold] for work that has a result for each part, which it returns in order.
func Map[T any](ctx context.Context, crew *Crew, parts int, work func(part int) (T, error)) ([]T, error) {
	type tally struct{ Results map[int]T }
	merge := func(into, from *tally) {
		if into.Results == nil {
			into.Results = map[int]T{}
		}
		maps.Copy(into.Results, from.Results)
	}
	found, err := Fold(ctx, crew, parts, func(sum *tally, part int) error {
		n, err := work(part)
		merge(sum, &tally{map[int]T{part: n}})
		return err
	}, merge)
	results := make([]T, parts)
	for part, n := range found.Results {
		results[part] = n
	}
	return results, err
}
