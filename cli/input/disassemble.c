/* SPDX-License-Identifier: GPL-2.0-or-later */
/* One worker decodes, and names targets from symbol tables alone. Another reads DWARF for the
 * lines, so that slow or damaged debug information costs no instructions. */
#include "cli/input/disassemble.h"

#include "collector/workers/name-asker.h"
#include "import/program-places.h"

typedef struct
{
  const TachoProfile *profile;
  const TachoImportOptions *places;
  TachoNameAsker *decoder;
  TachoNameAsker *liner;

  TachoCodeListing *listing;
  TachoListingFault fault;
  guint64 lowest_elf_addr; /* of the instructions so far */
  gboolean *is_own;        /* by instruction */
} Job;

static const char *
keep (Job *job, const char *text)
{
  return text != NULL ? g_string_chunk_insert_const (job->listing->texts, text) : NULL;
}

static void
take_listing (gpointer data, const TachoListing *listed)
{
  Job *job = data;
  const guint64 end = job->lowest_elf_addr;

  job->fault = listed->fault;
  for (guint i = 0; i < listed->n_instructions && listed->instructions[i].elf_addr < end; i++)
    {
      const TachoListedInstruction *from = &listed->instructions[i];
      TachoInstruction instruction = { from->elf_addr, from->size, keep (job, from->text),
                                       from->target_elf_addr, .target = keep (job, from->target) };

      g_array_append_val (job->listing->instructions, instruction);
      job->lowest_elf_addr = listed->instructions[0].elf_addr;
    }
}

/* From the highest address down, since a listing reaches from its function's start at least to the
 * address that was asked for. Returns FALSE if the worker failed. */
static gboolean
list_functions (Job *job)
{
  const GArray *elf_addrs = job->listing->elf_addrs;

  job->lowest_elf_addr = G_MAXUINT64;
  job->fault = TACHO_LISTING_SOUND;
  for (guint i = elf_addrs->len; i-- > 0 && job->fault == TACHO_LISTING_SOUND;)
    if (g_array_index (elf_addrs, guint64, i) < job->lowest_elf_addr &&
        !tacho_name_asker_list (job->decoder, g_array_index (elf_addrs, guint64, i), take_listing,
                                job))
      return FALSE;
  return TRUE;
}

static void
take_lines (gpointer data, guint index, const TachoName *name)
{
  Job *job = data;
  const TachoFunction *function =
      tacho_frames_get_function (job->profile->frames, job->listing->function);
  TachoInstruction *instruction =
      &g_array_index (job->listing->instructions, TachoInstruction, index);
  guint level = 0;

  if (name->n_levels == 0)
    return;
  while (level + 1 < name->n_levels &&
         !g_str_equal (name->levels[level].function, function->plain_name))
    level++;
  job->is_own[index] = g_str_equal (name->levels[level].function, function->plain_name);
  instruction->host = keep (job, name->levels[name->n_levels - 1].function);
  instruction->source = keep (job, name->levels[level].source);
  instruction->line = name->levels[level].line;
  if (level > 0)
    {
      instruction->inlined = keep (job, name->levels[0].function);
      instruction->inlined_source = keep (job, name->levels[0].source);
      instruction->inlined_line = name->levels[0].line;
    }
}

static gboolean
is_ever_inlined (const Job *job)
{
  const GArray *frames = job->listing->frames;

  for (guint i = 0; i < frames->len; i++)
    if (tacho_frames_get (job->profile->frames, g_array_index (frames, guint32, i))->marks &
        TACHO_MARK_INLINED)
      return TRUE;
  return FALSE;
}

/* Of the functions that this one was inlined into, only its own part stays. Without their DWARF
 * that part is not known, and they stay whole. */
