/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/filter.h"

#include "base/error.h"
#include "capture/task.h"
#include "capture/unit.h"
#include "report/frames.h"
#include "report/kind.h"
#include "report/namesakes.h"

#include <fnmatch.h>
#include <string.h>

#define MIN_POD_UID_START 8
#define MAX_NAME_PARTS 3

enum
{
  JUDGED = 1 << 0,
  PASSES = 1 << 1,
  FOCUSED = 1 << 2,
  IGNORED = 1 << 3,
};

struct TachoFilter
{
  const TachoFilterSpec *spec;
  TachoDict *dict;
  gboolean by_task;
  GRegex *focus;
  GRegex *ignore;
  TachoFrames *frames;
  TachoShownStacks *shown;

  /* Verdicts by id. */
  GArray *tasks;
  GArray *kinds;
  GArray *functions;
  GArray *stacks; /* without holes, since a stack builds on its caller */
};

const char *const tacho_time_names[] = { "auto", "cpu", "wait", "wall" };

void
tacho_filter_spec_clear (TachoFilterSpec *spec)
{
  g_clear_pointer (&spec->pids, g_array_unref);
  g_clear_pointer (&spec->tids, g_array_unref);
  g_clear_pointer (&spec->cpus, g_array_unref);
  g_clear_pointer (&spec->comms, g_strfreev);
  g_clear_pointer (&spec->units, g_strfreev);
  g_clear_pointer (&spec->containers, g_strfreev);
  g_clear_pointer (&spec->hosts, g_strfreev);
  g_clear_pointer (&spec->commands, g_strfreev);
  g_clear_pointer (&spec->users, g_strfreev);
  g_clear_pointer (&spec->cgroups, g_strfreev);
  g_clear_pointer (&spec->pods, g_strfreev);
  g_clear_pointer (&spec->event, g_free);
  g_clear_pointer (&spec->focus, g_free);
  g_clear_pointer (&spec->ignore, g_free);
}

static gboolean
compile (const char *option, const char *pattern, GRegex **regex, GError **error)
{
  g_autoptr (GError) cause = NULL;

  if (pattern == NULL)
    return TRUE;
  /* Raw, because names need not be UTF-8. */
  *regex = g_regex_new (pattern, G_REGEX_RAW | G_REGEX_DOTALL, 0, &cause);
  if (*regex == NULL)
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "%s takes a regular expression, in which \\Q starts plain text: %s", option,
                       cause->message);
  return TRUE;
}

TachoFilter *
tacho_filter_new (const TachoFilterSpec *spec, TachoDict *dict, GError **error)
{
  g_autoptr (TachoFilter) self = g_new0 (TachoFilter, 1);

  self->spec = spec;
  self->dict = tacho_dict_ref (dict);
  self->by_task = spec->pids != NULL || spec->tids != NULL || spec->comms != NULL ||
                  spec->units != NULL || spec->containers != NULL || spec->hosts != NULL ||
                  spec->commands != NULL || spec->users != NULL || spec->cgroups != NULL ||
                  spec->pods != NULL;
  self->frames = tacho_frames_new (dict, spec->hide_inlined);
  self->shown = tacho_shown_stacks_new (dict, spec->frames);
  self->tasks = g_array_new (FALSE, TRUE, 1);
  self->kinds = g_array_new (FALSE, TRUE, 1);
  self->functions = g_array_new (FALSE, TRUE, 1);
  self->stacks = g_array_new (FALSE, TRUE, 1);
  g_array_set_size (self->stacks, 1);
  if (!compile ("--focus", spec->focus, &self->focus, error) ||
      !compile ("--ignore", spec->ignore, &self->ignore, error))
    return NULL;
  return g_steal_pointer (&self);
}

