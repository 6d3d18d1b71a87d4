/* The least that driving a debugger on a terminal can cost. It sends each line of its input when
   the prompt comes, copies all output, and checks nothing. Usage: bare_loop DEBUGGER ARG... */

#include <pty.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PROMPT "(gdb) "
#define PROMPT_LENGTH (sizeof PROMPT - 1)

/* Returns 0 when the debugger has gone. */
static int copy_until_prompt(int terminal) {
  /* The end of the last read comes first, since a prompt may be cut in two. */
  static char text[PROMPT_LENGTH + 65536];
  for (;;) {
    ssize_t length = read(terminal, text + PROMPT_LENGTH, sizeof text - PROMPT_LENGTH);
    if (length <= 0)
      return 0;
    fwrite(text + PROMPT_LENGTH, 1, length, stdout);
    memmove(text, text + length, PROMPT_LENGTH);
    if (memcmp(text, PROMPT, PROMPT_LENGTH) == 0)
      return 1;
  }
}

int main(int argc, char **argv) {
  int terminal, status;
  pid_t debugger = argc > 1 ? forkpty(&terminal, NULL, NULL, NULL) : -1;
  if (debugger < 0)
    return 1;
  if (debugger == 0) {
    setenv("TERM", "dumb", 1);
    execvp(argv[1], argv + 1);
    _exit(127);
  }

  char line[4096];
  while (copy_until_prompt(terminal)) {
    const char *command = fgets(line, sizeof line, stdin) ? line : "quit\n";
    if (write(terminal, command, strlen(command)) < 0)
      return 1;
  }
  return waitpid(debugger, &status, 0) < 0 || status != 0;
}
