/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The runtimes that a worker knows. Worker only. */
#pragma once

#include "symbolizer/unwind/runtime.h"

extern const TachoRuntimeOps tacho_go_runtime;
extern const TachoRuntimeOps tacho_python_runtime;
extern const TachoRuntimeOps tacho_php_runtime;
extern const TachoRuntimeOps tacho_hotspot_runtime;
extern const TachoRuntimeOps tacho_v8_runtime;

/* An initialiser for TachoModulesOptions' list. */
#define TACHO_ALL_RUNTIMES                                                                         \
  {                                                                                                \
    &tacho_go_runtime, &tacho_python_runtime, &tacho_php_runtime, &tacho_hotspot_runtime,          \
        &tacho_v8_runtime                                                                          \
  }
