/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Usage: false-interpreter SEED MILLISECONDS. Exports what CPython or, with -DPHP or -DV8, that is
 * recognised by, and keeps changing the memory where their frames would be. Most words of it point
 * into it, so a reader gets far. Link with -rdynamic. */
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>

#ifndef VERSION
#define VERSION 0
#endif

#define N_WORDS 256
#define CODE_SIZE 184 /* of Python 3.11 */

#ifdef PHP
#define STATE executor_globals
#define LOOP execute_ex
const char header[] = "X-Powered-By: PHP/" PHP;
void
zend_execute (void)
{
}
#ifdef ZTS
static
#endif
#elif defined(V8)
#define STATE heap
#define LOOP run
#else
#define STATE _PyRuntime
#define LOOP _PyEval_EvalFrameDefault
const unsigned long Py_Version = VERSION;
long PyCode_Type[8] = { [4] = CODE_SIZE };
#endif
    volatile uintptr_t STATE[2 * N_WORDS];

#ifdef V8
const char version[] = "\0" V8 "-node.1";
void get_version (void) __asm__("_ZN2v82V810GetVersionEv");
void
get_version (void)
{
}
#endif

/* No smaller file is looked at. */
__asm__(".pushsection .text\n.fill 600000, 1, 0xcc\n.popsection");

static uintptr_t
choose_word (void)
{
  const uintptr_t numbers[] = {
    0, 1, 2, 6, 8, CODE_SIZE, 0xe4, 0x20000, 1 << 28, -1UL, pthread_self ()
  };

  return random () % 3 != 0   ? (uintptr_t) &STATE[random () % N_WORDS]
         : random () % 4 != 0 ? numbers[(size_t) random () % (sizeof numbers / sizeof *numbers)]
                              : (uintptr_t) random () * (uintptr_t) random () >> random () % 60;
}

__attribute__ ((noinline)) void
LOOP (long milliseconds)
{
  for (long i = 0; i < milliseconds * 10; i++)
    {
      for (int word = 0; word < 2 * N_WORDS; word++)
        STATE[word] = choose_word ();
      for (volatile int wait = 0; wait < 40000; wait++)
        continue;
    }
}

int
main (int argc, char **argv)
{
  srandom ((unsigned) strtoul (argv[1], NULL, 10));
  LOOP (strtol (argv[2], NULL, 10));
  return 0;
}
