/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The pieces of a JVM's code cache, which it calls blobs: compiled methods and stubs. Worker only.
 */
#pragma once

#include "symbolizer/runtimes/hotspot/methods.h"

typedef struct
{
  guint64 start;
  guint64 size;
  guint32 frame_size;     /* in bytes, with the return address; 0 if it is not fixed */
  gboolean is_method;     /* and not a stub */
  TachoJvmMethod *method; /* or the stub's name; NULL if the JVM has let go of it */
  guint64 stubs_start;    /* after a method's own code */

  /* A frame that is to be deoptimised returns to one of these, and holds its true address. */
  guint64 deopt_runtime_addrs[2];
  guint32 original_ip_offset;

  /* Private. */
  guint32 compile_id;
  guint64 code, calls, calls_end, scopes, metadata;
  TachoJvmTally first_tally; /* after it was first read */
  TachoJvmTally tally;       /* before it was last seen in place */
  gint64 checked_ns;
  TachoMap site_numbers;
  GArray *sites;
  GArray *scopes_of_sites;
} TachoJvmBlob;

typedef struct
{
  TachoJvmMethod *method; /* or NULL */
  guint32 line;
} TachoJvmScope;

/* What runs at one address of a blob. */
typedef struct
{
  const TachoJvmScope *scopes; /* from the innermost on; good until the next site is asked for */
  guint n_scopes;
  gboolean is_recorded; /* the JVM has a record of a call that returns exactly there */
} TachoJvmSite;

GTree *tacho_jvm_blobs_new (void);

/* The blob that holds @runtime_addr now, or NULL. It lasts until the next is asked for. */
TachoJvmBlob *tacho_jvm_find_blob (TachoJvm *self, guint64 runtime_addr, gint64 time_ns);

/* Whether it was there at @time_ns too. */
gboolean tacho_jvm_blob_is_proved (TachoJvm *self, const TachoJvmBlob *blob, gint64 time_ns);

/* @runtime_addr is a return address if @in_call. */
TachoJvmSite tacho_jvm_find_site (TachoJvm *self, TachoJvmBlob *blob, guint64 runtime_addr,
                                  gboolean in_call);
