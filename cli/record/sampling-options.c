/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/record/sampling-options.h"

#include "base/error.h"
#include "base/units.h"
#include "cli/cli.h"
#include "cli/record/pid-list.h"
#include "collector/system/cgroup.h"

#define MIN_STACK_LIMIT 512

struct TachoSamplingOptions
{
  GStrv pid_lists;
  char *unit;
  char *cgroup;
  gboolean all;
  gboolean children;
  gboolean wall;
  char *frequency;
  char *event;
  char *sampler;
  char *stack_limit;
  char *unwind;
  char *call_graph;
  gboolean stacks;
  gboolean no_inline;
  gboolean signatures;
  gboolean user_only;
  gboolean daemon;

  GArray *pids;
  char *cgroup_dir;
  char *description;
};

TachoSamplingOptions *
tacho_sampling_options_new (GOptionContext *context)
{
  TachoSamplingOptions *self = g_new0 (TachoSamplingOptions, 1);
  const GOptionEntry entries[] = {
    { "pid", 'p', 0, G_OPTION_ARG_FILENAME_ARRAY, &self->pid_lists,
      "Sample running processes, with their threads and new children", "PID|NAME,..." },
    { "children", 0, 0, G_OPTION_ARG_NONE, &self->children,
      "With -p: also the descendants that already run", NULL },
    { "unit", 0, 0, G_OPTION_ARG_FILENAME, &self->unit, "Sample a systemd unit", "NAME" },
    { "cgroup", 0, 0, G_OPTION_ARG_FILENAME, &self->cgroup, "Sample a cgroup and those below it",
      "PATH" },
    { "all", 'a', 0, G_OPTION_ARG_NONE, &self->all, "Sample the whole machine", NULL },
    { "wall", 0, 0, G_OPTION_ARG_NONE, &self->wall, "Also sample the time that threads wait",
      NULL },
    { "frequency", 'F', 0, G_OPTION_ARG_STRING, &self->frequency,
      "Samples a second on each busy CPU (default 999)", "HZ" },
    { "event", 'e', 0, G_OPTION_ARG_STRING, &self->event,
      "cpu-clock (default), cycles, instructions, cache-misses, branch-misses, page-faults or "
      "context-switches",
      "NAME" },
    { "sampler", 0, 0, G_OPTION_ARG_STRING, &self->sampler,
      "Force a sampler (default: bpf where allowed)", "bpf|perf" },
    { "stack-limit", 0, 0, G_OPTION_ARG_STRING, &self->stack_limit,
      "Most stack to copy for a sample (default 1M; perf: 64K)", "SIZE" },
    { "unwind", 0, 0, G_OPTION_ARG_STRING, &self->unwind, "How to walk stacks (default auto)",
      "auto|fp|libunwind" },
    { "stacks", 'g', 0, G_OPTION_ARG_NONE, &self->stacks,
      "As in perf; changes nothing, since stacks are always recorded", NULL },
    { "call-graph", 0, 0, G_OPTION_ARG_STRING, &self->call_graph,
      "The same; it is --unwind that chooses the method", "dwarf|fp|lbr" },
    { "no-inline", 0, 0, G_OPTION_ARG_NONE, &self->no_inline,
      "Skip inlined frames and source lines", NULL },
    { "signatures", 0, 0, G_OPTION_ARG_NONE, &self->signatures,
      "Keep the parameter lists of C++ functions", NULL },
    { "user-only", 0, 0, G_OPTION_ARG_NONE, &self->user_only, "Leave out time in the kernel",
      NULL },
    { "daemon", 0, 0, G_OPTION_ARG_NONE, &self->daemon, "Record through tachod", NULL },
    G_OPTION_ENTRY_NULL,
  };

  self->pids = g_array_new (FALSE, FALSE, sizeof (gint32));
  tacho_cli_add_options (context, entries);
  return self;
}

void
tacho_sampling_options_free (TachoSamplingOptions *self)
{
  g_strfreev (self->pid_lists);
  g_free (self->unit);
  g_free (self->cgroup);
  g_free (self->frequency);
  g_free (self->event);
  g_free (self->sampler);
  g_free (self->stack_limit);
  g_free (self->unwind);
  g_free (self->call_graph);
  g_array_unref (self->pids);
  g_free (self->cgroup_dir);
  g_free (self->description);
  g_free (self);
}

static int
count_targets (const TachoSamplingOptions *self)
{
  return (self->pid_lists != NULL) + (self->unit != NULL) + (self->cgroup != NULL) + self->all;
}

gboolean
tacho_sampling_options_has_target (const TachoSamplingOptions *self)
{
  return count_targets (self) > 0;
}

gboolean
tacho_sampling_options_wants_daemon (const TachoSamplingOptions *self)
{
  return self->daemon;
}

