/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/formats/formats.h"

#include "config.h"

/* The other events name programs and libraries whose samples a filter may have left out. */
static gboolean
is_exported (const TachoEvent *event, gpointer filter)
{
  return tacho_filter_accepts_whole (event, filter) &&
         (tacho_event_has_stack (event) || event->type == TACHO_EVENT_LOST ||
          !tacho_filter_is_selective (filter));
}

static void
drop_inlined_frames (TachoDict *dict)
{
  for (TachoId id = 1; id < tacho_dict_count (dict, TACHO_TABLE_LOCATIONS); id++)
    {
      const TachoLocation *location = tacho_dict_location (dict, id);
      TachoSymbol symbol = *tacho_dict_symbol (dict, location->symbol);
      TachoId callee = symbol.callee;

      while (symbol.inlined_into != 0)
        symbol = *tacho_dict_symbol (dict, symbol.inlined_into);
      symbol.callee = callee;
      tacho_dict_name_location (dict, id, tacho_dict_add_symbol (dict, &symbol), location->unknown);
    }
}

static gboolean
write_capture (TachoProfile *profile, TachoOutput *out, GError **error)
{
  const GPtrArray *readers = tacho_merge_get_readers (profile->merge);

  if (tacho_filter_get_spec (profile->filter)->hide_inlined)
    drop_inlined_frames (profile->dict);

  /* Without this, readers would take what is left for wall time. */
  for (guint i = 0;
       tacho_filter_get_spec (profile->filter)->time == TACHO_TIME_CPU && i < readers->len; i++)
    g_tree_remove (tacho_reader_get_all_meta (readers->pdata[i]), "waits");

  /* Both may name what is left out, and the stacks hold the callees that ran. */
  if (tacho_filter_is_selective (profile->filter))
    tacho_dict_hide (profile->dict, TACHO_HIDE_CALLEES | TACHO_HIDE_PARENTS);
  tacho_profile_rewind (profile);
  return tacho_merge_save (profile->merge, tacho_output_get_fd (out), is_exported, profile->filter,
                           error);
}

static const TachoFormat formats[] = {
  {
      .name = "folded",
      .endings = ".folded .collapsed .txt",
      .summary = "One line for each stack, for flamegraph.pl and scripts",
      .is_bare = TRUE,
      .write = tacho_write_folded,
      .write_diff = tacho_write_folded_diff,
  },
  {
      .name = "html",
      .endings = ".html .htm",
      .summary = "The page of 'tacho view': timeline, flame graph and functions",
      .write_diff = tacho_write_html_diff,
  },
  {
      .name = "svg",
      .endings = ".svg",
      .summary = "A flame graph as a picture",
      .write = tacho_write_svg,
      .write_diff = tacho_write_svg_diff,
  },
  {
      .name = "pprof",
      .endings = ".pb.gz .pprof .pprof.gz .pb .prof",
      .summary = "For go tool pprof, Parca and Pyroscope",
      .binary = TRUE,
      .has_addresses = TRUE,
      .write = tacho_write_pprof,
  },
  {
      .name = "speedscope",
      .endings = ".speedscope.json .speedscope",
      .summary = "For speedscope: each thread in time order",
      .write = tacho_write_speedscope,
  },
  {
      .name = "firefox",
      .endings = ".firefox.json .json .firefox",
      .summary = "For the Firefox Profiler",
      .write = tacho_write_firefox,
  },
  {
      .name = "syscap",
      .endings = ".syscap",
      .summary = "For Sysprof",
      .binary = TRUE,
      .write = tacho_write_syscap,
  },
  {
      .name = "capture",
      .endings = ".tacho",
      .summary = "tacho's own, to keep or send a part of the history",
      .binary = TRUE,
      .has_addresses = TRUE,
      .write = write_capture,
  },
  { 0 },
};

const TachoFormat *
tacho_formats (void)
{
  return formats;
}

char *
tacho_formats_list (gboolean for_diff)
{
  GString *names = g_string_new (NULL);

  for (const TachoFormat *format = formats; format->name != NULL; format++)
    if (!for_diff || format->write_diff != NULL)
      g_string_append_printf (names, "%s%s", names->len > 0 ? ", " : "", format->name);
  return g_string_free (names, FALSE);
}

const TachoFormat *
tacho_format_by_name (const char *name)
{
  for (const TachoFormat *format = formats; format->name != NULL; format++)
    if (g_ascii_strcasecmp (format->name, name) == 0)
      return format;
  return NULL;
}

const TachoFormat *
tacho_format_by_path (const char *path)
{
  g_autofree char *lower = g_ascii_strdown (path, -1);
  const TachoFormat *best = NULL;
  gsize best_length = 0;

  for (const TachoFormat *format = formats; format->name != NULL; format++)
    {
      g_auto (GStrv) endings = g_strsplit (format->endings, " ", -1);

      for (char **ending = endings; *ending != NULL; ending++)
        if (strlen (*ending) > best_length && g_str_has_suffix (lower, *ending))
          {
            best = format;
            best_length = strlen (*ending);
          }
    }
  return best;
}
