/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Keeps one user's stacks from taking more than her share of the history. Stacks that are deep and
 * never repeat cost hundreds of times what others do, and would push out everybody's past.
 *
 * Nobody can be over her share while the whole history is smaller than that, so until then nothing
 * is held back. From then on, each user's stacks may be only a part of the bytes that are written,
 * unless they cost no more than a few times what ordinary ones do.
 * Owned by the pipeline thread, except for tacho_quota_set_limits. */
#pragma once

#include "capture/dict.h"

/* How much of a sample's user stack is stored. Its task and its weight always are. */
typedef enum
{
  TACHO_DEPTH_WHOLE,
  TACHO_DEPTH_LEAF,
  TACHO_DEPTH_NONE,
} TachoDepth;

typedef struct
{
  guint64 max_bytes;  /* of the history */
  guint64 used_bytes; /* of the history now */
  guint percent;      /* of @max_bytes, for one user's stacks */
} TachoQuotaLimits;

typedef struct TachoQuota TachoQuota;

TachoQuota *tacho_quota_new (void);
void tacho_quota_free (TachoQuota *self);

/* Any thread may call it. It counts from the next bytes that are written. */
void tacho_quota_set_limits (TachoQuota *self, TachoQuotaLimits limits);

TachoDepth tacho_quota_get_depth (TachoQuota *self, guint32 uid);

/* Takes note of a sample that goes to the writer. */
void tacho_quota_count (TachoQuota *self, guint32 uid, TachoDepth depth, const TachoDict *dict,
                        TachoId stack);

/* Divides @bytes, which the writer has written since the last call, among the samples counted. */
void tacho_quota_charge (TachoQuota *self, guint64 bytes);

/* The writer starts a new capture or dictionary, and will store every stack anew. */
void tacho_quota_forget_stacks (TachoQuota *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoQuota, tacho_quota_free)
