/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Decodes the kernel's perf records, from a ring or a perf.data file. The bytes are untrusted and
 * little-endian. */
#pragma once

#include "base/ring.h"
#include "collector/record.h"

#include <linux/perf_event.h>

/* What an event's attributes say about the shape of its records. */
typedef struct
{
  guint64 sample_type;
  guint64 read_format;
  guint64 branch_sample_type;
  guint64 regs_user_mask;
  guint64 regs_intr_mask;
  guint64 signature_mask; /* for TachoUserState; the attributes do not tell */
  guint64 period;         /* the weight of a sample that states none */
  gboolean sample_id_all;
  const char *kind; /* for TachoSampleRecord */
} TachoPerfLayout;

/* From Linux 6.19, a sample can leave out its user chain and state a cookie. The chain follows
 * under that cookie, in a record of this type, when the thread returns to user space. */
#define TACHO_PERF_CALLCHAIN_DEFERRED 22

typedef enum
{
  TACHO_DECODE_OK,
  TACHO_DECODE_SKIP, /* of no use to tacho: another type, a data mapping */
  TACHO_DECODE_CORRUPT,
} TachoDecodeStatus;

gboolean tacho_perf_is_clock (const struct perf_event_attr *attr);
TachoPerfLayout tacho_perf_layout (const struct perf_event_attr *attr, const char *kind);

/* @out borrows from @raw, whose data must be aligned to 8 bytes. Fields that the layout lacks are
 * 0. A sample without a call chain gets its address as one, on the side that `misc` names; guest
 * and hypervisor frames are left out. Mappings of the kernel (pid -1) are given like any other.
 * LOST and LOST_SAMPLES give TACHO_LOST_SAMPLES. @event_id, if not NULL, gets the event's id. */
TachoDecodeStatus tacho_perf_decode (const TachoPerfLayout *layout, const TachoRingRecord *raw,
                                     TachoRecord *out, guint64 *event_id);

/* The same for an event that may defer user chains. @cookie is set to 0 unless the record has one.
 * A TACHO_PERF_CALLCHAIN_DEFERRED gives a sample that has only the thread and its user chain. */
TachoDecodeStatus tacho_perf_decode_deferring (const TachoPerfLayout *layout,
                                               const TachoRingRecord *raw, TachoRecord *out,
                                               guint64 *cookie);
