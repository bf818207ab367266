/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Sends inputs that have an end: files, or a range of the history. */
#pragma once

#include "capture/merge.h"
#include "push/sender.h"
#include "push/windows.h"

/* Says what was sent. Fails if anything was refused, or if the receiver stays away for minutes. */
gboolean tacho_send_all (TachoMerge *merge, TachoFilter *filter, const TachoPacking *packing,
                         TachoLabeller *labeller, TachoSender *sender, GError **error);
