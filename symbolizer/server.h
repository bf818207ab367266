/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The worker's side of symbolizer/protocol/protocol.h. Worker only. */
#pragma once

#include "base/ring.h"
#include "symbolizer/protocol/protocol.h"

/* Answers the requests in @ring until the parent has gone. Sets *@reading to the file at hand. */
void tacho_serve (const TachoWorkerOptions *options, TachoRing *ring, const guint8 *stacks,
                  volatile guint32 *reading);
