/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/remedy.h"

#include "base/units.h"
#include "capture/stack-limits.h"
#include "capture/system-files.h"
#include "report/origin.h"

#define MAX_HISTORY_FREQUENCY 1000

#define USE_TACHO "record with 'sudo tacho record'"
#define NEEDS_FILES                                                                                \
  "give --symfs, or if it has a build ID, unpack that machine's 'perf archive' in ~/.debug"

typedef struct
{
  const TachoProfile *profile;
  TachoOrigin origin;
  const TachoBlame *blame; /* or NULL */
  guint32 reason;
} Case;

typedef char *(*Adviser) (const Case *flaw);

/* Inputs that were recorded in different ways may need different remedies. */
static char *
advise (Adviser adviser, const TachoProfile *profile, const TachoBlame *blame, guint32 reason)
{
  const GPtrArray *readers = tacho_merge_get_readers (profile->merge);
  g_autofree char *first = NULL;
  TachoOrigin last = { 0 };

  for (guint i = 0; i < readers->len; i++)
    {
      Case flaw = { profile, tacho_origin_of (readers->pdata[i]), blame, reason };
      g_autofree char *remedy = NULL;

      if (i > 0 && tacho_origin_equal (&flaw.origin, &last))
        continue;
      last = flaw.origin;
      remedy = adviser (&flaw);
      if (i == 0)
        first = g_steal_pointer (&remedy);
      else if (g_strcmp0 (remedy, first) != 0)
        return g_strdup ("the inputs were recorded in different ways, so read each alone for its "
                         "remedy");
    }
  return g_steal_pointer (&first);
}

static const char *
lower_rate (const TachoOrigin *origin)
{
  switch (origin->source)
    {
    case TACHO_SOURCE_HISTORY:
      return "lower Frequency= in tachod.conf";
    case TACHO_SOURCE_PERF_DATA:
    case TACHO_SOURCE_PERF_SCRIPT:
      return "lower the rate with 'perf record -F'";
    default:
      return "lower the rate with -F";
    }
}

/* For what only the BPF sampler can copy. */
static const char *
use_bpf (const TachoOrigin *origin)
{
  if (origin->source == TACHO_SOURCE_PERF_DATA)
    return USE_TACHO;
  if (origin->bpf == TACHO_BPF_USED || origin->source == TACHO_SOURCE_FOLDED)
    return NULL;
  if (origin->source == TACHO_SOURCE_HISTORY || origin->bpf == TACHO_BPF_UNAVAILABLE)
    return "only the BPF sampler copies that, and 'sudo tacho doctor' on that machine says why it "
           "could not be used";
  if (origin->bpf == TACHO_BPF_DECLINED)
    return "record without --sampler perf, as root or through sysprof.service";
  return "record with sudo, or start sysprof.service, to get the BPF sampler";
}

static char *
copy_more (const TachoOrigin *origin)
{
  g_autofree char *limit = tacho_format_size (origin->stack_limit);
  gboolean is_bpf = origin->bpf == TACHO_BPF_USED;
  guint64 most = is_bpf ? TACHO_MAX_STACK_LIMIT : TACHO_MAX_PERF_STACK_LIMIT;

  if (origin->stack_limit == 0 || origin->stack_limit >= most)
    return g_strdup (use_bpf (origin));
  if (origin->source == TACHO_SOURCE_PERF_DATA)
    return g_strdup ("use 'perf record --call-graph dwarf,65528', or " USE_TACHO);
  if (origin->source == TACHO_SOURCE_HISTORY)
    return g_strdup_printf ("the history copies at most %s, so record the program with "
                            "'tacho record --stack-limit 8M'",
                            limit);
  if (is_bpf)
    return g_strdup_printf ("%s were copied, so record with --stack-limit 8M", limit);
  return g_strdup_printf ("%s were copied, so record with --stack-limit 64K, and more locked "
                          "memory if that is short",
                          limit);
}

