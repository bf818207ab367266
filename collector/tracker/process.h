/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One program image of one process: a fork or an exec begins a new one. The tracker owns it. */
#pragma once

#include "collector/system/proc.h"
#include "collector/tracker/ancestor.h"
#include "collector/tracker/lookahead.h"
#include "collector/tracker/maps.h"

typedef struct
{
  guint32 id; /* never 0 and never reused */
  gint32 pid;
  char *name;             /* a GRefString */
  gboolean is_name_whole; /* as against the kernel's, which may be cut */
  gboolean has_exec_path; /* a sample has told it, which is the best source of the name */
  guint n_threads;
  gint64 start_ns; /* of the fork or exec; 0 if that was before the recording */
  gint64 seen_ns;

  GArray *maps;
  guint32 maps_version;
  struct
  {
    guint32 version;
    guint64 first_runtime_addr;
    guint64 end_runtime_addr;
  } changed_since;         /* so that a worker that has that version needs only this range again */
  guint n_regions_counted; /* by the tracker, towards its limit */
  TachoPin *jitdump;
  gint64 next_scan_ns;
  guint n_scans;
  gboolean needs_scan; /* the maps may be out of date */
  gboolean is_name_doubted;
  guint loaders_to_come; /* after an exec, the first two files are the program and its ld.so */
  guint32 loaders[2];    /* their pins' ids */
  gboolean has_exec;

  TachoProcStatus status;  /* the parent's until it is known */
  gboolean is_status_read; /* from /proc, as against inherited or inferred */
  char *cgroup;
  gint64 identified_ns;
  guint32 identity_version; /* of the name, the owner and the cgroup */
  guint32 proved_owner;     /* of the samples up to proved_ns */
  gint64 proved_ns;

  TachoAncestor *parent; /* or NULL */
  gboolean has_sought_parent;

  /* For a sampler that does not copy the arguments; see collector/argument-finder.h. */
  struct
  {
    TachoArgumentArea area;
    gint64 located_ns;
    GBytes *original; /* what /proc had at @read_ns, unless that was a title */
    gint64 read_ns;
    gboolean has_title;
    gboolean is_bridged;
  } arguments;

  /* See collector/commands.h. */
  struct
  {
    GBytes *last; /* the arguments of its last sample, or NULL */
    TachoId line; /* of those */
    guint32 dict_serial;
    gboolean is_original; /* it has had no others, and they are no title */
    gsize debt_bytes;
  } command;
} TachoProcess;

typedef void (*TachoFoundFunc) (const TachoMmapRecord *mmap, gpointer data);

/* Inherits from @parent, which may be NULL, all but the maps. */
TachoProcess *tacho_process_new (guint32 id, gint32 pid, const TachoProcess *parent);
void tacho_process_free (TachoProcess *self);

/* Makes @parent, as it is now, the parent. */
void tacho_process_set_parent (TachoProcess *self, const TachoProcess *parent);

void tacho_process_rename (TachoProcess *self, const char *name);

/* Takes in a mapping. @pin may be NULL. */
void tacho_process_map (TachoProcess *self, const TachoMmapRecord *mmap, TachoPin *pin);

/* How many mappings at either end are as they were at @maps_version. It knows that only for the
 * version at which it was last called, and else says none. */
TachoKept tacho_process_count_unchanged (TachoProcess *self, guint32 maps_version);

/* Lays the mappings in /proc over the known ones, less those made after the sighting.
 * Calls @found for each that is news. */
void tacho_process_scan (TachoProcess *self, TachoSighting sighting, TachoPins *pins,
                         TachoLookahead *lookahead, TachoFoundFunc found, gpointer data);

/* Brings the credentials and the cgroup up to date, now and then.
 * @uid is the real uid at the sighting, or TACHO_NO_UID. */
void tacho_process_identify (TachoProcess *self, TachoSighting sighting, guint32 uid,
                             TachoLookahead *lookahead);

/* Corrects the owner by what a sample tells. Call it after tacho_process_identify. */
void tacho_process_take_dumpable (TachoProcess *self, TachoDumpable dumpable);

/* Makes the owner unknown unless @sample tells it, or /proc still shows this image after the
 * sighting. Call it after tacho_process_identify. */
void tacho_process_prove_owner (TachoProcess *self, const TachoSampleRecord *sample,
                                TachoSighting sighting, TachoLookahead *lookahead);

/* It has run a setuid program, or one that it may not read. */
void tacho_process_restrict (TachoProcess *self);
