#!/bin/sh
# Repeats one test with the compiler and the debugger alone. It shows the replies and judges nothing.
# shellcheck disable=SC2016,SC2034,SC2317
set -eu
here=$(cd "$(dirname "$0")" && pwd)
# Commands hold these paths unquoted.
case ${TMPDIR-} in
  '' | [!/]* | *[!A-Za-z0-9/._-]*) work=$(TMPDIR=/tmp mktemp -d) ;;
  *) work=$(mktemp -d) ;;
esac
mkdir "$work/scratch"
debugger='' spawned=''

# Puts the value of the variable $1 back into the file $2, which was saved without it.
fill_in() {
  awk -v name="$1" '{
    count = split($0, pieces, "@wavetest:" name "@")
    line = pieces[1]
    for (i = 2; i <= count; i++) line = line ENVIRON[name] pieces[i]
    print line
  }' "$2" >"$work/filled"
  mv "$work/filled" "$2"
}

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

write_file() {
  mkdir -p -- "$(dirname -- "$1")"
  printf %s "$2" >"$1"
}

# The program reads the text $1, which the test types to it.
program_input() {
  rm -f .input
  printf %s "$1" >.input
  printf 'exec "$@" <"%s/.input"\n' "$PWD" >.with-input
}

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

kill_all() {
  for pid in $debugger $spawned; do kill -KILL "$pid" 2>/dev/null || true; done
}

clean_up() {
  kill_all
  chmod -R u+rwx "$work"
  rm -rf "$work"
}
trap clean_up EXIT
trap 'exit 130' INT TERM

