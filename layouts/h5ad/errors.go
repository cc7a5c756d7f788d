package h5ad

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// The kinds of error, for [errors.Is]. They add nothing to a message.
var (
	// ErrConfiguration is a setting or a request that is wrong in itself.
	ErrConfiguration = errors.New("configuration error")
	// ErrSourceAccess is an input that cannot be opened or read.
	ErrSourceAccess = errors.New("source access error")
	// ErrMissingSignal is a snapshot that lacks a channel, where that was not allowed.
	ErrMissingSignal = errors.New("missing signal")
	// ErrFeature is a feature that is unsupported, in conflict or cannot be computed.
	ErrFeature = errors.New("feature error")
	// ErrContract is a source or an H5AD file whose content breaks the rules.
	ErrContract = errors.New("contract error")
	// ErrSerialization is a failure to write the result.
	ErrSerialization = errors.New("serialization error")
)

// errorf returns a new error of a kind.
func errorf(kind error, format string, args ...any) error {
	return fmt.Errorf("%w%.0w", fmt.Errorf(format, args...), kind)
}

// withKind gives an error a kind, unless it is nil, has one or is a cancellation.
func withKind(kind, err error) error {
	settled := []error{ErrConfiguration, ErrSourceAccess, ErrMissingSignal, ErrFeature, ErrContract, ErrSerialization, context.Canceled, context.DeadlineExceeded}
	if err == nil || slices.ContainsFunc(settled, func(target error) bool { return errors.Is(err, target) }) {
		return err
	}
	return errorf(kind, "%w", err)
}