static gboolean
is_switched_on (const Case *flaw, const TachoRuntime *runtime)
{
  return (runtime->has_one_switch && flaw->blame->has_names) ||
         (flaw->origin.target != NULL && strstr (flaw->origin.target, runtime->unwinding_switch));
}

static gboolean
is_dll (const Case *flaw)
{
  return g_str_has_suffix (flaw->blame->path, ".dll");
}

/* Where the BPF sampler has read PHP's frames, the generated code that is left is not its JIT's but
 * such as PCRE's. */
static gboolean
is_read (const Case *flaw, const TachoRuntime *runtime)
{
  return runtime->unread_note != NULL && flaw->origin.bpf == TACHO_BPF_USED;
}

static const char *
recompile (const Case *flaw)
{
  const TachoRuntime *runtime = tacho_runtime_find_by_note ("jit-dotnet");

  return is_dll (flaw) && tacho_census_has_runtime (flaw->profile->census, runtime)
             ? runtime->recompiling
             : NULL;
}

/* The walk did not find the next frame, although the stack was there. */
static const char *
find_next_frame (const Case *flaw)
{
  const TachoOrigin *origin = &flaw->origin;
  const TachoRuntime *runtime =
      tacho_census_find_generator (flaw->profile->census, flaw->blame->amount.count, TRUE);

  /* A runtime's switch gives frame pointers, which serve every way of recording. */
  if (flaw->blame->is_generated && runtime != NULL && runtime->unwinding != NULL)
    return is_switched_on (flaw, runtime) || is_read (flaw, runtime) ? NULL : runtime->unwinding;
  if (origin->source == TACHO_SOURCE_PERF_DATA && origin->stack_limit == 0)
    return "'perf record -g' needs frame pointers: use '--call-graph dwarf', or 'tacho record'";
  if (origin->follows_frame_pointers)
    return "record without --unwind fp";
  if (flaw->reason == TACHO_END_NO_CODE && origin->source == TACHO_SOURCE_PERF_DATA)
    return "use 'tacho record', which reads the code while it runs";
  if (flaw->reason == TACHO_END_NO_CODE && origin->bpf != TACHO_BPF_FORBIDDEN)
    return "code is read only from a process that is dumpable and still runs";
  if (flaw->reason == TACHO_END_NO_CODE)
    return "keep the process running and dumpable, and record with sudo where "
           "kernel.yama.ptrace_scope is set";
  if (flaw->reason != TACHO_END_NO_RULE)
    return NULL;
  if (is_dll (flaw))
    return recompile (flaw);
  if (flaw->blame->is_generated && runtime != NULL)
    return NULL;
  if (flaw->blame->is_generated)
    return "have the runtime that generated it keep frame pointers, if it has a switch for that";
  return "build it with -fasynchronous-unwind-tables or frame pointers, or if it is assembly, give "
         "it .cfi directives";
}

static const char *
find_file (const TachoOrigin *origin)
{
  if (origin->source == TACHO_SOURCE_PERF_DATA)
    return NEEDS_FILES;
  return origin->bpf == TACHO_BPF_FORBIDDEN
             ? "record with sudo, which also opens files that are closed to you, and deleted ones "
               "while their process runs"
             : NULL;
}

static char *
advise_on_end (const Case *flaw)
{
  switch (flaw->reason)
    {
    case TACHO_END_COPY_LIMIT:
      return copy_more (&flaw->origin);
    case TACHO_END_UNREADABLE:
    case TACHO_END_OTHER_STACK:
      return g_strdup (use_bpf (&flaw->origin));
    case TACHO_END_NO_RULE:
    case TACHO_END_BAD_FRAME:
    case TACHO_END_UNMAPPED:
    case TACHO_END_NO_CODE:
      return g_strdup (find_next_frame (flaw));
    case TACHO_END_NO_FILE:
      return g_strdup (is_dll (flaw) ? recompile (flaw) : find_file (&flaw->origin));
    case TACHO_END_SKID:
      return flaw->origin.source == TACHO_SOURCE_PERF_DATA
                 ? g_strdup ("give 'perf record' an event that is not precise, such as '-e cycles'")
                 : NULL;
    case TACHO_END_BACKLOG:
    case TACHO_END_RING_FULL:
      return g_strdup (lower_rate (&flaw->origin));
    default:
      return g_strdup (tacho_end_describe (flaw->reason)->remedy);
    }
}

