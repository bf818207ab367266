/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What tachod.conf sets. A loaded value never changes, so threads share it by reference. */
#pragma once

#include <glib.h>

#define TACHO_KEEP_FREE_AUTO G_MAXUINT64

/* A size, or a part of the disk. */
typedef struct
{
  guint64 bytes; /* or TACHO_KEEP_FREE_AUTO */
  guint percent; /* counts instead, unless it is 0 */
} TachoRoom;

typedef struct
{
  gboolean history;
  char *history_dir;
  char *history_cgroup; /* NULL for the whole machine */
  guint history_frequency;
  gboolean history_waits;
  guint64 max_size;
  gint64 max_age_ns;
  TachoRoom keep_free;
  guint max_user_percent;

  guint recordings_per_user;
  guint max_frequency;
  gint64 max_duration_ns;
  guint64 max_recording_size;
  gint64 keep_finished_ns;
} TachoSettings;

/* The daemon's command line. */
typedef struct
{
  gboolean session_bus;
  char *config; /* NULL for the system's file, which may be missing */
  char *history_dir;
  char *history_cgroup;
} TachoFlags;

/* The defaults, then the file, then @flags. An error names the line. */
TachoSettings *tacho_settings_load (const TachoFlags *flags, GError **error);

TachoSettings *tacho_settings_ref (TachoSettings *self);
void tacho_settings_unref (TachoSettings *self);

/* In the syntax of the file, with sizes and durations rounded. */
char *tacho_settings_format (const TachoSettings *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoSettings, tacho_settings_unref)
