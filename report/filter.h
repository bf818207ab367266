/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Chooses events. An event must pass every criterion, and one value of a list is enough. */
#pragma once

#include "capture/reader.h"
#include "report/shown-stacks.h"

typedef enum
{
  TACHO_TIME_AUTO, /* a filter lets all pass, and a profile goes by what was recorded */
  TACHO_TIME_CPU,
  TACHO_TIME_WAIT,
  TACHO_TIME_WALL,
} TachoTime;

/* The words for these in options and in JSON. */
extern const char *const tacho_time_names[4];

/* What was asked for. NULL asks for nothing. */
typedef struct
{
  TachoSpan range; /* up to but not including last_ns */
  GArray *pids;    /* of guint32, like the next two */
  GArray *tids;
  GArray *cpus;
  GStrv comms;      /* globs, for the name of the thread or of its process */
  GStrv units;      /* see tacho_cgroup_match_unit; with containers, also the units in them */
  GStrv containers; /* a name, or an id of any length */
  GStrv hosts;      /* globs */
  GStrv commands;   /* globs, for the whole command line */
  GStrv users;      /* real uids, or their names */
  GStrv cgroups;    /* see tacho_cgroup_is_below */
  GStrv pods;       /* globs for the name, with or without its namespace; or the start of a uid */
  char *event;      /* a kind of sample; "cycles" also takes "cycles:u" */
  char *focus;      /* regular expression: keeps only samples with such a function in the stack */
  char *ignore;     /* regular expression: drops those samples */
  gboolean hide_inlined; /* stacks read as if they had no inlined frames */
  TachoFrameChoice frames;
  TachoTime time;
  guint32 states; /* a bit for each TachoState to keep; 0 for all */
} TachoFilterSpec;

#define TACHO_FILTER_SPEC_INIT ((TachoFilterSpec){ .range = TACHO_ALL_TIME })

/* Frees every member. */
void tacho_filter_spec_clear (TachoFilterSpec *spec);

/* Whether its states include one of waiting. */
static inline gboolean
tacho_filter_spec_names_waits (const TachoFilterSpec *spec)
{
  return (spec->states & ~(1U << TACHO_STATE_RUNNING)) != 0;
}

/* As much of each stack as is @wanted, or all of it if the filter looks at stacks. */
static inline TachoStackDetail
tacho_filter_spec_need_stacks (const TachoFilterSpec *spec, TachoStackDetail wanted)
{
  return spec->focus != NULL || spec->ignore != NULL ? TACHO_STACKS_WHOLE : wanted;
}

/* Remembers its verdict on each task and stack, so an event costs a few array reads. */
typedef struct TachoFilter TachoFilter;

/* @spec must outlive the filter. A bad regular expression is TACHO_ERROR_USAGE. */
TachoFilter *tacho_filter_new (const TachoFilterSpec *spec, TachoDict *dict, GError **error);
void tacho_filter_free (TachoFilter *self);

const TachoFilterSpec *tacho_filter_get_spec (const TachoFilter *self);

/* A TachoEventFilter. A loss belongs to no task, so only its time and CPU are looked at. */
gboolean tacho_filter_accepts (const TachoEvent *event, gpointer filter);

/* For what is handed on: also refuses a wake whose waker would name what the filter leaves out. */
gboolean tacho_filter_accepts_whole (const TachoEvent *event, TachoFilter *self);

/* The stack of a sample as it is shown, and as --focus and --ignore see it. */
TachoId tacho_filter_show_stack (TachoFilter *self, TachoId stack);

/* Whether anything but time can make it refuse a sample. */
gboolean tacho_filter_is_selective (const TachoFilter *self);

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (TachoFilterSpec, tacho_filter_spec_clear)
G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoFilter, tacho_filter_free)
