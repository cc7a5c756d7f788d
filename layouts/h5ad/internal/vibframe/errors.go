package vibframe

import (
	"errors"
	"fmt"

	"github.com/sheaf/sheaf/layouts/internal/parquet/page"
)

// ErrContract is matched by the errors of a source that can be read, but breaks VibFrame's
// rules. Any other error means that it is absent, damaged or unsafe.
var ErrContract = errors.New("not valid VibFrame")

func contractErrorf(format string, args ...any) error {
	return fmt.Errorf("%w%.0w", fmt.Errorf(format, args...), ErrContract)
}

// wrapError puts a file's name in front of an error. It must be deferred, because it also turns a
// decoder's panic on damaged data into an error.
func (s *Source) wrapError(name string, err *error) {
	if cause := recover(); cause != nil {
		*err = page.Damagedf("%v", cause)
	}
	if *err != nil {
		*err = fmt.Errorf("%s: %s: %w", s.Path, name, *err)
	}
}
