/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/bus/query.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/io.h"
#include "base/map.h"
#include "capture/unit.h"
#include "capture/writer.h"
#include "collector/system/held-process.h"
#include "daemon/bus/segment-methods.h"
#include "daemon/bus/vardict.h"
#include "daemon/history/filtered-copy.h"
#include "daemon/history/segment.h"

#define MAX_USEC (G_MAXINT64 / 1000)
#define UNSET (-1)

/* Whatever is older has been written. */
#define UNWRITTEN_NS (60 * TACHO_NS_PER_SECOND)

/* Beyond this, a filter here saves the caller more memory than it costs time. */
#define MAX_UNFILTERED_SEGMENTS 4

typedef struct
{
  TachoFilterSpec spec;
  gint64 since_us;
  gint64 until_us;
  gint64 uid;
  gboolean all;
  gboolean superset;

  TachoCall *call;
  GArray *segments; /* of TachoSegment: those that the range touches */
  guint32 owner;    /* whose samples to send, or TACHO_NO_UID for everything */
  TachoCallerFd *caller_fd;
  TachoWriter *trailer; /* the last capture, which holds the query's own notes */
} Query;

#define AT(field) offsetof (Query, field)

static const TachoVardictKey keys[] = {
  { "since-usec", TACHO_VARDICT_I64, AT (since_us) },
  { "until-usec", TACHO_VARDICT_I64, AT (until_us) },
  { "pids", TACHO_VARDICT_NUMBERS, AT (spec.pids) },
  { "tids", TACHO_VARDICT_NUMBERS, AT (spec.tids) },
  { "cpus", TACHO_VARDICT_NUMBERS, AT (spec.cpus) },
  { "comm", TACHO_VARDICT_TEXTS, AT (spec.comms) },
  { "unit", TACHO_VARDICT_TEXTS, AT (spec.units) },
  { "container", TACHO_VARDICT_TEXTS, AT (spec.containers) },
  { "command", TACHO_VARDICT_TEXTS, AT (spec.commands) },
  { "user", TACHO_VARDICT_TEXTS, AT (spec.users) },
  { "cgroup", TACHO_VARDICT_TEXTS, AT (spec.cgroups) },
  { "pod", TACHO_VARDICT_TEXTS, AT (spec.pods) },
  { "uid", TACHO_VARDICT_U32, AT (uid) },
  { "all", TACHO_VARDICT_SWITCH, AT (all) },
  { "superset", TACHO_VARDICT_SWITCH, AT (superset) },
  { NULL, 0, 0 },
};

static void
query_clear (Query *self)
{
  tacho_filter_spec_clear (&self->spec);
  g_clear_pointer (&self->segments, g_array_unref);
  g_clear_pointer (&self->caller_fd, tacho_caller_fd_free);
  g_clear_pointer (&self->trailer, tacho_writer_free);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Query, query_clear)

static gboolean
parse (Query *self, GError **error)
{
  g_autoptr (GVariant) filter = NULL;
  gint32 handle;

  g_variant_get (self->call->arguments, "(@a{sv}h)", &filter, &handle);
  if (!tacho_vardict_parse (keys, filter, self, error))
    return FALSE;
  if (self->since_us > self->until_us)
    return tacho_fail (error, TACHO_ERROR_USAGE, "since-usec is after until-usec");
  if (self->uid == TACHO_NO_UID)
    return tacho_fail (error, TACHO_ERROR_USAGE, "%u is no uid", TACHO_NO_UID);
  self->spec.range.first_ns = CLAMP (self->since_us, 0, MAX_USEC) * 1000;
  self->spec.range.last_ns = CLAMP (self->until_us, 0, MAX_USEC) * 1000;
  self->caller_fd = tacho_call_open_caller_fd (self->call, handle, error);
  return self->caller_fd != NULL;
}

static gboolean
touches_range (const Query *self, TachoSpan extent)
{
  return extent.last_ns >= self->spec.range.first_ns && extent.first_ns < self->spec.range.last_ns;
}

static int
compare_starts (gconstpointer a, gconstpointer b)
{
  const TachoSegment *left = a;
  const TachoSegment *right = b;

  if (left->sealed != right->sealed)
    return right->sealed - left->sealed;
  return (left->extent.first_ns > right->extent.first_ns) -
         (left->extent.first_ns < right->extent.first_ns);
}

static gboolean
find_segments (Query *self, GError **error)
{
  if (self->call->settings->history && self->spec.range.last_ns > tacho_wall_ns () - UNWRITTEN_NS)
    tacho_history_sync (self->call->history);
  self->segments = tacho_call_list_segments (self->call, error);
  if (self->segments == NULL)
    return FALSE;
  for (guint i = self->segments->len; i-- > 0;)
    if (!touches_range (self, g_array_index (self->segments, TachoSegment, i).extent))
      g_array_remove_index (self->segments, i);
  g_array_sort (self->segments, compare_starts);
  return TRUE;
}

