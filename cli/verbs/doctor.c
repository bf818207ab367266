/* SPDX-License-Identifier: GPL-2.0-or-later */
/* `tacho doctor`: what this user can profile here, what limits that, and the remedy.
 * It opens events on its own process only, and never enables them. */
#include "base/error.h"
#include "capture/event.h"
#include "cli/client/client.h"
#include "cli/verbs.h"
#include "collector/kernel/kernel-names.h"
#include "collector/loader/namer-loader.h"
#include "collector/sampling/perf-event.h"
#include "collector/system/cgroup.h"
#include "collector/system/this-kernel.h"
#include "collector/workers/worker-process.h"
#include "report/output/json.h"
#include "report/output/output.h"
#include "report/output/terminal-text.h"

#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <unistd.h>

#define MAX_CHECKS 12
#define TITLE_WIDTH 26
#define PROBE_FREQUENCY 99

#define NEEDS_POLKIT                                                                               \
  "the daemon asks for an administrator's password, unless a polkit rule allows it"
#define BPF_BY_DAEMON "through the daemon, where the kernel allows it BPF"
#define KERNEL_BY_DAEMON                                                                           \
  "through the daemon, as time of your last user frame; the kernel's frames need sudo"

typedef struct
{
  const char *key;
  const char *title;
  gboolean ok;
  char *detail;       /* how it works, or why not */
  const char *remedy; /* or NULL */
} Check;

typedef struct
{
  struct utsname system;
  int paranoid;
  int kptr_restrict;
  gint64 max_frequency;
  gint64 locked_kib; /* -1 for no limit */
  TachoSampler *sampler;
  GError *refusal; /* when there is no sampler */
  GError *no_daemon;
  const char *elevate; /* the way to more rights */
  GPtrArray *events;
  Check checks[MAX_CHECKS];
  guint n_checks;
} Doctor;

