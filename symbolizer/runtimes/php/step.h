/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Steps out of the code that a PHP process generates, without reading it: php-fpm's workers have
 * changed their user, so their memory is closed. PHP's frames tell whose code it is. Worker only.
 */
#pragma once

#include "symbolizer/runtimes/interpreter.h"

gboolean tacho_php_step_generated (const TachoSpaceRuntime *loaded, TachoWalk *walk,
                                   TachoRegs *regs);