/* Sets *@fd for the caller to close. */
static TachoReader *
open_segment (const Query *self, const TachoSegment *segment, int *fd, GError **error)
{
  g_autofree char *name = g_strconcat ("the history's segment ", segment->name, NULL);
  g_autoptr (TachoDict) dict = tacho_dict_new ();

  *fd = tacho_segment_open (self->call->settings->history_dir, segment, error);
  return *fd >= 0 ? tacho_reader_new (*fd, name, dict, error) : NULL;
}

/* The pids and units that a filter names, less those that have turned out to be the caller's. */
typedef struct
{
  GArray *pids;
  GPtrArray *units;
} Unclaimed;

static void
claim_task (Unclaimed *unclaimed, const TachoDict *dict, const TachoTask *task)
{
  for (guint i = unclaimed->pids->len; i-- > 0;)
    if (g_array_index (unclaimed->pids, guint32, i) == (guint32) task->pid)
      g_array_remove_index (unclaimed->pids, i);
  for (guint i = unclaimed->units->len; i-- > 0;)
    if (tacho_cgroup_is_in_unit (tacho_dict_string (dict, task->cgroup),
                                 g_ptr_array_index (unclaimed->units, i)))
      g_ptr_array_remove_index (unclaimed->units, i);
}

static void
claim_from_segment (const Query *self, const TachoSegment *segment, Unclaimed *unclaimed)
{
  g_autoptr (TachoTurn) turn = tacho_call_take_turn (self->call);
  tacho_autofd int fd = -1;
  g_autoptr (TachoReader) reader = open_segment (self, segment, &fd, NULL);
  g_auto (TachoMap) seen = { 0 };
  const TachoEvent *event;

  if (reader == NULL)
    return;
  tacho_reader_choose_stacks (reader, TACHO_STACKS_NONE);
  tacho_reader_seek (reader, self->spec.range);
  while (unclaimed->pids->len + unclaimed->units->len > 0 &&
         (event = tacho_reader_next (reader)) != NULL)
    {
      const TachoTask *task = tacho_dict_task (tacho_reader_get_dict (reader), event->task);

      if (task->owner == self->call->caller->uid && !tacho_map_get (&seen, event->task))
        {
          tacho_map_set (&seen, event->task, TRUE);
          claim_task (unclaimed, tacho_reader_get_dict (reader), task);
        }
    }
}

static gboolean
is_own_process (guint32 pid, const TachoCaller *caller)
{
  g_autoptr (TachoHeldProcess) process = tacho_held_process_open (pid, NULL);
  g_autoptr (TachoHeldProcess) peer = tacho_held_process_open (caller->pid, NULL);

  return process != NULL && tacho_held_process_check_owner (process, caller->uid, peer, NULL);
}

/* Says what the filter names that is not the caller's own, or returns NULL. The answer depends on
 * the caller's samples alone, so that a refusal tells nothing of what others ran. */
static char *
find_foreign_name (const Query *self)
{
  g_autoptr (GArray) pids = g_array_new (FALSE, FALSE, sizeof (guint32));
  g_autoptr (GPtrArray) units = g_ptr_array_new ();
  const TachoCaller *caller = self->call->caller;

  if (self->all || (self->uid != UNSET && self->uid != caller->uid))
    return g_strdup ("cannot show the history of other users");
  for (guint i = 0; self->spec.pids != NULL && i < self->spec.pids->len; i++)
    if (!is_own_process (g_array_index (self->spec.pids, guint32, i), caller))
      g_array_append_vals (pids, &g_array_index (self->spec.pids, guint32, i), 1);
  for (char **unit = self->spec.units; unit != NULL && *unit != NULL; unit++)
    g_ptr_array_add (units, *unit);
  for (guint i = self->segments->len;
       i-- > 0 && pids->len + units->len > 0 && !g_cancellable_is_cancelled (caller->gone);)
    claim_from_segment (self, &g_array_index (self->segments, TachoSegment, i),
                        &(Unclaimed){ pids, units });

  if (pids->len > 0)
    return g_strdup_printf ("cannot show the history of pid %u: it has no samples of yours then",
                            g_array_index (pids, guint32, 0));
  if (units->len > 0)
    return g_strdup_printf ("cannot show the history of unit %s: it has no samples of yours then",
                            (char *) g_ptr_array_index (units, 0));
  return NULL;
}

/* A filter that names nothing of others' never brings up a password dialog: it is narrowed. */
static gboolean
authorize (Query *self, GError **error)
{
  TachoCall *call = self->call;
  g_autofree char *why = NULL;

  self->owner = self->uid != UNSET ? (guint32) self->uid : TACHO_NO_UID;
  if (tacho_caller_ask (call->caller, TACHO_ACTION_HISTORY, FALSE) == TACHO_VERDICT_YES)
    return TRUE;
  why = find_foreign_name (self);
  if (why != NULL)
    return tacho_call_authorize (call, TACHO_ACTION_HISTORY, why, error);

  self->owner = call->caller->uid;
  tacho_writer_set_meta (self->trailer, "target", "your own processes");
  tacho_writer_add_note (self->trailer, "own-processes",
                         "this is the history of your own processes only, without kernel frames; "
                         "run with sudo to see everyone's");
  return TRUE;
}

