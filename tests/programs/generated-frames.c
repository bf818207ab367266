/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Runs generated code with each shape of frame, between native functions. */
#include "processor.h"
#include "spin.h"

#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define CASE_MS (10 * PATIENCE)

typedef void (*Code) (void *argument);

static Code
generate (const char *bytes, size_t size)
{
  void *code = mmap (NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

  memcpy (code, bytes, size);
  __builtin___clear_cache (code, (char *) code + size);
  mprotect (code, size, PROT_READ | PROT_EXEC);
  return (Code) code;
}

#define GENERATE(bytes) generate (bytes, sizeof (bytes))

#define DEFINE_CASE(name, bytes, argument)                                                         \
  static KEEP void name (void)                                                                     \
  {                                                                                                \
    Code code = GENERATE (bytes);                                                                  \
    void *callee = (void *) (argument);                                                            \
                                                                                                   \
    for (long long end = thread_cpu_us () + CASE_MS * 1000LL; thread_cpu_us () < end;)             \
      code (callee);                                                                               \
  }

static KEEP void
native (void)
{
  for (int i = 0; i < 200000; i++)
    __asm__ volatile("");
}

DEFINE_CASE (frameless_leaf, COUNT_DOWN RETURN, NULL)
DEFINE_CASE (framed_leaf, ENTER RESERVE COUNT_DOWN LEAVE RETURN, NULL)
DEFINE_CASE (framed_call, ENTER RESERVE CALL_FIRST LEAVE RETURN, native)
DEFINE_CASE (trampoline, ALIGN CALL_FIRST UNALIGN RETURN, native)
DEFINE_CASE (two_generated, ENTER CALL_FIRST LEAVE RETURN, GENERATE (COUNT_DOWN RETURN))
DEFINE_CASE (hidden_caller, HIDE COUNT_DOWN UNHIDE RETURN, NULL)

int
main (void)
{
  frameless_leaf ();
  framed_leaf ();
  framed_call ();
  trampoline ();
  two_generated ();
  hidden_caller ();
  sleep (PATIENCE / 4); /* An emulated worker reads the code that much later. */
  return 0;
}
