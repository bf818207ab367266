/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The stage of a sample that reads the frames of PHP. The loader sets its type. */
#include "collector/bpf/runtimes/php.h"

char licence[] SEC ("license") = "GPL";

SEC ("perf_event")
int
tacho_php (void *event)
{
  LanguageStack *self = find_language_stack ();

  if (self != NULL)
    read_php (self);
  return go_on (event, self, TACHO_LANGUAGE_PHP + 1);
}