void
tacho_filter_free (TachoFilter *self)
{
  g_clear_pointer (&self->focus, g_regex_unref);
  g_clear_pointer (&self->ignore, g_regex_unref);
  g_array_unref (self->tasks);
  g_array_unref (self->kinds);
  g_array_unref (self->functions);
  g_array_unref (self->stacks);
  tacho_frames_free (self->frames);
  tacho_shown_stacks_free (self->shown);
  tacho_dict_unref (self->dict);
  g_free (self);
}

const TachoFilterSpec *
tacho_filter_get_spec (const TachoFilter *self)
{
  return self->spec;
}

gboolean
tacho_filter_is_selective (const TachoFilter *self)
{
  return self->by_task || self->spec->cpus != NULL || self->spec->event != NULL ||
         self->focus != NULL || self->ignore != NULL || self->spec->states != 0 ||
         self->spec->time == TACHO_TIME_WAIT;
}

TachoId
tacho_filter_show_stack (TachoFilter *self, TachoId stack)
{
  return tacho_shown_stacks_get (self->shown, stack);
}

static guint8 *
verdict_at (GArray *verdicts, guint32 id)
{
  if (id >= verdicts->len)
    g_array_set_size (verdicts, id + 1);
  return &g_array_index (verdicts, guint8, id);
}

static gboolean
allows_number (const GArray *numbers, guint32 number)
{
  for (guint i = 0; numbers != NULL && i < numbers->len; i++)
    if (g_array_index (numbers, guint32, i) == number)
      return TRUE;
  return numbers == NULL;
}

static gboolean
allows_text (GStrv wanted, const char *text, gboolean (*matches) (const char *, const char *))
{
  for (GStrv at = wanted; at != NULL && *at != NULL; at++)
    if (matches (text, *at))
      return TRUE;
  return wanted == NULL;
}

static gboolean
matches_glob (const char *text, const char *glob)
{
  return g_str_equal (text, glob) || fnmatch (glob, text, 0) == 0;
}

static gboolean
matches_comm (const char *comm, const char *wanted)
{
  /* The kernel keeps this much of a name. ps and top show that, and an input may have no more. */
  const gsize longest = 15;
  g_autofree char *cut = g_strndup (comm, longest);

  return matches_glob (comm, wanted) || matches_glob (cut, wanted) ||
         (strlen (comm) == longest && g_str_has_prefix (wanted, comm));
}

static gboolean
is_in_unit_of_any_owner (const char *cgroup, const char *wanted)
{
  g_autofree char *pattern = tacho_unit_of_any_owner (wanted);

  return tacho_cgroup_is_in_unit (cgroup, pattern);
}

/* Titles have brackets, as in "postgres: me db [local] SELECT", so those match only themselves. */
static gboolean
matches_line (const char *line, const char *wanted)
{
  g_autoptr (GString) plain = g_string_new (wanted);

  g_string_replace (plain, "\\[", "[", 0);
  g_string_replace (plain, "[", "\\[", 0);
  return g_str_equal (line, wanted) || fnmatch (plain->str, line, 0) == 0;
}

/* The program may be given without its folder. */
static gboolean
matches_command (const char *command, const char *wanted)
{
  const char *slash = memrchr (command, '/', strcspn (command, " "));

  return matches_line (command, wanted) || (slash != NULL && matches_line (slash + 1, wanted));
}

/* A name such as "shop/web-1/nginx" may lack its first parts. */
static gboolean
matches_name (const char *name, const char *wanted)
{
  for (guint i = 0; i < MAX_NAME_PARTS && *name != '\0'; i++)
    {
      if (matches_glob (name, wanted))
        return TRUE;
      name = strchrnul (name, '/');
      name += *name == '/';
    }
  return FALSE;
}

static gboolean
is_in_pod (const char *cgroup, const char *wanted)
{
  g_autofree char *uid = tacho_cgroup_get_pod (cgroup);

  /* A pod called "db" is not one whose uid happens to start so. */
  return uid != NULL && strlen (wanted) >= MIN_POD_UID_START &&
         (g_str_has_prefix (uid, wanted) || g_str_has_prefix (wanted, uid));
}

