#!/bin/sh
# Repeats one test with the compiler and the debugger alone. It shows the replies and judges nothing.
# shellcheck disable=SC2016,SC2034,SC2317
set -eu
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
mkdir "$work/scratch"
debugger='' spawned=''

# Commands reach the debugger through a pipe, in order.
start() {
  quit
  mkfifo "$work/commands"
  "$@" <"$work/commands" &
  debugger=$!
  exec 3>"$work/commands"
  rm "$work/commands"
}

send() { printf '%s\n' "$1" >&3; }

# Waits until the debugger has done all that was sent.
settle() {
  [ -n "$debugger" ] || return 0
  send "shell touch '$work/settled'"
  until [ -e "$work/settled" ] || ! kill -0 "$debugger" 2>/dev/null; do sleep 0.1; done
  rm -f "$work/settled"
}

quit() {
  [ -n "$debugger" ] || return 0
  (send 'set confirm off' && send quit) 2>/dev/null || true
  exec 3>&-
  wait "$debugger" || true
  debugger=''
}

clean_up() {
  for pid in $debugger $spawned; do kill -KILL "$pid" 2>/dev/null || true; done
  rm -rf "$work"
}
trap clean_up EXIT
trap 'exit 130' INT TERM