static void
doctor_clear (Doctor *self)
{
  tacho_sampler_free (self->sampler);
  g_clear_error (&self->refusal);
  g_clear_error (&self->no_daemon);
  g_clear_pointer (&self->events, g_ptr_array_unref);
  for (guint i = 0; i < self->n_checks; i++)
    g_free (self->checks[i].detail);
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC (Doctor, doctor_clear)

G_GNUC_PRINTF (6, 7)
static void
add (Doctor *self, const char *key, const char *title, gboolean ok, const char *remedy,
     const char *format, ...)
{
  va_list args;

  va_start (args, format);
  self->checks[self->n_checks++] =
      (Check){ key, title, ok, g_strdup_vprintf (format, args), ok ? NULL : remedy };
  va_end (args);
}

static void
read_settings (Doctor *self)
{
  struct rlimit locked = { 0 };

  uname (&self->system);
  getrlimit (RLIMIT_MEMLOCK, &locked);
  self->paranoid = (int) tacho_read_kernel_setting ("perf_event_paranoid", 2);
  self->kptr_restrict = (int) tacho_read_kernel_setting ("kptr_restrict", 0);
  self->max_frequency = tacho_read_kernel_setting ("perf_event_max_sample_rate", 0);
  self->locked_kib = locked.rlim_cur == RLIM_INFINITY ? -1 : (gint64) (locked.rlim_cur / 1024);
  self->elevate =
      geteuid () == 0 ? "give the container CAP_SYS_ADMIN and CAP_SYS_PTRACE" : "run with sudo";
}

static TachoSampler *
try_sampler (gboolean wall, GError **error)
{
  const gint32 pid = getpid ();
  const TachoSamplerOptions options = {
    .target = { .kind = TACHO_TARGET_PIDS, .pids = &pid, .n_pids = 1 },
    .frequency = TACHO_DEFAULT_FREQUENCY,
    .wall = wall,
  };

  return tacho_sampler_new (&options, error);
}

static void
check_own_programs (Doctor *self)
{
  self->sampler = try_sampler (FALSE, &self->refusal);
  if (self->sampler != NULL && !tacho_worker_process_check_program (&self->refusal))
    g_clear_pointer (&self->sampler, tacho_sampler_free);
  if (self->sampler != NULL)
    add (self, "own-programs", "Your own programs", TRUE, NULL,
         "tacho record -- COMMAND, or -p PID");
  else if (self->no_daemon == NULL && self->refusal->code == TACHO_ERROR_PERMISSION)
    add (self, "own-programs", "Your own programs", TRUE, NULL,
         "through the daemon only: the kernel refuses you at perf_event_paranoid %d",
         self->paranoid);
  else
    add (self, "own-programs", "Your own programs", FALSE, NULL, "%s", self->refusal->message);
}

static void
check_reach (Doctor *self, const TachoSamplerInfo *info)
{
  gboolean monitors = tacho_has_capability (CAP_PERFMON) || tacho_has_capability (CAP_SYS_ADMIN);
  gboolean traces = tacho_has_capability (CAP_SYS_PTRACE);
  gboolean wide = monitors || self->paranoid <= 0;

  add (self, "other-users", "Other users' programs", traces, self->elevate, "%s",
       traces ? "tacho record -p PID" : "reading their mappings needs CAP_SYS_PTRACE");
  if (wide)
    add (self, "whole-machine", "The whole machine", TRUE, NULL, "tacho record -a");
  else
    add (self, "whole-machine", "The whole machine", FALSE, self->elevate,
         "kernel.perf_event_paranoid is %d, and this needs 0 or less", self->paranoid);
  if (tacho_cgroup_get_root () == NULL)
    add (self, "cgroups", "Units and cgroups", FALSE, "mount it, or name processes with -p",
         "cgroup v2 is not mounted");
  else
    add (self, "cgroups", "Units and cgroups", wide, self->elevate, "%s",
         wide ? "tacho record --unit NAME, or --cgroup PATH"
              : "only those whose processes are all yours; others need the rights of the whole "
                "machine");
  if (info->has_kernel)
    add (self, "kernel", "Time in the kernel", TRUE, NULL, "joined to the user stack");
  else if (self->no_daemon == NULL)
    add (self, "kernel", "Time in the kernel", TRUE, NULL, KERNEL_BY_DAEMON);
  else
    add (self, "kernel", "Time in the kernel", FALSE, self->elevate,
         "kernel.perf_event_paranoid is %d, and this needs 1 or less", self->paranoid);
}

/* With no sampler to ask, the rows tell what the daemon or more rights would give. */
static void
check_refused (Doctor *self)
{
  static const struct
  {
    const char *key;
    const char *title;
    gboolean is_for_all; /* the daemon gives it to every user */
    const char *by_daemon;
  } rows[] = {
    { "other-users", "Other users' programs", FALSE, NEEDS_POLKIT },
    { "whole-machine", "The whole machine", FALSE, NEEDS_POLKIT },
    { "cgroups", "Units and cgroups", FALSE,
      "only those whose processes are all yours; for others " NEEDS_POLKIT },
    { "kernel", "Time in the kernel", TRUE, KERNEL_BY_DAEMON },
    { "kernel-names", "Kernel function names", FALSE, "the daemon leaves out the kernel's frames" },
    { "bpf", "Stacks of any depth", TRUE, BPF_BY_DAEMON },
    { "waits", "Waiting time", TRUE, BPF_BY_DAEMON },
  };
  gboolean has_daemon = self->no_daemon == NULL;

  for (gsize i = 0; i < G_N_ELEMENTS (rows); i++)
    add (self, rows[i].key, rows[i].title, has_daemon && rows[i].is_for_all,
         !has_daemon && rows[i].is_for_all && geteuid () != 0
             ? "run with sudo, or start sysprof.service"
             : self->elevate,
         "%s", has_daemon ? rows[i].by_daemon : "the kernel refuses you every event");
}

static void
check_kernel_names (Doctor *self)
{
  g_autoptr (TachoKernelNames) names = tacho_kernel_names_new ();
  TachoBpfNamer *namer = tacho_bpf_namer_new ();

  if (namer != NULL)
    add (self, "kernel-names", "Kernel function names", TRUE, NULL, "through BPF");
  else if (tacho_kernel_names_find (names, "_stext") != 0)
    add (self, "kernel-names", "Kernel function names", TRUE, NULL, "from /proc/kallsyms");
  else
    add (self, "kernel-names", "Kernel function names", FALSE,
         self->kptr_restrict >= 2 ? "set kernel.kptr_restrict to 1, and run with sudo"
                                  : self->elevate,
         "/proc/kallsyms hides addresses at kernel.kptr_restrict %d and paranoid level %d",
         self->kptr_restrict, self->paranoid);
  tacho_bpf_namer_free (namer);
}

static void
check_sampler (Doctor *self, const TachoSamplerInfo *info)
{
  gboolean small = FALSE;

  if (info->fallback == NULL)
    add (self, "bpf", "Stacks of any depth", TRUE, NULL,
         "the BPF sampler copies up to %zu KiB; --stack-limit raises that",
         info->stack_limit / 1024);
  else
    add (self, "bpf", "Stacks of any depth", FALSE,
         tacho_has_capability (CAP_SYS_ADMIN) ? NULL : self->elevate,
         "the perf sampler stops at %zu KiB: %s", (info->stack_limit + 1023) / 1024,
         info->fallback);

  for (guint i = 0; i < info->notes->len; i++)
    small |= g_str_equal (((TachoNote *) g_ptr_array_index (info->notes, i))->key, "small-rings");
  add (self, "locked-memory", "Full-size rings", !small, "raise 'ulimit -l', or run with sudo",
       "%s%zu KiB on each CPU", small ? "locked memory allows only " : "", info->ring_size / 1024);
}

static void
check_waits (Doctor *self)
{
  g_autoptr (GError) refusal = NULL;
  TachoSampler *sampler = try_sampler (TRUE, &refusal);

  if (sampler != NULL)
    add (self, "waits", "Waiting time", TRUE, NULL, "tacho record --wall");
  else if (self->no_daemon == NULL && refusal->code == TACHO_ERROR_PERMISSION)
    add (self, "waits", "Waiting time", TRUE, NULL, BPF_BY_DAEMON);
  else
    add (self, "waits", "Waiting time", FALSE, NULL, "%s", refusal->message);
  tacho_sampler_free (sampler);
}

static void
check_events (Doctor *self)
{
  g_autofree char *list = NULL;
  gboolean has_counters = FALSE;

  for (const TachoPerfEvent *event = tacho_perf_events; event->name != NULL; event++)
    if (tacho_perf_plan (&(TachoPerfPlan){ 0 }, event->name, PROBE_FREQUENCY, FALSE, NULL))
      {
        g_ptr_array_add (self->events, (gpointer) event->name);
        has_counters |= event->type == PERF_TYPE_HARDWARE;
      }
  list =
      self->events->len > 0 ? g_strjoinv (", ", (char **) self->events->pdata) : g_strdup ("none");
  add (self, "hardware-events", "Hardware events", has_counters, NULL, "%s--event takes %s",
       has_counters ? "" : "this machine offers no counters, and CPU time needs none; ", list);
}

static void
check_daemon (Doctor *self)
{
  add (self, "daemon", "History, and no sudo", self->no_daemon == NULL, NULL, "%s",
       self->no_daemon == NULL ? "tachod answers, and records for you what the kernel refuses"
                               : self->no_daemon->message);
}

static void
examine (Doctor *self, const TachoGlobals *globals)
{
  TachoClient *client = tacho_client_new (globals->session_bus, &self->no_daemon);

  g_clear_pointer (&client, tacho_client_free);
  self->events = g_ptr_array_new_null_terminated (0, NULL, TRUE);
  read_settings (self);
  check_own_programs (self);
  if (self->sampler != NULL)
    {
      check_reach (self, tacho_sampler_get_info (self->sampler));
      check_kernel_names (self);
      check_sampler (self, tacho_sampler_get_info (self->sampler));
      check_waits (self);
      check_events (self);
    }
  else if (self->refusal->code == TACHO_ERROR_PERMISSION)
    check_refused (self);
  check_daemon (self);
}

static gboolean
can_record (const Doctor *self)
{
  return self->sampler != NULL || self->no_daemon == NULL;
}

static void
append_json (GString *out, const Doctor *self)
{
  TachoJson json = { out, FALSE };

  tacho_json_open (&json, NULL, '{');
  tacho_json_bool (&json, "can_record", can_record (self));
  tacho_json_string (&json, "sampler",
                     self->sampler ? tacho_sampler_get_info (self->sampler)->sampler : NULL);
  tacho_json_string (&json, "kernel", self->system.release);
  tacho_json_uint (&json, "uid", geteuid ());
  tacho_json_int (&json, "perf_event_paranoid", self->paranoid);
  tacho_json_int (&json, "kptr_restrict", self->kptr_restrict);
  tacho_json_int (&json, "max_frequency", self->max_frequency);
  tacho_json_int (&json, "locked_memory_kib", self->locked_kib);
  tacho_json_open (&json, "events", '[');
  for (guint i = 0; i < self->events->len; i++)
    tacho_json_string (&json, NULL, g_ptr_array_index (self->events, i));
  tacho_json_close (&json, ']');
  tacho_json_open (&json, "checks", '[');
  for (const Check *check = self->checks; check < self->checks + self->n_checks; check++)
    {
      tacho_json_open (&json, NULL, '{');
      tacho_json_string (&json, "key", check->key);
      tacho_json_bool (&json, "ok", check->ok);
      tacho_json_string (&json, "detail", check->detail);
      tacho_json_string (&json, "remedy", check->remedy);
      tacho_json_close (&json, '}');
    }
  tacho_json_close (&json, ']');
  tacho_json_finish (&json);
}

static void
append_text (GString *out, const TachoLayout *layout, const Doctor *self)
{
  g_autofree char *locked = self->locked_kib < 0
                                ? g_strdup ("unlimited")
                                : g_strdup_printf ("%" G_GINT64_FORMAT " KiB", self->locked_kib);
  g_autofree char *settings = g_strdup_printf (
      "Linux %s, uid %u, perf_event_paranoid %d, kptr_restrict %d, locked memory %s",
      self->system.release, geteuid (), self->paranoid, self->kptr_restrict, locked);

  tacho_append_wrapped (out, layout, TACHO_PLAIN, "", settings);
  g_string_append_c (out, '\n');
  for (const Check *check = self->checks; check < self->checks + self->n_checks; check++)
    {
      g_autofree char *label =
          g_strdup_printf ("%-5s%-*s", check->ok ? "yes" : "no", TITLE_WIDTH, check->title);
      g_autofree char *text = g_strjoin ("; ", check->detail, check->remedy, NULL);

      tacho_append_wrapped (out, layout, check->ok ? TACHO_GREEN : TACHO_YELLOW, label, text);
    }
}

int
tacho_verb_doctor (const TachoGlobals *globals, int argc, char **argv)
{
  gboolean json = FALSE;
  const GOptionEntry entries[] = {
    { "json", 0, 0, G_OPTION_ARG_NONE, &json, "Print JSON", NULL },
    G_OPTION_ENTRY_NULL,
  };
  g_autoptr (GOptionContext) context = tacho_cli_context_new (
      "",
      "Says what you can profile on this machine, what limits that, and the remedy.\n"
      "The exit status is 1 if you can record nothing, not even through the daemon.",
      "  tacho doctor\n"
      "  tacho doctor --json | jq '.checks[] | select(.ok | not)'\n",
      entries);
  g_autoptr (TachoOutput) out = tacho_output_new (STDOUT_FILENO);
  g_autoptr (GError) error = NULL;
  TachoLayout layout = tacho_layout_for_fd (STDOUT_FILENO);
  g_auto (Doctor) doctor = { 0 };

  if (!tacho_cli_parse (context, &argc, &argv, &error))
    return tacho_cli_fail (error);
  if (argc > 1)
    {
      tacho_cli_say ("doctor takes no operand, but got '%s'; see 'tacho doctor --help'", argv[1]);
      return TACHO_EXIT_USAGE;
    }

  examine (&doctor, globals);
  if (!layout.has_width)
    layout.width = TACHO_UNLIMITED;
  if (json)
    append_json (tacho_output_get_buffer (out), &doctor);
  else
    append_text (tacho_output_get_buffer (out), &layout, &doctor);
  if (!tacho_output_finish (out, &error))
    return tacho_cli_fail (error);
  return can_record (&doctor) ? 0 : TACHO_EXIT_FAILURE;
}