/* Copying a segment is many times faster than rewriting it. */
static gboolean
wants_all_of (const Query *self, TachoReader *reader)
{
  g_autoptr (TachoFilter) filter =
      tacho_filter_new (&self->spec, tacho_reader_get_dict (reader), NULL);
  TachoSpan extent = tacho_reader_get_extent (reader);

  /* In a copy, the caller would find the damage without knowing which segment has it. */
  if (self->owner != TACHO_NO_UID || tacho_reader_is_damaged (reader))
    return FALSE;
  if (self->superset &&
      (!tacho_filter_is_selective (filter) || self->segments->len <= MAX_UNFILTERED_SEGMENTS))
    return TRUE;
  return !tacho_filter_is_selective (filter) && extent.first_ns >= self->spec.range.first_ns &&
         extent.last_ns < self->spec.range.last_ns;
}

static void add_note (Query *self, const char *key, const char *format, ...) G_GNUC_PRINTF (3, 4);

static void
add_note (Query *self, const char *key, const char *format, ...)
{
  g_autofree char *text = NULL;
  va_list args;

  va_start (args, format);
  text = g_strdup_vprintf (format, args);
  va_end (args);
  tacho_writer_add_note (self->trailer, key, text);
}

/* Sets *@fd and *@size to what the caller gets of @segment, unless that is nothing. */
static gboolean
prepare_segment (Query *self, const TachoSegment *segment, int *fd, guint64 *size, GError **error)
{
  g_autoptr (TachoTurn) turn = tacho_call_take_turn (self->call);
  g_autoptr (GError) cause = NULL;
  tacho_autofd int source = -1;
  g_autoptr (TachoReader) reader = open_segment (self, segment, &source, &cause);

  if (reader == NULL)
    {
      /* One that has expired meanwhile, or has only just been created, is not damaged. */
      if (segment->sealed && cause->code != TACHO_ERROR_NOT_FOUND)
        add_note (self, "damaged", "%s; it is damaged, and its time is a gap", cause->message);
      return TRUE;
    }
  if (!segment->sealed && !touches_range (self, tacho_reader_get_extent (reader)))
    return TRUE;
  if (segment->sealed && !tacho_reader_is_complete (reader) &&
      tacho_reader_get_extent (reader).last_ns < self->spec.range.last_ns)
    add_note (
        self, "cut",
        "%s was cut short by a kill, a full disk or damage, and is read as far as it is whole",
        tacho_reader_get_name (reader));
  tacho_reader_require_kinds (reader);
  if (wants_all_of (self, reader))
    {
      *size = tacho_reader_get_whole_size (reader);
      *fd = g_steal_fd (&source);
    }
  else
    *fd = tacho_filtered_copy_make (reader, &self->spec, self->owner, error);
  return *fd >= 0;
}

static gboolean
send_file (Query *self, int fd, guint64 size, GError **error)
{
  return fd < 0 ||
         tacho_caller_fd_copy_start (self->caller_fd, fd, size, self->call->caller->gone, error);
}

static gboolean
is_filtered (const Query *self)
{
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (TachoFilter) filter = tacho_filter_new (&self->spec, dict, NULL);

  return !self->superset && (self->uid != UNSET || tacho_filter_is_selective (filter));
}

static gboolean
send_segments (Query *self, GError **error)
{
  g_autofree char *problem = tacho_history_dup_problem (self->call->history);

  for (guint i = 0; i < self->segments->len; i++)
    {
      tacho_autofd int fd = -1;
      guint64 size = G_MAXUINT64;

      if (!prepare_segment (self, &g_array_index (self->segments, TachoSegment, i), &fd, &size,
                            error) ||
          !send_file (self, fd, size, error))
        return FALSE;
    }

  /* The answer may hold no segment, or only those of a version that did not say this. */
  tacho_writer_set_meta (self->trailer, "history", "yes");
  if (is_filtered (self))
    add_note (self, "filtered",
              "this is a filtered part of the history, and its shares are of that part");
  if (problem != NULL)
    add_note (self, "interrupted", "the history is not being written now: %s", problem);
  return TRUE;
}

gboolean
tacho_query_run (TachoCall *call, GError **error)
{
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  tacho_autofd int trailer_fd = -1;
  g_auto (Query) query = {
    .until_us = MAX_USEC, .since_us = G_MININT64, .uid = UNSET, .call = call
  };

  if (!parse (&query, error) || !find_segments (&query, error))
    return FALSE;
  trailer_fd = tacho_open_memory_file (error);
  query.trailer = trailer_fd >= 0 ? tacho_writer_new (trailer_fd, dict, error) : NULL;
  return query.trailer != NULL && authorize (&query, error) && send_segments (&query, error) &&
         tacho_writer_finish (query.trailer, error) &&
         send_file (&query, trailer_fd, G_MAXUINT64, error);
}
