/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "base/units.h"
#include "report/threads.h"
#include "report/views/waits.h"

#define INDENT 19 /* a share and a time */
#define LEAST_WAITS 3
#define LEAST_SHARE 0.01
#define LEAST_END_PERCENT 10
#define IDLE_PLACES 3
#define ARROW " > "
#define SKIP "... > "

typedef struct
{
  GString *out;
  const TachoLayout *layout;
  const TachoProfile *profile;
} Page;

static char *
name_call (const Page *page, const TachoSite *site, guint index, int width)
{
  const TachoFunction *function = tacho_frames_get_function (
      page->profile->frames, g_array_index (site->chain, guint32, index));
  const char *name = function->name, *dot;

  /* Java's packages would fill the line, and the class tells enough. */
  if (tacho_marks_get_code (function->marks) == TACHO_CODE_JAVA &&
      page->layout->width != TACHO_UNLIMITED)
    while (g_ascii_islower (*name) && (dot = strchr (name, '.')) != NULL &&
           strchr (dot + 1, '.') != NULL)
      name = dot + 1;
  return tacho_fit_function (name, function->marks, width);
}

/* The innermost calls that fit in @width, and always the program's own one. */
static char *
join_calls (const Page *page, const TachoSite *site, int width)
{
  const int arrow = (int) strlen (ARROW), skip = (int) strlen (SKIP);
  GString *line = g_string_new (NULL);
  int room = width - skip;

  for (guint i = 0; i < site->chain->len; i++)
    {
      g_autofree char *name =
          name_call (page, site, i, MAX (12, i == 1 ? room - arrow : width / 2));

      room -= tacho_text_width (name) + (i > 0 ? arrow : 0);
      if (i > 1 && room + (i + 1 == site->chain->len ? skip : 0) < 0)
        return g_string_free (g_string_prepend (line, SKIP), FALSE);
      g_string_prepend (g_string_prepend (line, i > 0 ? ARROW : ""), name);
    }
  return g_string_free (line, FALSE);
}

static char *
name_threads (const Page *page, const TachoSite *site)
{
  const char *name = tacho_task_get_thread_name (page->profile->dict, site->task);
  gint32 tid = tacho_dict_task (page->profile->dict, site->task)->tid;

  if (site->n_threads > 1)
    return g_strdup_printf ("%s (%d) and %u more", name, tid, site->n_threads - 1);
  return g_strdup_printf ("%s (%d)", name, tid);
}

static char *
name_waker (const Page *page, const TachoWakerSite *waker)
{
  g_autofree char *threads = name_threads (page, &waker->site);

  if (waker->kind == TACHO_WAKER_NO_THREAD)
    return g_strdup ("an interrupt");
  if (tacho_dict_task (page->profile->dict, waker->site.task)->pid == 0)
    return g_strdup ("another process");
  return g_strconcat (threads, waker->kind == TACHO_WAKER_OUTSIDE ? ", which was not recorded" : "",
                      NULL);
}

static const char *
describe_state (const TachoWaitSite *wait)
{
  if (wait->is_gil)
    return "waiting for the GIL, which another Python thread held";
  if (wait->state == TACHO_STATE_LOCK)
    return wait->is_idle ? "waiting for a condition" : "waiting for a lock";
  if (wait->state == TACHO_STATE_POLL && !wait->is_idle)
    return "waiting in a poll for a lock or a reply";
  return tacho_state_describe (wait->state)->text;
}

/* A line of a share, a time and @text, which is raw. A negative share is left out. */
static void
append_row (const Page *page, double share, TachoAmount amount, const char *text)
{
  g_autofree char *time = tacho_format_weight (page->profile, amount.weight);
  g_autofree char *fitted = tacho_fit_text (text, page->layout->width - INDENT);

  if (share >= 0)
    tacho_append_share (page->out, page->layout, share, TRUE);
  g_string_append_printf (page->out, "%*s  %s\n", share >= 0 ? INDENT - 9 : INDENT - 2, time,
                          fitted);
}

/* A line below a row, if @label, which is raw, or the site has anything to say. */
static void
append_calls (const Page *page, const char *label, const TachoSite *site)
{
  const int width = page->layout->width - INDENT;
  g_autofree char *start = tacho_fit_text (label, site->chain->len > 0 ? width - width / 3 : width);
  g_autofree char *calls = join_calls (page, site, width - tacho_text_width (start));

  if (*start != '\0' || *calls != '\0')
    g_string_append_printf (page->out, "%*s%s%s\n", INDENT, "", start, calls);
}

