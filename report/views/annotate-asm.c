/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "report/views/annotate-asm.h"

#include "report/views/source-file.h"
#include "report/views/summary.h"

/* A longer stretch with no samples keeps only its ends. */
#define LONGEST_QUIET 32
#define QUIET_CONTEXT 8
#define SHARES_WIDTH 18

typedef struct
{
  GString *out;
  const TachoLayout *layout;
  const TachoProfile *profile;
  const TachoCodeListing *listing;
  GHashTable *sources;
  const TachoInstruction *all;
  gboolean *is_target; /* by instruction */
} Page;

void
tacho_annotation_append_row (GString *out, const TachoLayout *layout, const TachoProfile *profile,
                             const TachoAmount *self, const TachoAmount *total, const char *raw)
{
  g_autofree char *text = tacho_fit_text (raw, layout->width - SHARES_WIDTH);

  for (guint column = 0; column < 2; column++)
    {
      const TachoAmount *amount = column == 0 ? self : total;
      gboolean has_share = amount != NULL && amount->count > 0;

      if (has_share)
        tacho_append_share (out, layout, tacho_profile_share (profile, *amount), TRUE);
      g_string_append (out, has_share ? "  " : "         ");
    }
  tacho_append_cell (out, layout, self != NULL ? TACHO_PLAIN : TACHO_DIM, g_strchomp (text), 0);
  g_string_append_c (out, '\n');
}

/* Takes @text. */
static void
append_remark (const Page *page, char *text)
{
  tacho_annotation_append_row (page->out, page->layout, page->profile, NULL, NULL, text);
  g_free (text);
}

static char *
spell_place (const char *source, guint32 line)
{
  g_autofree char *name = source != NULL ? g_path_get_basename (source) : NULL;

  return name != NULL && line != 0 ? g_strdup_printf ("%s:%u", name, line) : g_strdup ("(no line)");
}

static char *
spell_line (const Page *page, const TachoInstruction *instruction)
{
  g_autofree char *place = spell_place (instruction->source, instruction->line);
  const TachoSource *source =
      instruction->source != NULL ? g_hash_table_lookup (page->sources, instruction->source) : NULL;
  const char *text = "";

  if (source != NULL && source->lines != NULL && instruction->line - 1 < source->lines->len)
    text = source->lines->pdata[instruction->line - 1];
  return g_strdup_printf ("%s  %s", place, text + strspn (text, " "));
}

/* The texts of a listing are interned, so equal ones have one address. */
static void
append_origin (const Page *page, const TachoInstruction *now, const TachoInstruction *before)
{
  const char *own_name =
      tacho_frames_get_function (page->profile->frames, page->listing->function)->plain_name;
  gboolean is_new_line = now->source != before->source || now->line != before->line;

  if (now->host != before->host && now->host != NULL &&
      (before->host != NULL || !g_str_equal (now->host, own_name)))
    append_remark (page, g_strdup_printf ("In %s:", now->host));
  if (is_new_line || (now->inlined == NULL && before->inlined != NULL))
    append_remark (page, spell_line (page, now));
  if (now->inlined != NULL &&
      (is_new_line || now->inlined != before->inlined || now->inlined_line != before->inlined_line))
    {
      g_autofree char *place = spell_place (now->inlined_source, now->inlined_line);

      append_remark (page, g_strdup_printf ("  %s  in %s [i]", place, now->inlined));
    }
}

static char *
spell_instruction (const Page *page, const TachoInstruction *instruction)
{
  const TachoInstruction *to =
      tacho_code_listing_find (page->listing, instruction->target_elf_addr);
  GString *text = g_string_new (instruction->text);

  if (to != NULL && strstr (instruction->text, "call ") == NULL)
    g_string_append (text, to <= instruction ? "  (up)" : "  (down)");
  else if (instruction->target != NULL)
    g_string_append_printf (text, "  <%s>", instruction->target);
  return g_string_free (text, FALSE);
}

static void
append_instruction (const Page *page, const TachoInstruction *instruction)
{
  g_autofree char *spelt = spell_instruction (page, instruction);
  g_autofree char *text = g_strdup_printf ("  %c 0x%" G_GINT64_MODIFIER "x  %s",
                                           page->is_target[instruction - page->all] ? '>' : ' ',
                                           instruction->elf_addr, spelt);

  tacho_annotation_append_row (page->out, page->layout, page->profile, &instruction->self,
                               &instruction->total, text);
}

