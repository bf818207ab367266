/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The most stack that a sampler can copy. A reader needs these to tell whether more could be had.
 */
#pragma once

#define TACHO_MAX_STACK_LIMIT (8 * 1024 * 1024) /* over all copies of one sample */
#define TACHO_MAX_PERF_STACK_LIMIT 65528
