/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The ways to put profiles into a request, one file each. */
#pragma once

#include "report/formats/code-tables.h"
#include "report/rows.h"

#define TACHO_PROFILE_ID_SIZE 16

typedef struct
{
  guint first; /* of its locations, which start at the leaf */
  guint depth;
  TachoAmount amount;
} TachoPushRow;

/* The samples of one series and one kind in a few seconds, or as many of them as fit. */
typedef struct
{
  char *const *labels; /* keys and values in turn */
  const char *kind;    /* NULL for waits */
  gboolean is_late;    /* the series has been sent later profiles */
  gint64 time_ns;
  gint64 duration_ns;
  guint8 id[TACHO_PROFILE_ID_SIZE];
  GArray *rows;      /* of TachoPushRow */
  GArray *locations; /* of TachoId */
} TachoPushProfile;

typedef struct
{
  const char *name;
  const char *path;
  const char *const *label_keys;
  const char *const *headers; /* ends with NULL */
  guint bytes_per_file;       /* what a receiver counts for each file in each stack */

  /* Appends the request for @count profiles. */
  void (*encode) (GString *out, const TachoPushProfile *profiles, guint count,
                  const TachoDict *dict, TachoFrames *frames);
} TachoProtocol;

extern const TachoProtocol tacho_pyroscope_protocol;
extern const TachoProtocol tacho_otlp_protocol;

/* Appends the numbers of the locations of @row, as a packed field. */
void tacho_put_stack (GString *out, guint field, TachoCodeTables *tables,
                      const TachoPushProfile *profile, const TachoPushRow *row);

/* Appends the bytes of @plain as gzip. */
void tacho_put_gzip (GString *out, const GString *plain);
