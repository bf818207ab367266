/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/views/annotate.h"

#include "capture/notes.h"
#include "report/lines.h"
#include "report/views/annotate-asm.h"
#include "report/views/report.h"
#include "report/views/source-file.h"
#include "report/views/summary.h"
#include "report/warnings.h"

/* A longer stretch with no samples keeps only its ends. */
#define LONGEST_QUIET 24
#define QUIET_CONTEXT 4

/* Lines of one function in one revision of one file. */
typedef struct
{
  const TachoLine *first;
  const TachoLine *end;
} Run;

typedef struct
{
  const TachoAnnotation *annotation;
  const TachoProfile *profile;
  const TachoLayout *layout;
  GString *out;
  GPtrArray *warnings;
} Page;

/* Moves @run on to the next one of @function. It starts out zeroed. */
static gboolean
next_run (const GArray *lines, guint32 function, Run *run)
{
  const TachoLine *end = &g_array_index (lines, TachoLine, lines->len);

  run->first = run->end != NULL ? run->end : &g_array_index (lines, TachoLine, 0);
  while (run->first < end && run->first->function != function)
    run->first++;
  run->end = run->first;
  while (run->end < end && run->end->function == function &&
         g_str_equal (run->end->source, run->first->source) &&
         g_str_equal (run->end->stamp, run->first->stamp))
    run->end++;
  return run->first < run->end;
}

static TachoSourceClues
gather_clues (const Page *page, Run run)
{
  return tacho_source_gather_clues (page->profile, &run.end[-1]);
}

static TachoSource *
load_source (const Page *page, Run run)
{
  TachoSourceClues clues = gather_clues (page, run);

  return tacho_source_load (&clues, page->annotation->source_dirs);
}

static void
append_row (const Page *page, const TachoLine *line, const char *raw)
{
  tacho_annotation_append_row (page->out, page->layout, page->profile,
                               line != NULL ? &line->self : NULL,
                               line != NULL ? &line->total : NULL, raw);
}

static void
append_places (const Page *page, Run run)
{
  const TachoFunction *function =
      tacho_frames_get_function (page->profile->frames, run.first->function);
  g_autofree char *name = g_path_get_basename (run.first->source);

  for (const TachoLine *line = run.first; line < run.end; line++)
    {
      g_autofree char *place =
          line->line != 0 ? g_strdup_printf ("%s:%u", name, line->line)
          : line->elf_addr != 0
              ? g_strdup_printf ("%s+0x%" G_GINT64_MODIFIER "x", function->library, line->elf_addr)
              : g_strdup ("(no line)");

      append_row (page, line, place);
    }
}

static void
append_source (const Page *page, Run run, const TachoSource *source)
{
  const TachoLine *line = run.first + (run.first->line == 0);
  guint32 first = line->line, last = run.end[-1].line, quiet_since;
  TachoSourceClues clues = gather_clues (page, run);

  append_places (page, (Run){ run.first, line });
  tacho_source_widen (source, &clues, &first, &last);
  quiet_since = first;
  for (guint32 number = first; number <= last; number++)
    {
      guint32 next = line < run.end ? line->line : last + 1;
      g_autofree char *text = NULL;

      if (next - quiet_since > LONGEST_QUIET && number == quiet_since + QUIET_CONTEXT)
        {
          append_row (page, NULL, "  ...");
          number = next - QUIET_CONTEXT;
        }
      text = g_strdup_printf ("%5u  %s", number, (char *) source->lines->pdata[number - 1]);
      append_row (page, number == next ? line++ : NULL, text);
      if (number == next)
        quiet_since = number + 1;
    }
}

static void
warn_once (const Page *page, const char *key, const char *text)
{
  for (guint i = 0; i < page->warnings->len; i++)
    if (g_str_equal (((const TachoNote *) page->warnings->pdata[i])->text, text))
      return;
  tacho_notes_add (page->warnings, key, "%s", text);
}

static gboolean
is_perf_script (const TachoProfile *profile)
{
  const GPtrArray *readers = tacho_merge_get_readers (profile->merge);

  return readers->len == 1 &&
         g_strcmp0 (tacho_reader_get_meta (readers->pdata[0], "source"), "perf script") == 0;
}

