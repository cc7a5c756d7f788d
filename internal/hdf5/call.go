package hdf5

/*
#include <stdio.h>
#include <stdlib.h>
#include <hdf5.h>

enum { cause_size = 8192 }; // room for a message that quotes a long path

static herr_t copy_innermost(unsigned depth, const H5E_error2_t *entry, void *cause) {
	if (depth == 0 && entry->desc != NULL)
		snprintf(cause, cause_size, "%s", entry->desc);
	return 0;
}

static void innermost_cause(char *cause) {
	H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, copy_innermost, cause);
}
*/
import "C"

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"unsafe"
)

// Available returns nil: this build can write HDF5.
func Available() error { return nil }

// library lets one goroutine at a time into libhdf5.
var library sync.Mutex

var start = sync.OnceFunc(func() {
	// A file whose close failed stays in the library's tables, half freed,
	// and the library's exit handler would crash on it.
	C.H5dont_atexit()
	C.H5open()
	registerLZF()
	registerReferences()
})

// A call is one turn at the library's lock. It keeps the first error and
// releases what was acquired on the way, so that a sequence of library calls
// reads straight down: given the invalid handle of a failed step, later steps
// fail harmlessly. Only a step that changes the file has to look at err first.
type call struct {
	err     error
	handles []C.hid_t
	memory  []unsafe.Pointer
	heap    *heapReader
}

// do runs body with the library to itself. The error, if any, names the action
// and the object.
func do(action, object string, body func(*call)) error {
	var c call
	library.Lock()
	defer library.Unlock()
	// Thread-safe builds keep the error stack, and the switch that stops them from
	// printing it, for each thread. Waking a thread of the library's own would take
	// longer than most calls.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	start()
	C.H5Eset_auto2(C.H5E_DEFAULT, nil, nil)
	body(&c)
	c.release()
	if c.err != nil {
		return fmt.Errorf("hdf5: %s %s: %w", action, object, c.err)
	}
	return nil
}

func (c *call) release() {
	for _, id := range slices.Backward(c.handles) {
		c.check(C.H5Idec_ref(id))
	}
	for _, p := range c.memory {
		C.free(p)
	}
}

func (c *call) failf(format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

// check must follow the library call at once: the next one clears the error stack.
func (c *call) check(status C.herr_t) {
	if status < 0 && c.err == nil {
		c.err = stackError()
	}
}

// keep checks a handle that outlives the call.
func (c *call) keep(id C.hid_t) C.hid_t {
	if id < 0 {
		c.check(-1)
	}
	return id
}

// temp checks a handle, and closes it when the call ends.
func (c *call) temp(id C.hid_t) C.hid_t {
	if c.keep(id) >= 0 {
		c.handles = append(c.handles, id)
	}
	return id
}

// text returns a C copy of s that lasts until the call ends.
func (c *call) text(s string) *C.char {
	if strings.Contains(s, "\x00") {
		c.failf("%q holds a NUL byte", s)
	}
	p := C.CString(s)
	c.memory = append(c.memory, unsafe.Pointer(p))
	return p
}

// The file driver reports a failed system call only as text, among a time
// stamp, a descriptor and buffer addresses. The path that comes first could
// hold anything, so the last match counts.
var errnoPattern = regexp.MustCompile(`(?s).*errno = (\d+), error message`)

// stackError returns the innermost entry of the error stack: the outer ones
// only repeat that their callee failed.
func stackError() error {
	var buffer [C.cause_size]C.char
	C.innermost_cause(&buffer[0])
	cause := C.GoString(&buffer[0])
	if match := errnoPattern.FindStringSubmatch(cause); match != nil {
		if errno, err := strconv.Atoi(match[1]); err == nil && errno != 0 {
			return syscall.Errno(errno)
		}
	}
	return errors.New(cmp.Or(cause, "libhdf5 failed and gave no reason"))
}
