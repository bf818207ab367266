/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "cli/input/late-sums.h"

#include "base/map.h"
#include "capture/source-stamp.h"

#define MAX_BYTES_READ (64 * 1024 * 1024)

typedef struct
{
  TachoDict *dict;
  TachoMap stamps; /* from a source and its stamp to the best stamp */
  gsize bytes_read;
} Summer;

static TachoId
improve_stamp (Summer *self, const TachoSymbol *symbol)
{
  const char *path = tacho_dict_string (self->dict, symbol->source);
  guint64 key = tacho_map_key (symbol->source, symbol->stamp);
  TachoId best = tacho_map_get (&self->stamps, key);
  g_autoptr (TachoSourceFile) file = NULL;
  g_autofree char *sum = NULL;
  gint64 built_ns;

  if (best != 0)
    return best;
  if (path[0] != '/' || self->bytes_read >= MAX_BYTES_READ ||
      !tacho_stamp_get_time (tacho_dict_string (self->dict, symbol->stamp), &built_ns))
    return symbol->stamp;
  if ((file = tacho_source_file_read (path)) != NULL)
    self->bytes_read += file->size;

  /* The profiled program chose the path, and must not get the sum of a secret into a capture. */
  if (file != NULL && file->is_public && file->changed_ns <= built_ns)
    sum = tacho_stamp_new_for_source (file);
  best = sum != NULL ? tacho_dict_add_string (self->dict, sum) : symbol->stamp;
  tacho_map_set (&self->stamps, key, best);
  return best;
}

guint
tacho_add_source_sums (TachoDict *dict)
{
  Summer self = { .dict = dict };
  guint32 n_symbols = tacho_dict_count (dict, TACHO_TABLE_SYMBOLS);
  g_autofree TachoId *improved = g_new0 (TachoId, n_symbols);
  guint count = 0;

  /* A symbol refers only to those with lower ids. */
  for (TachoId id = 1; id < n_symbols; id++)
    {
      TachoSymbol symbol = *tacho_dict_symbol (dict, id);

      symbol.stamp = improve_stamp (&self, &symbol);
      symbol.inlined_into = improved[symbol.inlined_into];
      symbol.callee = improved[symbol.callee];
      improved[id] = tacho_dict_add_symbol (dict, &symbol);
    }
  for (TachoId id = 1; id < tacho_dict_count (dict, TACHO_TABLE_LOCATIONS); id++)
    {
      const TachoLocation *location = tacho_dict_location (dict, id);

      if (improved[location->symbol] != location->symbol)
        {
          tacho_dict_name_location (dict, id, improved[location->symbol], location->unknown);
          count++;
        }
    }
  tacho_map_clear (&self.stamps);
  return count;
}