static void
append_heading (const Page *page, const char *text)
{
  g_string_append_c (page->out, '\n');
  tacho_append_line (page->out, page->layout, TACHO_BOLD, "%s", text);
}

static int
compare_states (gconstpointer a, gconstpointer b, gpointer amounts)
{
  guint64 first = ((const TachoAmount *) amounts)[*(const TachoState *) a].weight;
  guint64 second = ((const TachoAmount *) amounts)[*(const TachoState *) b].weight;

  return (first < second) - (first > second);
}

void
tacho_waits_append_states (GString *out, const TachoLayout *layout, const TachoProfile *profile)
{
  g_autoptr (GString) text = g_string_new (NULL);
  TachoState states[TACHO_N_STATES];

  for (TachoState state = 0; state < TACHO_N_STATES; state++)
    states[state] = state;
  g_qsort_with_data (states, TACHO_N_STATES, sizeof *states, compare_states,
                     (gpointer) profile->states);
  for (guint i = 0; i < TACHO_N_STATES && profile->states[states[i]].weight > 0; i++)
    {
      g_autoptr (GString) share = g_string_new (NULL);

      tacho_append_share (share, &(TachoLayout){ 0 },
                          tacho_profile_share (profile, profile->states[states[i]]), FALSE);
      g_string_append_printf (text, "%s%s %s%s", i > 0 ? ", " : "", g_strchug (share->str),
                              tacho_state_describe (states[i])->key,
                              states[i] == TACHO_STATE_CPU ? " (runnable)" : "");
    }
  tacho_append_wrapped (out, layout, TACHO_PLAIN, "By state: ", text->str);
}

/* A wait with a time limit is often ended by that and begun again, so a thread tells more. */
static const TachoWakerSite *
find_main_waker (const TachoWaitSite *wait)
{
  for (guint i = 0; i < wait->wakers->len; i++)
    {
      const TachoWakerSite *waker = wait->wakers->pdata[i];

      if (waker->kind != TACHO_WAKER_NO_THREAD &&
          waker->site.amount.weight >= wait->site.amount.weight / (100 / LEAST_END_PERCENT))
        return waker;
    }
  return wait->wakers->len > 0 ? wait->wakers->pdata[0] : NULL;
}

/* What ended much of the wait, if that is known. */
static void
append_end (const Page *page, const TachoWaitSite *wait)
{
  const TachoWakerSite *waker = find_main_waker (wait);
  gboolean is_open = waker == NULL || wait->unended.weight > waker->site.amount.weight;
  TachoAmount part = is_open ? wait->unended : waker->site.amount;
  double percent = 100 * (double) part.weight / (double) wait->site.amount.weight;
  g_autofree char *how_much = percent < 95 ? g_strdup_printf ("%.0f%% ", percent) : g_strdup ("");
  g_autofree char *who = NULL;
  g_autofree char *label = NULL;

  /* That a timer ends a sleep, or a try for the GIL, is no news, and neither is a rare end. */
  if (percent < LEAST_END_PERCENT || (!is_open && waker->kind == TACHO_WAKER_NO_THREAD &&
                                      (wait->state == TACHO_STATE_SLEEP || wait->is_gil)))
    return;
  if (is_open)
    {
      tacho_append_line (page->out, page->layout, TACHO_PLAIN, "%*s%shad not ended", INDENT, "",
                         how_much);
      return;
    }
  who = name_waker (page, waker);
  label = g_strconcat (how_much, "ended by ", who, waker->site.chain->len > 0 ? " in " : "", NULL);
  append_calls (page, label, &waker->site);
}

static void
append_wait (const Page *page, const TachoWaitSite *wait, double share)
{
  g_autofree char *threads = name_threads (page, &wait->site);
  g_autofree char *text = g_strconcat (threads, ", ", describe_state (wait), NULL);

  append_row (page, share, wait->site.amount, text);
  append_calls (page, "", &wait->site);
  append_end (page, wait);
}

static void
append_rest (const Page *page, guint count)
{
  if (count > 0)
    tacho_append_line (page->out, page->layout, TACHO_DIM,
                       "    ... and %u more; --limit 0 lists all", count);
}

