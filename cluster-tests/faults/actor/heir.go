package main

import (
	"os"
	"strconv"
	"syscall"
)

// startHeir starts a child that holds all this process's sockets open, as one that is forked
// does. It ends when a folder is removed.
func startHeir(folder string) error {
	null, err := os.Open(os.DevNull)
	if err != nil {
		return err
	}
	defer null.Close()
	files := []uintptr{null.Fd(), null.Fd(), null.Fd()}
	descriptors, err := os.ReadDir("/dev/fd")
	if err != nil {
		return err
	}
	for _, entry := range descriptors {
		fd, _ := strconv.Atoi(entry.Name())
		if _, err := syscall.Getsockname(fd); err == nil {
			files = append(files, uintptr(fd))
		}
	}
	args := []string{"sh", "-c", `while [ -d "$0" ]; do sleep 1; done`, folder}
	_, err = syscall.ForkExec("/bin/sh", args, &syscall.ProcAttr{Env: os.Environ(), Files: files})
	return err
}
