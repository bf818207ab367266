/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One connection on the bus, and what polkit lets it do. Any thread may use one that it is given.
 */
#pragma once

#include <gio/gio.h>

#define TACHO_ACTION_PROFILE "org.tacho.profile-any"
#define TACHO_ACTION_HISTORY "org.tacho.read-any-history"

typedef struct
{
  GDBusConnection *connection;
  gboolean session_bus;
  char *name;        /* unique on the bus */
  gboolean is_known; /* the bus has told the next two */
  guint32 uid;
  guint32 pid;        /* or 0 */
  GCancellable *gone; /* cancelled when it leaves the bus */
} TachoCaller;

typedef enum
{
  TACHO_VERDICT_NO,
  TACHO_VERDICT_YES,
  TACHO_VERDICT_PASSWORD, /* yes, if an administrator's password is given */
  TACHO_VERDICT_NO_POLKIT,
} TachoVerdict;

TachoCaller *tacho_caller_new (GDBusConnection *connection, gboolean session_bus, const char *name);
TachoCaller *tacho_caller_ref (TachoCaller *self);
void tacho_caller_unref (TachoCaller *self);

/* Root, and on a session bus the daemon's own user: they need nobody's leave. */
gboolean tacho_caller_is_trusted (const TachoCaller *self);

/* Blocks, for minutes if @interactive, so never call it from the main loop. */
TachoVerdict tacho_caller_ask (const TachoCaller *self, const char *action, gboolean interactive);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoCaller, tacho_caller_unref)