static const char *
find_debuginfod (const Case *flaw)
{
  static const char *const servers[][2] = {
    { "arch", "https://debuginfod.archlinux.org" },
    { "centos", "https://debuginfod.centos.org" },
    { "debian", "https://debuginfod.debian.net" },
    { "fedora", "https://debuginfod.fedoraproject.org" },
    { "ubuntu", "https://debuginfod.ubuntu.com" },
  };

  /* A container has a distribution of its own. */
  if (tacho_census_count_contained (flaw->profile->census) > flaw->blame->amount.count / 2)
    return NULL;
  for (gsize i = 0; i < G_N_ELEMENTS (servers); i++)
    if (g_strcmp0 (servers[i][0], flaw->origin.distribution) == 0)
      return servers[i][1];
  return NULL;
}

static char *
find_symbols (const Case *flaw)
{
  const char *server = find_debuginfod (flaw);
  const char *next = flaw->origin.source == TACHO_SOURCE_HISTORY ? "ask the history again"
                     : flaw->origin.source == TACHO_SOURCE_PERF_DATA
                         ? "run 'tacho symbolize' on the capture that 'tacho import perf.data -o "
                           "capture.tacho' makes"
                         : "run 'tacho symbolize'";

  if (!flaw->blame->has_build_id)
    return g_strdup ("it has no build ID to find its symbols by, so record a build that is not "
                     "stripped");
  if (!tacho_is_system_path (flaw->blame->path))
    return g_strdup ("give --debug-dir the folder of its unstripped build or its debug file");
  if (server != NULL)
    return g_strdup_printf ("set DEBUGINFOD_URLS=%s or install its debug package, then %s", server,
                            next);
  return g_strdup_printf ("set DEBUGINFOD_URLS to its distribution's server or install its debug "
                          "package, then %s",
                          next);
}

static char *
advise_on_unknown (const Case *flaw)
{
  TachoSource source = flaw->origin.source;
  const TachoRuntime *runtime;

  if (source == TACHO_SOURCE_PERF_SCRIPT)
    return g_strdup (
        "the text has only the names that perf found; give tacho the perf.data itself");
  if (source == TACHO_SOURCE_PPROF &&
      (flaw->reason != TACHO_UNKNOWN_NO_SYMBOL || !flaw->blame->has_build_id))
    return g_strdup (
        flaw->blame->has_build_id
            ? "give --debug-dir a folder that has that build of it"
            : "the profile has no build ID to find a file by; have pprof name the code "
              "first, with 'pprof -proto PROGRAM FILE'");
  switch (flaw->reason)
    {
    case TACHO_UNKNOWN_PENDING:
      if (source == TACHO_SOURCE_HISTORY)
        return g_strdup ("ask the history again in a few seconds");

      /* Such a capture is usually cut short, and then it is not rewritten in place. */
      return g_strdup (flaw->blame->has_build_id
                           ? "run 'tacho symbolize -o named.tacho', and read that"
                           : "record again, and let the recording end");
    case TACHO_UNKNOWN_NO_SYMBOL:
      return find_symbols (flaw);
    case TACHO_UNKNOWN_NO_JIT_NAME:
      runtime =
          tacho_census_find_generator (flaw->profile->census, flaw->blame->amount.count, FALSE);
      if (runtime == NULL)
        return g_strdup ("start the runtime with its perf map or jitdump switched on");
      if (is_read (flaw, runtime))
        return NULL;
      return g_strdup (runtime->naming != NULL ? runtime->naming : runtime->jit_naming);
    case TACHO_UNKNOWN_FILE_MISSING:
      return g_strdup (find_file (&flaw->origin));
    case TACHO_UNKNOWN_BAD_FILE:
      return g_strdup (recompile (flaw));
    case TACHO_UNKNOWN_FILE_CHANGED:
      return g_strdup (source == TACHO_SOURCE_PERF_DATA
                           ? NEEDS_FILES
                           : "leave the file as it is while it is recorded");
    case TACHO_UNKNOWN_KERNEL_HIDDEN:
      return g_strdup (source == TACHO_SOURCE_PERF_DATA
                           ? "unpack that machine's 'perf archive' in ~/.debug"
                           : "see 'tacho doctor' on the machine that recorded");
    default:
      return g_strdup (tacho_unknown_describe (flaw->reason)->remedy);
    }
}

