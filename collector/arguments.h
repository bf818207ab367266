/* SPDX-License-Identifier: GPL-2.0-or-later */
/* A process's arguments as they lie in its memory, each with a zero after it. A server writes its
 * title over them, and where that is longer, on into the environment. */
#pragma once

#include <glib.h>

#define TACHO_MAX_ARGUMENTS_SIZE 4096
#define TACHO_TITLE_ROOM 512 /* how much of the environment is copied for that */

typedef enum
{
  TACHO_ARGUMENTS_WHOLE,
  TACHO_ARGUMENTS_ENDS,  /* the two halves are the start and the end of longer ones */
  TACHO_ARGUMENTS_TITLE, /* one text that has outgrown the area; without a zero if it is cut */
} TachoArgumentsShape;

typedef struct
{
  const char *bytes; /* borrowed */
  guint32 size;      /* 0 if they are not known */
  TachoArgumentsShape shape;
} TachoArguments;

/* @copy has the whole area of @area_size bytes and perhaps some more, or else both its ends. */
TachoArguments tacho_arguments_from_copy (const char *copy, guint32 size, guint32 area_size);

/* The command line with its secrets masked and "..." for what is missing, or NULL if it is empty.
 */
char *tacho_arguments_dup_line (TachoArguments self);

/* Whether they look as exec left them for the program or script @name, rather than like a title. */
gboolean tacho_arguments_are_original (TachoArguments self, const char *name);