static gboolean
resolve_pids (TachoSamplingOptions *self, TachoTarget *target, GError **error)
{
  GString *description;

  *target = (TachoTarget){ .kind = TACHO_TARGET_PIDS, .with_children = self->children };
  if (!tacho_pid_list_read (self->pid_lists, self->pids, &target->n_optional, error))
    return FALSE;
  target->pids = (void *) self->pids->data;
  target->n_pids = self->pids->len;
  description = g_string_new ("pid");
  for (guint i = 0; i < target->n_pids; i++)
    g_string_append_printf (description, "%c%d", i > 0 ? ',' : ' ', target->pids[i]);
  g_string_append (description, self->children ? " with children" : "");
  self->description = g_string_free (description, FALSE);
  return TRUE;
}

static gboolean
resolve_target (TachoSamplingOptions *self, TachoTarget *target, GError **error)
{
  if (count_targets (self) > 1)
    return tacho_fail (error, TACHO_ERROR_USAGE, "give only one of -p, --unit, --cgroup and -a");
  if (self->pid_lists != NULL)
    return resolve_pids (self, target, error);
  if (self->children)
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "--children goes with -p; any other target has its children already");
  if (self->unit == NULL && self->cgroup == NULL)
    {
      self->description = g_strdup ("the whole machine");
      *target = (TachoTarget){ .kind = TACHO_TARGET_ALL };
      return TRUE;
    }
  self->cgroup_dir = self->unit != NULL ? tacho_cgroup_find_unit (self->unit, error)
                                        : tacho_cgroup_find (self->cgroup, error);
  self->description = self->unit != NULL ? g_strconcat ("unit ", self->unit, NULL)
                                         : g_strconcat ("cgroup ", self->cgroup, NULL);
  *target = (TachoTarget){ .kind = TACHO_TARGET_CGROUP, .cgroup_dir = self->cgroup_dir };
  return self->cgroup_dir != NULL;
}

/* Returns the position of @text among the three @choices, the first by default, or -1. */
static int
choose (const char *option, const char *text, const char *const choices[3], GError **error)
{
  for (int i = 0; i < 3; i++)
    if (text == NULL || g_str_equal (text, choices[i]))
      return i;
  tacho_fail (error, TACHO_ERROR_USAGE, "%s takes %s, %s or %s, not '%s'", option, choices[0],
              choices[1], choices[2], text);
  return -1;
}

/* Every method of perf's asks for whole stacks, and the default gives more of those than any. What
 * follows a comma, such as the size of the copy, works around limits that tacho does not have. */
static gboolean
check_call_graph (const char *text, GError **error)
{
  static const char *const methods[] = { "dwarf", "fp", "lbr" };
  g_autofree char *method = text != NULL ? g_strndup (text, strcspn (text, ",")) : NULL;

  return choose ("--call-graph", method, methods, error) >= 0;
}

static gboolean
resolve_numbers (const TachoSamplingOptions *self, TachoSamplerOptions *sampler, GError **error)
{
  guint64 frequency = TACHO_DEFAULT_FREQUENCY;
  guint64 stack_limit = 0;

  if (self->frequency != NULL &&
      !g_ascii_string_to_unsigned (self->frequency, 10, 1, G_MAXUINT32, &frequency, NULL))
    return tacho_fail (error, TACHO_ERROR_USAGE,
                       "bad frequency '%s': give a whole number of samples a second, such as 999",
                       self->frequency);
  if (self->stack_limit != NULL)
    {
      if (!tacho_parse_size (self->stack_limit, &stack_limit, error))
        return FALSE;
      if (stack_limit < MIN_STACK_LIMIT || stack_limit > TACHO_MAX_STACK_LIMIT)
        return tacho_fail (error, TACHO_ERROR_USAGE, "--stack-limit takes %d bytes to %d MiB",
                           MIN_STACK_LIMIT, TACHO_MAX_STACK_LIMIT / (1024 * 1024));
    }
  sampler->frequency = (guint) frequency;
  sampler->stack_limit = stack_limit;
  return TRUE;
}

gboolean
tacho_sampling_options_resolve (TachoSamplingOptions *self, TachoRecordingOptions *options,
                                GError **error)
{
  int sampler = choose ("--sampler", self->sampler, tacho_sampler_names, error);
  int mode = sampler >= 0 ? choose ("--unwind", self->unwind, tacho_unwind_names, error) : -1;

  if (mode < 0 || !check_call_graph (self->call_graph, error) ||
      !resolve_numbers (self, &options->sampler, error) ||
      !resolve_target (self, &options->sampler.target, error))
    return FALSE;
  options->description = self->description;
  options->sampler.kind = (TachoSamplerKind) sampler;
  options->sampler.event = self->event;
  options->sampler.wall = self->wall;
  options->sampler.user_only = self->user_only;
  options->pipeline.worker.unwind = (TachoUnwindMode) mode;
  options->pipeline.worker.name_flags =
      (self->no_inline ? 0 : TACHO_NAME_INLINES | TACHO_NAME_SOURCE_SUMS) |
      (self->signatures ? TACHO_NAME_SIGNATURES : 0);
  return TRUE;
}