static char *
advise_on_loss (const Case *flaw)
{
  gboolean is_perf_data = flaw->origin.source == TACHO_SOURCE_PERF_DATA;

  switch (flaw->reason)
    {
    case TACHO_LOST_SAMPLES:
      return g_strconcat (lower_rate (&flaw->origin),
                          is_perf_data ? ", or give it larger rings with -m" : "", NULL);
    case TACHO_LOST_THROTTLED:
    case TACHO_LOST_BACKLOG:
      return g_strdup (lower_rate (&flaw->origin));
    case TACHO_LOST_PROCESS_RECORDS:
      return g_strdup (flaw->origin.source == TACHO_SOURCE_HISTORY
                           ? "record fewer processes, with Cgroup= in tachod.conf"
                           : "profile fewer processes at once");
    default:
      return g_strdup (tacho_loss_describe (flaw->reason)->remedy);
    }
}

static char *
advise_on_few_samples (const Case *flaw)
{
  const TachoFilter *filter = flaw->profile->filter;
  TachoSpan range = tacho_filter_get_spec (filter)->range;
  gboolean by_time = range.first_ns != G_MININT64 || range.last_ns != G_MAXINT64;
  const char *longer = by_time ? "take a longer time range" : "record for longer";

  switch (flaw->origin.source)
    {
    case TACHO_SOURCE_HISTORY:
      return g_strconcat (longer,
                          flaw->origin.frequency < MAX_HISTORY_FREQUENCY
                              ? ", or raise Frequency= in tachod.conf"
                              : "",
                          NULL);
    case TACHO_SOURCE_PPROF:
      return g_strdup ("profile for longer");
    case TACHO_SOURCE_PERF_DATA:
    case TACHO_SOURCE_PERF_SCRIPT:
      return g_strconcat (longer, ", or raise the rate with 'perf record -F'", NULL);
    case TACHO_SOURCE_FOLDED:
      return g_strdup ("fold a longer recording");
    default:
      return g_strconcat (longer, ", or raise the rate with -F", NULL);
    }
}

char *
tacho_remedy_for_end (const TachoProfile *profile, const TachoBlame *blame)
{
  return advise (advise_on_end, profile, blame, blame->reason);
}

char *
tacho_remedy_for_unknown (const TachoProfile *profile, const TachoBlame *blame)
{
  return advise (advise_on_unknown, profile, blame, blame->reason);
}

char *
tacho_remedy_for_loss (const TachoProfile *profile, TachoLoss loss)
{
  return advise (advise_on_loss, profile, NULL, loss);
}

char *
tacho_remedy_for_few_samples (const TachoProfile *profile)
{
  return advise (advise_on_few_samples, profile, NULL, 0);
}

char *
tacho_remedy_join (const char *text, char *remedy)
{
  char *joined = g_strjoin ("; ", text, remedy, NULL);

  g_free (remedy);
  return joined;
}
