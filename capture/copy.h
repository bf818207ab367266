/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copies entries, with all that they refer to, from one dictionary to another. */
#pragma once

#include "capture/dict.h"

TachoId tacho_copy_task (TachoDict *to, const TachoDict *from, TachoId task);

/* Its locations keep the names that they have now. */
TachoId tacho_copy_stack (TachoDict *to, const TachoDict *from, TachoId stack);