void
tacho_waits_append_largest (GString *out, const TachoLayout *layout, const TachoProfile *profile,
                            const GPtrArray *waits, int max_waits, int max_lines)
{
  const Page page = { out, layout, profile };
  const gsize start = out->len;
  int shown = 0;
  guint left_out = 0;

  for (guint i = 0; i < waits->len; i++)
    {
      const TachoWaitSite *wait = waits->pdata[i];
      gsize end = out->len;

      if (wait->is_idle && profile->aside.weight > 0)
        continue;
      if (left_out > 0 || shown == max_waits ||
          (max_lines != TACHO_UNLIMITED && shown > 0 &&
           tacho_profile_share (profile, wait->site.amount) < LEAST_SHARE))
        {
          left_out++;
          continue;
        }
      if (shown == 0)
        append_heading (&page, "Waits");
      append_wait (&page, wait, tacho_profile_share (profile, wait->site.amount));
      if (++shown > LEAST_WAITS && max_lines != TACHO_UNLIMITED &&
          tacho_count_lines (out->str + start) >= max_lines)
        {
          g_string_truncate (out, end);
          left_out++;
        }
    }
  append_rest (&page, left_out);
}

void
tacho_waits_append_idle (GString *out, const TachoLayout *layout, const TachoProfile *profile,
                         const GPtrArray *waits)
{
  const Page page = { out, layout, profile };
  g_autofree char *idle = tacho_format_weight (profile, profile->aside.weight);
  g_autofree char *rest = tacho_format_weight (profile, profile->total.weight);
  g_autofree char *states = tacho_profile_dup_states_aside (profile);
  g_autofree char *text = g_strdup_printf (
      "%s is set aside, and shares are of the other %s; --state %s shows it", idle, rest, states);

  if (profile->aside.weight == 0)
    return;
  g_string_append_c (out, '\n');
  tacho_append_wrapped (out, layout, TACHO_PLAIN, "Idle: ", text);
  for (guint i = 0, shown = 0; waits != NULL && i < waits->len && shown < IDLE_PLACES; i++)
    {
      const TachoWaitSite *wait = waits->pdata[i];
      g_autofree char *threads = NULL;
      g_autofree char *calls = NULL;
      g_autofree char *line = NULL;

      if (!wait->is_idle)
        continue;
      threads = name_threads (&page, &wait->site);
      calls = join_calls (&page, &wait->site, layout->width - INDENT - (int) strlen (threads) - 4);
      line = g_strconcat (threads, *calls != '\0' ? " in " : "", calls, NULL);
      append_row (&page, -1, wait->site.amount, line);
      shown++;
    }
}

static void
append_part (const Page *page, const TachoWaitSite *wait, TachoAmount part, const char *text)
{
  if (part.weight > 0)
    append_row (page, (double) part.weight / (double) wait->site.amount.weight, part, text);
}

void
tacho_waits_append_wakers (GString *out, const TachoLayout *layout, const TachoProfile *profile,
                           const GPtrArray *waits, int max_wakers)
{
  const Page page = { out, layout, profile };
  const TachoWaitSite *wait = waits->len > 0 ? waits->pdata[0] : NULL;
  g_autofree char *time = NULL;
  g_autofree char *heading = NULL;
  guint shown;

  if (wait == NULL)
    {
      append_heading (&page, "No thread was blocked in that function.");
      return;
    }
  time = tacho_format_weight (profile, wait->site.amount.weight);
  heading = g_strdup_printf ("%u thread%s blocked there for %s, %.1f%% of all the time. Ended by:",
                             wait->site.n_threads, tacho_plural (wait->site.n_threads), time,
                             100 * tacho_profile_share (profile, wait->site.amount));
  append_heading (&page, heading);
  shown = MIN (wait->wakers->len, (guint) max_wakers);
  for (guint i = 0; i < shown; i++)
    {
      const TachoWakerSite *waker = wait->wakers->pdata[i];
      g_autofree char *who = name_waker (&page, waker);

      append_part (&page, wait, waker->site.amount, who);
      if (waker->site.amount.weight > 0)
        append_calls (&page, "", &waker->site);
    }
  append_rest (&page, wait->wakers->len - shown);
  append_part (&page, wait, wait->unended, "nobody: it had not ended");
  append_part (&page, wait, wait->unknown, "not known: no waker was recorded");
}
