/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "daemon/bus/reply.h"

#include "base/error.h"
#include "base/io.h"
#include "base/text.h"
#include "report/formats/counts.h"
#include "report/formats/formats.h"
#include "report/tree.h"

#include <errno.h>
#include <unistd.h>

/* What an entry of a(stt) takes beyond its text, with padding. */
#define TOP_ENTRY_SIZE 32

typedef GVariant *Summarizer (TachoProfile *profile, guint32 count, GError **error);

static GVariant *
summarize (int fd, Summarizer *summarizer, guint32 count, GError **error)
{
  const TachoFilterSpec everything = TACHO_FILTER_SPEC_INIT;
  g_autoptr (TachoDict) dict = tacho_dict_new ();
  g_autoptr (TachoMerge) merge = tacho_merge_new (dict);
  g_autoptr (TachoFilter) filter = tacho_filter_new (&everything, dict, NULL);
  g_autoptr (TachoProfile) profile = NULL;
  TachoReader *reader = tacho_reader_new (fd, "the recording", dict, error);

  if (reader == NULL)
    return NULL;
  tacho_merge_add (merge, reader);
  profile = tacho_profile_new (merge, filter, 0, 0, error);
  return profile != NULL ? summarizer (profile, count, error) : NULL;
}

static GVariant *
read_text (int fd, GError **error)
{
  off_t size = lseek (fd, 0, SEEK_END);
  g_autofree char *text = NULL;

  if (size > TACHO_MAX_REPLY_SIZE)
    {
      tacho_fail (
          error, TACHO_ERROR_LIMIT,
          "the stacks are above the limit of %d MiB for a reply; use StartRecording and Save",
          TACHO_MAX_REPLY_SIZE >> 20);
      return NULL;
    }
  text = g_malloc0 ((gsize) MAX (size, 0) + 1);
  if (size < 0 || tacho_pread_all (fd, text, (gsize) size, 0) < 0)
    {
      tacho_fail_errno (error, errno, "cannot read a temporary file");
      return NULL;
    }
  return g_variant_new_take_string (g_utf8_make_valid (text, -1));
}

static GVariant *
fold (TachoProfile *profile, guint32 count, GError **error)
{
  tacho_autofd int fd = tacho_open_scratch (error);
  g_autoptr (TachoOutput) out = fd >= 0 ? tacho_output_new (fd) : NULL;

  if (out == NULL || !tacho_write_folded (profile, out, error) || !tacho_output_finish (out, error))
    return NULL;
  return read_text (fd, error);
}

static GVariant *
rank (TachoProfile *profile, guint32 count, GError **error)
{
  g_autoptr (TachoTree) tree = tacho_tree_new (profile);
  g_autoptr (GArray) ranking = tacho_tree_rank (tree);
  guint64 unit = tacho_count_unit (profile);
  GVariantBuilder functions;
  gsize size = 0;

  g_variant_builder_init (&functions, G_VARIANT_TYPE ("a(stt)"));
  for (guint i = 0; i < MIN (count, ranking->len) && size < TACHO_MAX_REPLY_SIZE; i++)
    {
      guint32 id = g_array_index (ranking, guint32, i);
      const TachoFunction *function = tacho_frames_get_function (profile->frames, id);
      g_autoptr (GString) name = g_string_new (NULL);

      tacho_append_text (name, function->name, NULL);
      g_string_append (name, tacho_marks_get_suffix (function->marks));
      g_variant_builder_add (&functions, "(stt)", name->str,
                             tacho_count_of (tree->costs[id].self.weight, unit),
                             tacho_count_of (tree->costs[id].total.weight, unit));
      size += name->len + TOP_ENTRY_SIZE;
    }
  return g_variant_builder_end (&functions);
}

GVariant *
tacho_reply_fold (int fd, GError **error)
{
  return summarize (fd, fold, 0, error);
}

GVariant *
tacho_reply_top (int fd, guint32 count, GError **error)
{
  return summarize (fd, rank, count, error);
}
