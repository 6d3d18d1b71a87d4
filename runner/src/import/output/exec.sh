#!/bin/sh
# Runs its arguments as Tcl's `exec` does: it fails if they fail, or if they write to the standard error.
# Written by `wavetest import`.
exec 3>&1
! { (exec "$@") 2>&1 >&3 3>&- || echo child process exited abnormally; } | grep -a ''
