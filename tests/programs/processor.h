/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The machine code of the programs that every processor runs. */
#pragma once

#ifdef __aarch64__
#include "arm64/processor.h"
#else
#include "x86/processor.h"
#endif