static void
add_lines (Job *job, const char *path, const char *build_id)
{
  GArray *instructions = job->listing->instructions;
  g_autofree guint64 *elf_addrs = g_new (guint64, instructions->len);
  g_autofree gboolean *is_own = g_new0 (gboolean, instructions->len);
  guint kept = 0;

  if (g_strcmp0 (tacho_name_asker_open (job->liner, path), build_id) != 0)
    return;
  for (guint i = 0; i < instructions->len; i++)
    elf_addrs[i] = g_array_index (instructions, TachoInstruction, i).elf_addr;
  job->is_own = is_own;
  tacho_name_asker_ask (job->liner, elf_addrs, instructions->len, take_lines, job);
  job->is_own = NULL;
  if (!is_ever_inlined (job))
    return;
  for (guint i = 0; i < instructions->len; i++)
    if (is_own[i])
      g_array_index (instructions, TachoInstruction, kept++) =
          g_array_index (instructions, TachoInstruction, i);
  if (kept > 0)
    g_array_set_size (instructions, kept);
}

static char *
explain_fault (TachoListingFault fault, const char *path)
{
  if (fault == TACHO_LISTING_OTHER_PROCESSOR)
    return g_strdup_printf ("%s is for a processor whose code tacho cannot read", path);
  if (fault == TACHO_LISTING_NO_LIBRARY)
    return g_strdup_printf ("%s is for arm64, whose code needs the library Capstone; install it",
                            path);
  if (fault == TACHO_LISTING_TOO_LARGE)
    return g_strdup_printf ("it has more than the limit of %d KiB of code",
                            TACHO_MAX_LISTED_SIZE / 1024);
  return NULL;
}

/* Returns the problem, or NULL. */
static char *
read_file (Job *job, const char *recorded_path, const char *build_id)
{
  g_autoptr (TachoProgramPlaces) places =
      tacho_program_places_new (recorded_path, build_id, job->places);
  gboolean has_other_build = FALSE;

  for (char **path = places->paths; *path != NULL; path++)
    {
      const char *found_id = tacho_name_asker_open (job->decoder, *path);

      has_other_build |= found_id != NULL && !g_str_equal (found_id, build_id);
      if (g_strcmp0 (found_id, build_id) != 0)
        continue;
      if (!list_functions (job))
        return g_strdup_printf ("the worker failed on %s", *path);
      if (job->fault == TACHO_LISTING_NO_CODE && job->listing->instructions->len == 0)
        continue;
      add_lines (job, *path, build_id);
      return explain_fault (job->fault, *path);
    }
  return g_strdup_printf (
      "%s %s; name a folder that has the build %s with --debug-dir", recorded_path,
      has_other_build ? "is no longer the build that ran" : "cannot be read", build_id);
}

static char *
fill_listing (Job *job)
{
  const TachoDict *dict = job->profile->dict;
  const TachoFile *file = tacho_dict_file (dict, job->listing->file);
  const char *path = tacho_dict_string (dict, file->path);
  const char *build_id = tacho_dict_string (dict, file->build_id);

  if (job->listing->elf_addrs->len == 0)
    return g_strdup ("the input has no addresses of it in a file that is at hand and is proved by "
                     "a build ID to be the one that ran");
  if (*build_id == '\0')
    return g_strdup_printf ("%s has no build ID in the recording, so no file is proved to be the "
                            "one that ran; link with -Wl,--build-id, or in Go with -ldflags=-B",
                            path);
  if (file->flags & TACHO_FILE_UNVERIFIED)
    return g_strdup_printf ("perf stored no build ID of %s, so no file is proved to be the one "
                            "that ran; record with 'perf record --buildid-mmap'",
                            path);
  return read_file (job, path, build_id);
}

gboolean
tacho_disassemble (GPtrArray *listings, const TachoProfile *profile,
                   const TachoImportOptions *places, GError **error)
{
  g_auto (GStrv) debug_dirs = tacho_program_places_dup_debug_dirs (places);
  g_autoptr (TachoNameAsker) decoder =
      tacho_name_asker_new ((const char **) debug_dirs, TACHO_NAME_INSTRUCTIONS);
  g_autoptr (TachoNameAsker) liner =
      tacho_name_asker_new ((const char **) debug_dirs, TACHO_NAME_INLINES);
  Job job = { profile, places, decoder, .liner = liner };

  for (guint i = 0; i < listings->len; i++)
    {
      job.listing = listings->pdata[i];
      job.listing->problem = fill_listing (&job);
    }
  tacho_code_listings_count (listings, profile);
  return tacho_name_asker_check (decoder, error);
}
