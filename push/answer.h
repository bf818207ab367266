/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a receiver's answer means for the request. */
#pragma once

#include "push/credentials.h"

typedef enum
{
  TACHO_ANSWER_TAKEN,
  TACHO_ANSWER_REFUSED,     /* for good, in whole or in part */
  TACHO_ANSWER_BUSY,        /* or there was none; it may be sent again */
  TACHO_ANSWER_FAILED,      /* either the receiver is broken, or this request breaks it */
  TACHO_ANSWER_WRONG_SETUP, /* nothing will be taken until somebody mends that */
} TachoAnswerKind;

typedef struct
{
  TachoAnswerKind kind;
  long status;       /* of HTTP; 0 if there was no answer */
  guint64 n_refused; /* profiles, if the receiver says so; else 0 */
  gint64 wait_ns;    /* that the receiver asks for */
  char *text;        /* why it was not taken, with no secret and safe to print */
  char *summary; /* the same for every user: a receiver's own words can name a series; or NULL */
} TachoAnswer;

/* @type is the Content-Type, or NULL. */
TachoAnswer tacho_answer_read (long status, const char *type, const GString *body,
                               const TachoCredentials *credentials);
void tacho_answer_clear (TachoAnswer *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TachoAnswer, tacho_answer_clear)
