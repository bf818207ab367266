/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Shared memory in which a sample's registers and stack wait for a worker. Each user has a store of
 * her own, and only her workers map it. A CPU's thread copies a stack from the kernel's ring
 * straight into it, so the pipeline thread passes on an offset. Any thread may call all of this. */
#pragma once

#include "symbolizer/protocol/user-state.h"

/* Whose workers may see a stack. A setuid program is kept apart both from the user who ran it and
 * from the one who owns it. So is one that is not dumpable, such as ssh-agent. */
typedef struct
{
  guint32 uid;
  guint32 euid;
  guint32 owner; /* as in TachoTask */
} TachoUser;

typedef struct TachoStackStores TachoStackStores;
typedef struct TachoStackStore TachoStackStore;

/* One sample in a store. It holds a reference to that. */
typedef struct
{
  TachoStackStore *store;
  guint32 offset;
  guint32 size;
  gint references;
} TachoStoredStack;

#define TACHO_MAX_USERS 1024

/* All stores together hold at most @budget bytes, and one at most half of that. */
TachoStackStores *tacho_stack_stores_new (gsize budget);

/* No references may be left. */
void tacho_stack_stores_free (TachoStackStores *self);

/* Returns a reference to the store of @user; NULL past TACHO_MAX_USERS, or without descriptors. */
TachoStackStore *tacho_stack_stores_get (TachoStackStores *self, TachoUser user);

/* Frees the stores that nothing refers to, and gives back the memory of those that are empty. */
void tacho_stack_stores_trim (TachoStackStores *self);

void tacho_stack_store_unref (TachoStackStore *store);

/* For TachoWorkerOptions; owned by the store. */
int tacho_stack_store_get_fd (const TachoStackStore *store);

/* Copies @state, which then points into the store. Returns NULL if there is no room. */
TachoStoredStack *tacho_stack_store_add (TachoStackStore *store, TachoUserState *state);

TachoStoredStack *tacho_stored_stack_ref (TachoStoredStack *stack);
void tacho_stored_stack_unref (TachoStoredStack *stack);
