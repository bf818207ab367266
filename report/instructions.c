/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/instructions.h"

#include "base/map.h"

static void
free_listing (gpointer data)
{
  TachoCodeListing *self = data;

  g_array_unref (self->frames);
  g_array_unref (self->elf_addrs);
  g_array_unref (self->instructions);
  g_string_chunk_free (self->texts);
  g_free (self->problem);
  g_free (self);
}

static TachoCodeListing *
new_listing (guint32 function, TachoId file)
{
  TachoCodeListing *self = g_new (TachoCodeListing, 1);

  *self = (TachoCodeListing){
    .function = function,
    .file = file,
    .frames = g_array_new (FALSE, FALSE, sizeof (guint32)),
    .elf_addrs = g_array_new (FALSE, FALSE, sizeof (guint64)),
    .instructions = g_array_new (FALSE, FALSE, sizeof (TachoInstruction)),
    .texts = g_string_chunk_new (4096),
  };
  return self;
}

/* An instruction starts with its address, so this orders both. */
static int
compare_addresses (gconstpointer a, gconstpointer b)
{
  return (*(const guint64 *) a > *(const guint64 *) b) -
         (*(const guint64 *) a < *(const guint64 *) b);
}

static const TachoLocation *
get_location (const TachoProfile *profile, guint32 frame)
{
  return tacho_dict_location (profile->dict, tacho_frames_get (profile->frames, frame)->location);
}

GPtrArray *
tacho_code_listings_new (const TachoProfile *profile, const gboolean *chosen)
{
  GPtrArray *listings = g_ptr_array_new_with_free_func (free_listing);
  TachoMap numbers = { 0 };

  for (guint32 id = TACHO_TRUNCATED + 1; id < tacho_frames_count (profile->frames); id++)
    {
      guint32 function = tacho_frames_get (profile->frames, id)->function;
      const TachoLocation *location = get_location (profile, id);
      guint64 key = tacho_map_key (function, location->file);
      TachoCodeListing *listing;

      if (!chosen[function] || location->code != TACHO_CODE_NATIVE)
        continue;
      if (tacho_map_get (&numbers, key) == 0)
        {
          g_ptr_array_add (listings, new_listing (function, location->file));
          tacho_map_set (&numbers, key, listings->len);
        }
      listing = listings->pdata[tacho_map_get (&numbers, key) - 1];
      if (location->elf_addr != 0)
        {
          g_array_append_val (listing->frames, id);
          g_array_append_vals (listing->elf_addrs, &location->elf_addr, 1);
        }
    }
  for (guint i = 0; i < listings->len; i++)
    g_array_sort (((TachoCodeListing *) listings->pdata[i])->elf_addrs, compare_addresses);
  tacho_map_clear (&numbers);
  return listings;
}

static int
compare_with_address (gconstpointer element, gconstpointer key)
{
  const TachoInstruction *instruction = element;
  guint64 elf_addr = *(const guint64 *) key;

  if (elf_addr < instruction->elf_addr)
    return 1;
  return elf_addr - instruction->elf_addr < instruction->size ? 0 : -1;
}

TachoInstruction *
tacho_code_listing_find (const TachoCodeListing *self, guint64 elf_addr)
{
  guint index;

  if (!g_array_binary_search (self->instructions, &elf_addr, compare_with_address, &index))
    return NULL;
  return &g_array_index (self->instructions, TachoInstruction, index);
}

static void
place_frames (TachoCodeListing *listing, const TachoProfile *profile, TachoInstruction **by_frame)
{
  g_array_sort (listing->instructions, compare_addresses);
  for (guint i = 0; i < listing->frames->len; i++)
    {
      guint32 frame = g_array_index (listing->frames, guint32, i);

      by_frame[frame] = tacho_code_listing_find (listing, get_location (profile, frame)->elf_addr);
    }
}

void
tacho_code_listings_count (GPtrArray *listings, const TachoProfile *profile)
{
  g_autofree TachoInstruction **by_frame =
      g_new0 (TachoInstruction *, tacho_frames_count (profile->frames));
  g_autoptr (GHashTable) counted = g_hash_table_new (NULL, NULL);

  for (guint i = 0; i < listings->len; i++)
    place_frames (listings->pdata[i], profile, by_frame);
  for (gsize r = 0; r < profile->n_rows; r++)
    {
      const TachoRow *row = &profile->rows[r];
      TachoId leaf = tacho_dict_stack (profile->dict, row->stack)->location;
      guint depth, n_inner = 0;
      const guint32 *frames;

      if (row->stack != 0)
        tacho_frames_of_location (profile->frames, leaf, &n_inner);
      frames = tacho_frames_of_stack (profile->frames, row->stack, row->end, &depth);

      /* From the inside out, and once a sample however often it recurses. */
      for (guint i = depth; i-- > 0;)
        {
          TachoInstruction *instruction = by_frame[frames[i]];

          if (instruction == NULL || g_hash_table_lookup (counted, instruction) == row)
            continue;
          g_hash_table_insert (counted, instruction, (gpointer) row);
          tacho_amount_add (&instruction->total, row->amount);
          if (i + n_inner >= depth)
            tacho_amount_add (&instruction->self, row->amount);
        }
    }
}
