/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The sizes that a page can have, on this machine or the one that a perf.data is from. An aligned
 * block of the least size lies within one page of any. Only getpagesize knows this machine's. */
#pragma once

#define TACHO_MIN_PAGE_SIZE 4096
#define TACHO_MAX_PAGE_SIZE 65536
