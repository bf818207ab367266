/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The stage of a sample that reads the frames of V8. The loader sets its type. */
#include "collector/bpf/runtimes/v8.h"

char licence[] SEC ("license") = "GPL";

SEC ("perf_event")
int
tacho_v8 (void *event)
{
  LanguageStack *self = find_language_stack ();

  if (self != NULL)
    read_v8 (self);
  return go_on (event, self, TACHO_LANGUAGE_V8 + 1);
}
