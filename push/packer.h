/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Packs rows into profiles, and profiles into requests, within the limits of the receivers. */
#pragma once

#include "push/protocol.h"
#include "push/state.h"

#define TACHO_DEFAULT_REQUEST_SIZE (1536 * 1024)
#define TACHO_LEAST_REQUEST_SIZE (64 * 1024)
#define TACHO_DEFAULT_DEPTH 1000

typedef struct
{
  const TachoProtocol *protocol;
  gsize max_size; /* of a request, unpacked */
  guint max_depth;
} TachoPacking;

/* For a receiver that finds a request too large. Returns FALSE if the size can go no lower. */
gboolean tacho_packing_shrink (TachoPacking *self);

typedef struct
{
  GBytes *body;
  guint n_profiles;
  guint64 n_samples;
  gint64 time_ns;      /* of the first sample of its window */
  TachoBatchPart part; /* its sum is not known until the batch ends */
} TachoRequest;

void tacho_request_clear (TachoRequest *self);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TachoRequest, tacho_request_clear)

/* Of TachoRequest, which it clears. */
GArray *tacho_requests_new (void);

typedef struct TachoPacker TachoPacker;

/* All are borrowed. */
TachoPacker *tacho_packer_new (const TachoPacking *packing, TachoDict *dict, TachoFrames *frames);
void tacho_packer_free (TachoPacker *self);

/* Adds profiles like @model, which has no rows and no id, with as many of the @count rows as fit.
 * Returns how many did, and moves the model's time past that of those profiles. Its labels must
 * last until the request is taken. */
guint tacho_packer_add (TachoPacker *self, TachoPushProfile *model, const TachoRow *rows,
                        guint count);

/* Encodes what was added, and begins the next request. */
TachoRequest tacho_packer_take_request (TachoPacker *self);
