/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Lets polkit ask for a password on the terminal, where no desktop agent does. */
#pragma once

#include <glib.h>

typedef struct TachoPasswordAgent TachoPasswordAgent;

/* Returns once the agent is registered, or NULL with no terminal or no pkttyagent. */
TachoPasswordAgent *tacho_password_agent_start (void);
void tacho_password_agent_stop (TachoPasswordAgent *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoPasswordAgent, tacho_password_agent_stop)
