/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Posts requests to the receiver, over one connection as long as that lasts. */
#pragma once

#include "push/answer.h"
#include "push/protocol.h"

/* All but the first may be NULL. Where a file is, that of systemd's credentials is taken. */
typedef struct
{
  char *url;
  char *tenant;
  char *credentials;
  char *ca_file;
  char *certificate;
  char *key;
} TachoDestination;

typedef struct TachoSender TachoSender;

TachoSender *tacho_sender_new (const TachoDestination *destination, const TachoProtocol *protocol,
                               gint64 timeout_ns, GError **error);
void tacho_sender_free (TachoSender *self);

/* With the protocol's path. It has no secret. */
const char *tacho_sender_get_url (const TachoSender *self);

/* Blocks, for the timeout at most. */
TachoAnswer tacho_sender_post (TachoSender *self, GBytes *body);

/* How long to wait after so many failures in a row, of which the last had @answer. */
gint64 tacho_find_backoff_ns (guint n_failures, const TachoAnswer *answer);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoSender, tacho_sender_free)