static void
check_source (const Page *page, Run run, const TachoSource *source)
{
  static const struct
  {
    const char *key;
    const char *text;
  } doubts[TACHO_SOURCE_SAME + 1] = {
    [TACHO_SOURCE_DIFFERENT] = { "source-changed",
                                 " is not the revision that was compiled, so its text is left out; "
                                 "say where that revision is with --source-dir" },
    [TACHO_SOURCE_NEWER] = { "source-changed",
                             " has changed or was copied since it was "
                             "compiled, so its text is left out; name a folder with "
                             "the revision that was compiled with --source-dir" },
    [TACHO_SOURCE_UNCHECKED] = { "source-unchecked",
                                 " is taken on trust, since the capture has no sum of it; the "
                                 "shares stand beside the right lines only if it is the revision "
                                 "that was compiled" },
  };
  guint32 marks = tacho_frames_get_function (page->profile->frames, run.first->function)->marks;
  g_autofree char *text = NULL;

  if (*run.first->source == '\0' && tacho_marks_get_language (marks) != NULL)
    warn_once (page, "no-lines", "there are no source lines for a built-in function");
  else if (*run.first->source == '\0' && (marks & (TACHO_MARK_KERNEL | TACHO_MARK_JIT)))
    warn_once (
        page, "no-lines",
        "there are no source lines for kernel code, nor for generated code without a jitdump");
  else if (*run.first->source == '\0' && is_perf_script (page->profile))
    warn_once (page, "no-lines",
               "this text has no source lines for some of this code; print it with 'perf script -F "
               "+srcline', or give tacho the perf.data itself");
  else if (*run.first->source == '\0')
    warn_once (page, "no-lines",
               "there are no source lines for some of this code; build it with -g and record "
               "again, or install its "
               "debug package and run 'tacho symbolize'");
  else if (source->match == TACHO_SOURCE_MISSING && run.end[-1].line != 0)
    warn_once (page, "no-source", "a source file is missing; say where it is with --source-dir");
  else if (doubts[source->match].key != NULL)
    {
      text = g_strconcat (source->path, doubts[source->match].text, NULL);
      warn_once (page, doubts[source->match].key, text);
    }
}

static void
warn_of_instructions (const Page *page, guint32 id, const char *problem)
{
  g_autofree char *text =
      g_strdup_printf ("instructions of %s are not shown: %s",
                       tacho_frames_get_function (page->profile->frames, id)->name, problem);

  warn_once (page, "no-instructions", text);
}

static const char *
explain_other_code (guint32 marks)
{
  TachoCode code = tacho_marks_get_code (marks);

  if (marks & TACHO_MARK_KERNEL)
    return "a capture keeps no addresses in the kernel; 'perf annotate' can show kernel code";
  if (code == TACHO_CODE_PYTHON || code == TACHO_CODE_PHP)
    return "it is interpreted; for the interpreter's own functions, see 'tacho report --frames "
           "all'";
  if ((marks & TACHO_MARK_JIT) || code != TACHO_CODE_NATIVE)
    return "its code was interpreted or generated as the program ran, and a capture keeps no code";
  return NULL;
}

/* The function's listings that have instructions. It warns of what is missing. */
static GPtrArray *
choose_listings (const Page *page, guint32 id)
{
  const GPtrArray *all = page->annotation->listings;
  const char *other =
      explain_other_code (tacho_frames_get_function (page->profile->frames, id)->marks);
  GPtrArray *chosen = g_ptr_array_new ();

  if (all != NULL && other != NULL)
    warn_of_instructions (page, id, other);
  for (guint i = 0; all != NULL && i < all->len; i++)
    {
      TachoCodeListing *listing = all->pdata[i];

      if (listing->function == id && listing->problem != NULL)
        warn_of_instructions (page, id, listing->problem);
      if (listing->function == id && listing->instructions->len > 0)
        g_ptr_array_add (chosen, listing);
    }
  return chosen;
}

/* Two builds in one profile may have different revisions of a source file. */
static gboolean
is_run_of (const Page *page, Run run, const TachoCodeListing *listing)
{
  for (guint i = 0; i < listing->frames->len; i++)
    {
      const TachoStackFrame *frame =
          tacho_frames_get (page->profile->frames, g_array_index (listing->frames, guint32, i));

      if (g_str_equal (frame->source, run.first->source) &&
          g_str_equal (frame->stamp, run.first->stamp))
        return TRUE;
    }
  return FALSE;
}

static void
append_listing (const Page *page, const GArray *lines, const TachoCodeListing *listing)
{
  g_autoptr (GHashTable) sources =
      g_hash_table_new_full (g_str_hash, g_str_equal, NULL, (GDestroyNotify) tacho_source_free);
  Run run = { 0 };

  while (next_run (lines, listing->function, &run))
    if (is_run_of (page, run, listing))
      {
        TachoSource *source = load_source (page, run);

        check_source (page, run, source);
        g_hash_table_insert (sources, (gpointer) run.first->source, source);
      }
  tacho_annotation_append_instructions (page->out, page->layout, page->profile, listing, sources);
}

