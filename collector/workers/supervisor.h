/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A worker that is started on demand and again after a failure, the files that it has been given,
 * and the names that it still owes. */
#pragma once

#include "collector/files/pins.h"

typedef struct TachoChannel TachoChannel;

/* What this channel knows of a pin. */
typedef struct
{
  TachoPin *pin;
  TachoUnknown failure; /* why the worker cannot use it */
  gboolean is_barred;   /* the failure is final */
  gboolean is_added;
  gboolean is_anonymous; /* memory that is only shared through a file, as some JITs do */
  gboolean unverified;
  char *build_id; /* NULL until the worker has read it */
  guint checked_round;
} TachoChannelFile;

typedef struct
{
  TachoId location;
  guint32 dict_serial;
  guint32 file; /* 0 for generated code */
  guint32 space;
  guint32 jit_entry;
  guint64 addr;
} TachoNameRequest;

typedef struct
{
  /* Once for each tacho_channel_unwind that succeeded, in order, unless @reset comes first. */
  void (*unwound) (gpointer data, const TachoFrame *frames, guint n_frames, TachoEnd end);
  void (*named) (gpointer data, const TachoNameRequest *request, const TachoName *name);

  /* The worker is gone, with its address spaces and its samples. @message says why. */
  void (*reset) (gpointer data, const char *message);
} TachoChannelCallbacks;

/* A channel that is @patient waits for its worker as long as it makes progress. */
TachoChannel *tacho_channel_new (const TachoWorkerOptions *options, TachoPins *pins,
                                 gboolean patient, const TachoChannelCallbacks *callbacks,
                                 gpointer data);
void tacho_channel_free (TachoChannel *self);

/* Makes @pin known to the channel, without giving it to the worker yet. */
TachoChannelFile *tacho_channel_ensure_file (TachoChannel *self, TachoPin *pin);
TachoChannelFile *tacho_channel_find_file (TachoChannel *self, guint32 file);
void tacho_channel_forget_file (TachoChannel *self, guint32 file);

/* These wait a while for room, and may run callbacks. FALSE if the worker did not take it. */
gboolean tacho_channel_set_space (TachoChannel *self, guint32 space, const GArray *maps,
                                  TachoKept kept);
gboolean tacho_channel_add_jit (TachoChannel *self, guint32 space, int fd, TachoJitFormat format);
gboolean tacho_channel_unwind (TachoChannel *self, guint32 space, gint64 time_ns,
                               const TachoUserState *state);

/* These only queue, so callbacks may use them. Every request gets an answer. */
void tacho_channel_name (TachoChannel *self, const TachoNameRequest *request);
void tacho_channel_drop_space (TachoChannel *self, guint32 space);

/* Runs the callbacks for what has come, after waiting up to @timeout_ms, and sends what is queued.
 * Returns whether anything is outstanding. */
gboolean tacho_channel_pump (TachoChannel *self, int timeout_ms);

gboolean tacho_channel_is_running (const TachoChannel *self);