static gboolean
is_same_text (const char *text, const char *wanted)
{
  return *text != '\0' && g_str_equal (text, wanted);
}

static gboolean
allows_user (const TachoFilter *self, const TachoTask *task)
{
  char number[16] = "";

  if (tacho_task_get_uid (task) != TACHO_NO_UID)
    g_snprintf (number, sizeof number, "%u", tacho_task_get_uid (task));
  return allows_text (self->spec->users, number, is_same_text) ||
         allows_text (self->spec->users, tacho_dict_string (self->dict, task->user), is_same_text);
}

static gboolean
allows_place (const TachoFilter *self, const TachoTask *task)
{
  const TachoFilterSpec *spec = self->spec;
  const char *cgroup = tacho_dict_string (self->dict, task->cgroup);

  return allows_text (spec->units, cgroup,
                      spec->containers != NULL ? is_in_unit_of_any_owner
                                               : tacho_cgroup_is_in_unit) &&
         allows_text (spec->cgroups, cgroup, tacho_cgroup_is_below) &&
         (allows_text (spec->containers, cgroup, tacho_cgroup_is_in_container) ||
          allows_text (spec->containers, tacho_dict_string (self->dict, task->container_name),
                       matches_name)) &&
         (allows_text (spec->pods, cgroup, is_in_pod) ||
          allows_text (spec->pods, tacho_dict_string (self->dict, task->pod_name), matches_name)) &&
         allows_text (spec->hosts, tacho_dict_string (self->dict, task->host), matches_glob);
}

static gboolean
judge_task (const TachoFilter *self, const TachoTask *task)
{
  const TachoFilterSpec *spec = self->spec;
  g_autofree char *command =
      spec->commands != NULL ? tacho_task_dup_command (self->dict, task) : NULL;

  return allows_number (spec->pids, (guint32) task->pid) &&
         allows_number (spec->tids, (guint32) task->tid) &&
         (allows_text (spec->comms, tacho_dict_string (self->dict, task->comm), matches_comm) ||
          allows_text (spec->comms, tacho_dict_string (self->dict, task->process), matches_comm)) &&
         allows_text (spec->commands, command, matches_command) && allows_user (self, task) &&
         allows_place (self, task);
}

static gboolean
task_passes (TachoFilter *self, TachoId task)
{
  guint8 *verdict = verdict_at (self->tasks, task);

  if (*verdict == 0)
    *verdict = judge_task (self, tacho_dict_task (self->dict, task)) ? PASSES : JUDGED;
  return *verdict == PASSES;
}

static gboolean
kind_passes (TachoFilter *self, TachoId kind)
{
  guint8 *verdict = verdict_at (self->kinds, kind);

  if (*verdict == 0)
    *verdict = tacho_kind_matches (tacho_dict_string (self->dict, kind), self->spec->event)
                   ? PASSES
                   : JUDGED;
  return *verdict == PASSES;
}

static gboolean
matches_addition (const GRegex *regex, const TachoFunction *function)
{
  TachoPlace place = tacho_place_parse (function->declared);
  g_autofree char *with_signature = g_strconcat (function->plain_name, function->signature, NULL);
  g_autofree char *with_file = g_strdup_printf ("%s (%.*s)", function->plain_name,
                                                (int) (place.line - place.file), place.file);

  return g_regex_match (regex, with_signature, 0, NULL) ||
         (*place.file != '\0' && g_regex_match (regex, with_file, 0, NULL));
}

/* Whether a name has an addition depends on what has been read so far. So "^encode$" means all
 * overloads and "encode\\(int" one of them, either way. Merged code goes by each of its names. */
static gboolean
matches_function (const GRegex *regex, const TachoFunction *function)
{
  g_auto (GStrv) names = NULL;

  if (regex == NULL || g_regex_match (regex, function->name, 0, NULL))
    return regex != NULL;
  names = g_strsplit (function->plain_name, " | ", -1);
  for (char **name = names; *name != NULL; name++)
    if (g_regex_match (regex, *name, 0, NULL))
      return TRUE;
  return strstr (g_regex_get_pattern (regex), "\\(") != NULL && matches_addition (regex, function);
}