static void
append_function (const Page *page, const GArray *lines, guint32 id)
{
  const TachoTree *tree = page->annotation->tree;
  const TachoFunction *function = tacho_frames_get_function (page->profile->frames, id);
  g_autofree char *name =
      tacho_fit_function (function->name, tacho_report_get_marks (tree, id), page->layout->width);
  g_autoptr (GPtrArray) listings = choose_listings (page, id);
  Run run = { 0 };

  g_string_append_c (page->out, '\n');
  tacho_append_line (page->out, page->layout, TACHO_BOLD, "%s", name);
  tacho_append_line (page->out, page->layout, TACHO_PLAIN, "%.1f%% self, %.1f%% total%s%s",
                     100 * tacho_profile_share (page->profile, tree->costs[id].self),
                     100 * tacho_profile_share (page->profile, tree->costs[id].total),
                     *function->library != '\0' ? ", in " : "", function->library);
  for (guint i = 0; i < listings->len; i++)
    append_listing (page, lines, listings->pdata[i]);
  while (listings->len == 0 && next_run (lines, id, &run))
    {
      g_autoptr (TachoSource) source = load_source (page, run);

      g_string_append_c (page->out, '\n');
      tacho_append_line (page->out, page->layout, TACHO_BOLD, "   Self    Total  %s",
                         source->lines != NULL ? source->path
                         : *run.first->source  ? run.first->source
                                               : "Address");
      if (source->lines != NULL)
        append_source (page, run, source);
      else
        append_places (page, run);
      check_source (page, run, source);
    }
}

void
tacho_write_annotation_text (const TachoAnnotation *annotation, const TachoLayout *layout,
                             TachoOutput *out)
{
  const TachoProfile *profile = annotation->tree->profile;
  g_autoptr (GArray) lines = tacho_lines_collect (annotation->tree, annotation->chosen);
  g_autoptr (GArray) ranked = tacho_tree_rank (annotation->tree);
  g_autoptr (GPtrArray) warnings = tacho_warnings_collect (profile);
  const Page page = { annotation, profile, layout, tacho_output_get_buffer (out), warnings };

  tacho_summary_append_heading (page.out, layout, profile);
  for (guint i = 0; i < ranked->len && tacho_output_drain (out); i++)
    if (annotation->chosen[g_array_index (ranked, guint32, i)])
      append_function (&page, lines, g_array_index (ranked, guint32, i));
  if (warnings->len > 0)
    g_string_append_c (page.out, '\n');
  tacho_summary_append_notes (page.out, layout, "Warning: ", warnings, TACHO_UNLIMITED);
}

static void
add_lines (TachoJson *json, const Page *page, Run run)
{
  g_autoptr (TachoSource) source = load_source (page, run);

  check_source (page, run, source);
  for (const TachoLine *line = run.first; line < run.end; line++)
    {
      tacho_json_open (json, NULL, '{');
      tacho_json_name (json, "source", line->source);
      tacho_json_uint (json, "line", line->line);
      if (*line->source == '\0')
        tacho_json_address (json, "address", line->elf_addr);
      tacho_json_string (
          json, "text",
          source->lines != NULL && line->line > 0 ? source->lines->pdata[line->line - 1] : NULL);
      tacho_summary_add_costs (json, page->profile, line->self, line->total);
      tacho_json_close (json, '}');
    }
}

static void
add_instructions (TachoJson *json, const Page *page, guint32 id)
{
  g_autoptr (GPtrArray) listings = choose_listings (page, id);

  tacho_json_open (json, "instructions", '[');
  for (guint i = 0; i < listings->len; i++)
    tacho_annotation_add_instructions (json, page->profile, listings->pdata[i]);
  tacho_json_close (json, ']');
}

void
tacho_write_annotation_json (const TachoAnnotation *annotation, TachoOutput *out)
{
  const TachoTree *tree = annotation->tree;
  g_autoptr (GArray) lines = tacho_lines_collect (tree, annotation->chosen);
  g_autoptr (GArray) ranked = tacho_tree_rank (tree);
  g_autoptr (GPtrArray) warnings = tacho_warnings_collect (tree->profile);
  const Page page = { annotation, tree->profile, .warnings = warnings };
  TachoJson json = { .out = tacho_output_get_buffer (out) };

  tacho_json_open (&json, NULL, '{');
  tacho_summary_add_json (&json, tree->profile);
  tacho_json_open (&json, "functions", '[');
  for (guint i = 0; i < ranked->len; i++)
    {
      guint32 id = g_array_index (ranked, guint32, i);
      const TachoFunction *function = tacho_frames_get_function (tree->profile->frames, id);
      Run run = { 0 };

      if (!annotation->chosen[id])
        continue;
      tacho_json_open (&json, NULL, '{');
      tacho_summary_add_function (&json, function->name, function->library,
                                  tacho_report_get_marks (tree, id));
      tacho_summary_add_costs (&json, tree->profile, tree->costs[id].self, tree->costs[id].total);
      tacho_json_open (&json, "lines", '[');
      while (next_run (lines, id, &run))
        add_lines (&json, &page, run);
      tacho_json_close (&json, ']');
      if (annotation->listings != NULL)
        add_instructions (&json, &page, id);
      tacho_json_close (&json, '}');
    }
  tacho_json_close (&json, ']');
  tacho_summary_add_notes (&json, "warnings", warnings);
  tacho_json_finish (&json);
}
