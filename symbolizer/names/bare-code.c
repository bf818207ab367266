/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The code is cut into pieces wherever it cannot run on, as after a return. A conditional branch
 * ties two pieces into one function, and so does a jump into the middle of a piece. A jump to the
 * start of one may be a tail call, so it ties nothing: too many rows are better than a wrong one.
 */
#include "symbolizer/names/bare-code.h"

#include "base/pages.h"
#include "symbolizer/arch/arch.h"

/* A window is read with its two neighbours, so that they agree on a function that they share. */
#define WINDOW_SIZE 32768
#define MAX_WINDOWS 256

typedef struct
{
  guint64 start, end;
  guint tied_to; /* an earlier piece, or itself */
} Piece;

typedef struct
{
  guint from; /* a piece */
  guint64 target;
  gboolean is_conditional;
} Jump;

struct TachoBareCode
{
  TachoElfFile *file;
  const TachoArch *arch;
  GHashTable *windows; /* from a window's number to its pieces */
};

TachoBareCode *
tacho_bare_code_new (TachoElfFile *file)
{
  TachoBareCode *self = g_new0 (TachoBareCode, 1);

  self->file = file;
  self->arch = tacho_arch_for_elf (tacho_elf_file_get_elf (file));
  self->windows = g_hash_table_new_full (NULL, NULL, NULL, (GDestroyNotify) g_array_unref);
  return self;
}

void
tacho_bare_code_free (TachoBareCode *self)
{
  g_hash_table_unref (self->windows);
  g_free (self);
}

static Piece *
find_piece (GArray *pieces, guint64 elf_addr)
{
  for (guint low = 0, high = pieces->len; low < high;)
    {
      guint middle = low + (high - low) / 2;
      Piece *piece = &g_array_index (pieces, Piece, middle);

      if (elf_addr < piece->start)
        high = middle;
      else if (elf_addr >= piece->end)
        low = middle + 1;
      else
        return piece;
    }
  return NULL;
}

static Piece *
find_first (GArray *pieces, Piece *piece)
{
  Piece *all = &g_array_index (pieces, Piece, 0);

  while (piece != &all[piece->tied_to])
    {
      piece->tied_to = all[piece->tied_to].tied_to;
      piece = &all[piece->tied_to];
    }
  return piece;
}

static void
tie_pieces (GArray *pieces, const GArray *jumps)
{
  for (guint i = 0; i < jumps->len; i++)
    {
      const Jump *jump = &g_array_index (jumps, Jump, i);
      Piece *from = &g_array_index (pieces, Piece, jump->from);
      Piece *to = find_piece (pieces, jump->target);

      if (to == NULL || (!jump->is_conditional && jump->target == to->start))
        continue;
      from = find_first (pieces, from);
      to = find_first (pieces, to);
      from->tied_to = to->tied_to = MIN (from->tied_to, to->tied_to);
    }
}

/* Moves *@at past what belongs to no piece, and returns whether there was any. */
static gboolean
skip_other (TachoBareCode *self, guint64 *at)
{
  guint64 start, end;
  gsize size;

  if (tacho_elf_file_bytes_at (self->file, *at, &size) == NULL)
    end = (*at / TACHO_MIN_PAGE_SIZE + 1) * TACHO_MIN_PAGE_SIZE;
  else if (!tacho_elf_file_find_unwind_entry (self->file, *at, &start, &end))
    end = *at + self->arch->measure_padding (self->arch, TACHO_CODE_OF (self->file), *at);
  if (end <= *at)
    return FALSE;
  *at = end;
  return TRUE;
}

static GArray *
read_pieces (TachoBareCode *self, guint64 at, guint64 end)
{
  GArray *pieces = g_array_new (FALSE, FALSE, sizeof (Piece));
  g_autoptr (GArray) jumps = g_array_new (FALSE, FALSE, sizeof (Jump));

  while (at < end)
    {
      Piece piece = { at, at, pieces->len };
      TachoFlow flow = TACHO_FLOW_ON;

      if (skip_other (self, &at))
        continue;
      while (at < end &&
             (flow == TACHO_FLOW_ON || flow == TACHO_FLOW_CALL || flow == TACHO_FLOW_BRANCH))
        {
          Jump jump = { .from = pieces->len };

          flow = self->arch->read_flow (self->arch, TACHO_CODE_OF (self->file), &at, &jump.target);
          jump.is_conditional = flow == TACHO_FLOW_BRANCH;
          if (jump.target != 0 && (flow == TACHO_FLOW_BRANCH || flow == TACHO_FLOW_JUMP))
            g_array_append_val (jumps, jump);
        }
      piece.end = at;
      g_array_append_val (pieces, piece);
    }
  tie_pieces (pieces, jumps);
  return pieces;
}

guint64
tacho_bare_code_find_start (TachoBareCode *self, guint64 elf_addr)
{
  guint64 number = elf_addr / WINDOW_SIZE;
  GArray *pieces = g_hash_table_lookup (self->windows, GSIZE_TO_POINTER (number));
  Piece *piece;

  if (self->arch == NULL || elf_addr > G_MAXINT64)
    return elf_addr;
  if (pieces == NULL)
    {
      if (g_hash_table_size (self->windows) == MAX_WINDOWS)
        g_hash_table_remove_all (self->windows);
      pieces = read_pieces (self, (MAX (number, 1) - 1) * WINDOW_SIZE, (number + 2) * WINDOW_SIZE);
      g_hash_table_insert (self->windows, GSIZE_TO_POINTER (number), pieces);
    }
  piece = find_piece (pieces, elf_addr);
  return piece != NULL ? find_first (pieces, piece)->start : elf_addr;
}
