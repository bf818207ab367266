/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The stage of a sample that reads the frames of CPython. The loader sets its type. */
#include "collector/bpf/runtimes/python.h"

char licence[] SEC ("license") = "GPL";

SEC ("perf_event")
int
tacho_python (void *event)
{
  LanguageStack *self = find_language_stack ();

  if (self != NULL)
    read_python (self);
  return go_on (event, self, TACHO_LANGUAGE_PYTHON + 1);
}