static guint8
judge_function (TachoFilter *self, guint32 function)
{
  guint8 *verdict = verdict_at (self->functions, function);

  if (*verdict == 0)
    {
      const TachoFunction *entry = tacho_frames_get_function (self->frames, function);

      *verdict = JUDGED;
      if (matches_function (self->focus, entry))
        *verdict |= FOCUSED;
      if (matches_function (self->ignore, entry))
        *verdict |= IGNORED;
    }
  return *verdict;
}

static gboolean
stack_passes (TachoFilter *self, const TachoEvent *event)
{
  const TachoTask *task = tacho_dict_task (self->dict, event->task);
  TachoId stack = tacho_filter_show_stack (self, event->sample.stack);
  guint8 verdict;

  while (self->stacks->len <= stack)
    {
      const TachoStack *next = tacho_dict_stack (self->dict, self->stacks->len);
      guint count;
      guint32 first = tacho_frames_of_location (self->frames, next->location, &count);

      verdict = g_array_index (self->stacks, guint8, next->caller);
      for (guint i = 0; i < count; i++)
        verdict |= judge_function (self, tacho_frames_get (self->frames, first + i)->function);
      g_array_append_val (self->stacks, verdict);
    }
  verdict = g_array_index (self->stacks, guint8, stack);
  /* Folded text has no threads, and what it gives as their names may be functions. */
  if (task->tid == 0)
    verdict |= judge_function (self, tacho_frames_intern_name (self->frames, task->comm));
  if (tacho_end_is_truncated (event->sample.end))
    verdict |= judge_function (self, TACHO_TRUNCATED);
  return (self->focus == NULL || (verdict & FOCUSED)) && !(verdict & IGNORED);
}

gboolean
tacho_filter_accepts (const TachoEvent *event, gpointer filter)
{
  TachoFilter *self = filter;
  const TachoFilterSpec *spec = self->spec;

  if (event->time_ns < spec->range.first_ns || event->time_ns >= spec->range.last_ns ||
      !allows_number (spec->cpus, event->cpu))
    return FALSE;
  if (event->type == TACHO_EVENT_LOST)
    return TRUE;
  if (self->by_task && !task_passes (self, event->task))
    return FALSE;
  if (!tacho_event_has_stack (event))
    return TRUE;
  if (spec->time == (event->type == TACHO_EVENT_SAMPLE ? TACHO_TIME_WAIT : TACHO_TIME_CPU) ||
      (spec->states != 0 && (spec->states >> event->sample.state & 1) == 0))
    return FALSE;
  if (spec->event != NULL && event->type == TACHO_EVENT_SAMPLE &&
      !kind_passes (self, event->sample.kind))
    return FALSE;
  return (self->focus == NULL && self->ignore == NULL) || stack_passes (self, event);
}

gboolean
tacho_filter_accepts_whole (const TachoEvent *event, TachoFilter *self)
{
  TachoEvent waker = *event;
  gboolean is_thread;

  if (!tacho_filter_accepts (event, self))
    return FALSE;
  if (event->type != TACHO_EVENT_WAKE)
    return TRUE;
  /* A reader moves a wake that came after the range to the last moment of it. */
  if (event->time_ns == self->spec->range.last_ns - 1)
    return FALSE;
  waker.task = event->sample.waker.task;
  waker.sample.stack = event->sample.waker.stack;
  waker.sample.end = event->sample.waker.end;
  is_thread = tacho_dict_task (self->dict, waker.task)->pid != 0;
  if (!is_thread && waker.sample.stack == 0)
    return TRUE;
  /* The waker's CPU is not stored. */
  return self->spec->cpus == NULL && tacho_filter_accepts (&waker, self);
}
