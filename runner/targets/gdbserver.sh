#!/bin/sh
# Starts the gdbserver $1 for the debugger, which is this script's parent.
#
# With the protocol on its standard input and output, gdbserver gives a program only its standard error.
# That is made the terminal that the program would have had without a server, so that its lines are not
# held back, and come in order with the debugger's. gdbserver passes a wrapper's words through a shell.
debuggers_terminal=/proc/$PPID/fd/1
if [ -n "${WAVETEST_TERMINAL-}" ]; then
  "$1" --once --multi --wrapper '0<&2' env -- - 2<>"$WAVETEST_TERMINAL"
elif [ -n "${WAVETEST_INPUT-}" ]; then
  # repro.sh has what the test typed in a file.
  "$1" --once --multi --wrapper "<$WAVETEST_INPUT" env -- - 2>>"$debuggers_terminal"
else
  "$1" --once --multi - 2>>"$debuggers_terminal"
fi
status=$?
# The debugger sees its connection close only after this line, which fails the test.
[ "$status" -eq 0 ] || printf '\nThe debug server ended with status %s.\n' "$status" >>"$debuggers_terminal"
