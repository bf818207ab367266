/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files that one worker has been given, or cannot use. */
#pragma once

#include "collector/files/pins.h"
#include "collector/workers/client.h"

/* The cookie of the request that makes a worker read a file's build ID. Its answer says nothing. */
#define TACHO_COOKIE_PROBE 1

typedef struct
{
  TachoPin *pin;
  TachoUnknown failure; /* why the worker cannot use it */
  gboolean is_barred;   /* the failure is final */
  gboolean is_added;
  gboolean is_probed;
  gboolean is_named;     /* a name in it has been asked for */
  gboolean is_anonymous; /* memory that is only shared through a file, as some JITs do */
  gboolean is_interpreter;
  gboolean unverified;
  char *build_id; /* NULL until the worker has read it */
  guint checked_round;
} TachoWorkerFile;

typedef struct TachoWorkerFiles TachoWorkerFiles;

TachoWorkerFiles *tacho_worker_files_new (TachoPins *pins);
void tacho_worker_files_free (TachoWorkerFiles *self);

/* Makes @pin known here, without giving it to the worker yet. */
TachoWorkerFile *tacho_worker_files_ensure (TachoWorkerFiles *self, TachoPin *pin);
TachoWorkerFile *tacho_worker_files_find (TachoWorkerFiles *self, guint32 id);
void tacho_worker_files_forget (TachoWorkerFiles *self, guint32 id);

/* The worker is not to use @file again. */
void tacho_worker_files_bar (TachoWorkerFiles *self, TachoWorkerFile *file, TachoUnknown failure);

/* Takes in a worker's `file_read`. */
void tacho_worker_files_take_reading (TachoWorkerFiles *self, guint32 id, const char *build_id,
                                      TachoContent content);

/* Returns TRUE once @worker may use @file, or that has its failure; FALSE to be asked again. */
gboolean tacho_worker_files_offer (TachoWorkerFiles *self, TachoWorkerFile *file,
                                   TachoWorker *worker);

/* Takes back from @worker what was forgotten or barred. FALSE if there was no room for it all. */
gboolean tacho_worker_files_withdraw (TachoWorkerFiles *self, TachoWorker *worker);

/* The next worker starts with none. */
void tacho_worker_files_reset (TachoWorkerFiles *self);
