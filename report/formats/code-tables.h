/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The files, functions and locations that some stacks use, numbered from 1 without gaps, as the
 * receivers of pprof and OTLP demand. */
#pragma once

#include "base/map.h"
#include "report/frames.h"
#include "report/output/string-table.h"

/* Stands for the frame "[truncated]" among the locations of a dictionary. */
#define TACHO_TRUNCATED_LOCATION G_MAXUINT32

/* Pyroscope keeps no more of a string, and keeps its end. */
#define TACHO_MAX_TABLE_STRING 65535

/* Every mapping starts at 0, because addresses are those of the ELF file. */
typedef struct
{
  guint32 path; /* string, like the next */
  guint32 build_id;
  guint64 limit;
  gboolean has_lines;
} TachoTableMapping;

typedef struct
{
  guint32 name; /* string, like the next */
  guint32 source;
} TachoTableFunction;

typedef struct
{
  guint32 function;
  guint32 number;
} TachoTableLine;

typedef struct
{
  guint32 mapping;
  guint64 address;
  guint first_line; /* the innermost */
  guint n_lines;
} TachoTableLocation;

/* Read-only. An entry's number is one more than its index. */
typedef struct
{
  const TachoDict *dict;
  TachoFrames *frames;
  TachoStringTable *strings;
  GArray *mappings;
  GArray *functions;
  GArray *locations;
  GArray *lines;
  TachoMap numbers[3];
} TachoCodeTables;

/* Both are borrowed. */
TachoCodeTables *tacho_code_tables_new (const TachoDict *dict, TachoFrames *frames);
void tacho_code_tables_free (TachoCodeTables *self);

/* Each returns the number of its entry. Strings become valid UTF-8. */
guint32 tacho_code_tables_add_string (TachoCodeTables *self, const char *text);
guint32 tacho_code_tables_add_file (TachoCodeTables *self, TachoId id);
guint32 tacho_code_tables_add_location (TachoCodeTables *self, TachoId id);

/* In the tables, a function has an entry for each source file that it has lines in. */
static inline guint64
tacho_code_tables_key_function (const TachoStackFrame *frame)
{
  return tacho_map_key (frame->function, frame->source_id);
}

/* Appends the fields of a pprof profile that hold the tables and the strings. */
void tacho_code_tables_put_pprof (const TachoCodeTables *self, GString *out);

/* Appends a field with a type and a unit. */
void tacho_code_tables_put_type (TachoCodeTables *self, GString *out, guint field, const char *type,
                                 const char *unit);

/* Appends the field of each line of @location. pprof and OTLP lay lines out alike. */
void tacho_code_tables_put_lines (const TachoCodeTables *self, GString *out, guint field,
                                  const TachoTableLocation *location);

/* An event's name as a type of sample, in which Pyroscope takes no hyphen or colon. */
char *tacho_dup_sample_type (const char *kind);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoCodeTables, tacho_code_tables_free)
