/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Packs rows into profiles, and profiles into requests, within the limits of the receivers. */
#pragma once

#include "push/protocol.h"

#define TACHO_DEFAULT_REQUEST_SIZE (1536 * 1024)
#define TACHO_LEAST_REQUEST_SIZE (64 * 1024)
#define TACHO_DEFAULT_DEPTH 1000

typedef struct
{
  const TachoProtocol *protocol;
  gsize max_size; /* of a request, unpacked */
  guint max_depth;
} TachoPacking;

typedef struct
{
  GBytes *body;
  guint n_profiles;
  guint64 n_samples;
  gint64 time_ns; /* of the first sample of its window */
} TachoRequest;

void tacho_request_clear (TachoRequest *self);

/* Of TachoRequest, which it clears. */
GArray *tacho_requests_new (void);

typedef struct TachoPacker TachoPacker;

/* All are borrowed. Finished requests are appended to @requests. */
TachoPacker *tacho_packer_new (const TachoPacking *packing, TachoDict *dict, TachoFrames *frames,
                               GArray *requests);
void tacho_packer_free (TachoPacker *self);

/* For the profiles of a window whose first sample is of that time. */
void tacho_packer_begin (TachoPacker *self, gint64 window_ns);

/* Starts a profile like @model, which has no rows and no id. Its labels must last until the flush.
 */
void tacho_packer_start (TachoPacker *self, const TachoPushProfile *model);
void tacho_packer_add (TachoPacker *self, const TachoRow *row);

/* Ends the request. Returns the latest time that a profile of this window has. */
gint64 tacho_packer_flush (TachoPacker *self);
