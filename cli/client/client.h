/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Talks to tachod. Every call blocks and needs no main loop. Connecting starts threads, so fork
 * and block signals first. Errors are in TACHO_ERROR; a daemon that is not there gives
 * TACHO_ERROR_NOT_FOUND on connecting. */
#pragma once

#include "capture/merge.h"
#include "collector/recording.h"

typedef struct TachoClient TachoClient;

/* Succeeds if the daemon is running. It starts nothing. */
TachoClient *tacho_client_new (gboolean session_bus, GError **error);

/* For a recording that only the daemon can make: the bus also starts a service that is enabled. */
TachoClient *tacho_client_new_starting (gboolean session_bus, GError **error);
void tacho_client_free (TachoClient *self);

/* From now on a call that needs a password fails. */
void tacho_client_ask_no_password (TachoClient *self);

/* The a{sv} of GetStatus, as docs/reference/dbus.md lists it. */
GVariant *tacho_client_get_status (TachoClient *self, GError **error);

/* What the daemon needs to know of a filter to decide who may ask. It may send more samples than
 * match, so the caller still filters. */
typedef struct
{
  TachoSpan range;
  const gint32 *pids;
  guint n_pids;
  const char *const *units; /* NULL-terminated, or NULL */
} TachoHistoryQuery;

/* Adds that part of the history to @merge as one reader. When it holds only the user's own
 * processes, the reader has a note with the key "own-processes". */
gboolean tacho_client_open_history (TachoClient *self, const TachoHistoryQuery *query,
                                    TachoMerge *merge, GError **error);

/* A file of the history. One that is not sealed may still grow, and has all time as its extent. */
typedef struct
{
  guint64 serial;
  gboolean is_sealed;
  TachoSpan extent;
} TachoSegmentInfo;

/* Of TachoSegmentInfo, by serial. */
GArray *tacho_client_list_segments (TachoClient *self, GError **error);

/* Returns a file in memory with a copy of that segment, or -1. */
int tacho_client_read_segment (TachoClient *self, guint64 serial, GError **error);

/* A recording that runs in the daemon, and ends there when this process does. */
typedef struct TachoRemote TachoRemote;

/* Returns once sampling is on. @client must outlive the result.
 * With a @window_ns of 0, the daemon appends the capture to @fd as it grows (-1 for nowhere).
 * Otherwise it keeps only that much of the newest time for tacho_remote_save, and @fd is -1. */
TachoRemote *tacho_remote_start (TachoClient *client, const TachoRecordingOptions *options,
                                 gint64 window_ns, int fd, GError **error);

/* Discards what the daemon holds. */
void tacho_remote_free (TachoRemote *self);

/* These four are as in collector/recording.h. The end includes the last write to the descriptor
 * given at the start, and the death of the daemon is an end too. */
void tacho_remote_stop (TachoRemote *self);
int tacho_remote_get_done_fd (TachoRemote *self);
gboolean tacho_remote_wait (TachoRemote *self, GError **error);
TachoCounters tacho_remote_get_counters (TachoRemote *self);

/* Writes a complete capture of all up to now, or of the window. The recording may go on. */
gboolean tacho_remote_save (TachoRemote *self, int fd, GError **error);

/* Once it has ended: the capture's notes as a(ss), or NULL if the daemon does not tell. */
GVariant *tacho_remote_dup_notes (TachoRemote *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoClient, tacho_client_free)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoRemote, tacho_remote_free)