static gboolean
follows (const TachoInstruction *instruction)
{
  return instruction[-1].elf_addr + instruction[-1].size == instruction->elf_addr;
}

static void
append_hottest (const Page *page)
{
  const TachoInstruction *hottest = page->all;
  g_autofree char *spelt = NULL;

  for (guint i = 0; i < page->listing->instructions->len; i++)
    if (page->all[i].self.weight > hottest->self.weight)
      hottest = &page->all[i];
  if (hottest->self.count == 0)
    return;
  spelt = spell_instruction (page, hottest);
  g_string_append_c (page->out, '\n');
  tacho_append_line (
      page->out, page->layout, TACHO_PLAIN, "Hottest: %.1f%% at 0x%" G_GINT64_MODIFIER "x  %s",
      100 * tacho_profile_share (page->profile, hottest->self), hottest->elf_addr, spelt);
  if (hottest > page->all && follows (hottest))
    tacho_append_line (page->out, page->layout, TACHO_PLAIN,
                       "It follows 0x%" G_GINT64_MODIFIER "x  %s", hottest[-1].elf_addr,
                       hottest[-1].text);
  tacho_append_wrapped (
      page->out, page->layout, TACHO_DIM, "",
      "A sample often skids to the instruction after the one that took the time.");
}

static void
append_rows (const Page *page)
{
  static const TachoInstruction none;
  const guint count = page->listing->instructions->len;
  const TachoInstruction *before = &none;
  guint quiet_since = 0, next = 0;

  for (guint i = 0; i < count; i++)
    {
      while (next < count && (next < i || page->all[next].total.count == 0))
        next++;
      if (next - quiet_since > LONGEST_QUIET && i == quiet_since + QUIET_CONTEXT)
        {
          append_remark (page, g_strdup_printf ("    ... %u instructions without samples",
                                                next - QUIET_CONTEXT - i));
          i = next - QUIET_CONTEXT;
          before = &none;
        }
      else if (i > 0 && !follows (&page->all[i]))
        append_remark (page, g_strdup ("    ..."));
      append_origin (page, &page->all[i], before);
      append_instruction (page, &page->all[i]);
      before = &page->all[i];
      if (i == next)
        quiet_since = i + 1;
    }
}

void
tacho_annotation_append_instructions (GString *out, const TachoLayout *layout,
                                      const TachoProfile *profile, const TachoCodeListing *listing,
                                      GHashTable *sources)
{
  const TachoInstruction *all = (const TachoInstruction *) listing->instructions->data;
  g_autofree gboolean *is_target = g_new0 (gboolean, listing->instructions->len);
  const Page page = { out, layout, profile, listing, sources, all, is_target };

  for (guint i = 0; i < listing->instructions->len; i++)
    {
      const TachoInstruction *to = tacho_code_listing_find (listing, all[i].target_elf_addr);

      if (to != NULL)
        is_target[to - all] = TRUE;
    }
  append_hottest (&page);
  g_string_append_c (out, '\n');
  tacho_append_line (
      out, layout, TACHO_BOLD, "   Self    Total  Instructions of build %.12s",
      tacho_dict_string (profile->dict, tacho_dict_file (profile->dict, listing->file)->build_id));
  append_rows (&page);
}

void
tacho_annotation_add_instructions (TachoJson *json, const TachoProfile *profile,
                                   const TachoCodeListing *listing)
{
  const TachoFile *file = tacho_dict_file (profile->dict, listing->file);

  for (guint i = 0; i < listing->instructions->len; i++)
    {
      const TachoInstruction *instruction =
          &g_array_index (listing->instructions, TachoInstruction, i);

      tacho_json_open (json, NULL, '{');
      tacho_json_string (json, "build_id", tacho_dict_string (profile->dict, file->build_id));
      tacho_json_address (json, "address", instruction->elf_addr);
      tacho_json_uint (json, "size", instruction->size);
      tacho_json_string (json, "text", instruction->text);
      if (instruction->target_elf_addr != 0)
        tacho_json_address (json, "target_address", instruction->target_elf_addr);
      else
        tacho_json_string (json, "target_address", NULL);
      tacho_json_string (json, "target", instruction->target);
      tacho_json_string (json, "source", instruction->source);
      tacho_json_uint (json, "line", instruction->line);
      tacho_json_string (json, "inlined", instruction->inlined);
      tacho_summary_add_costs (json, profile, instruction->self, instruction->total);
      tacho_json_close (json, '}');
    }
}
