/* SPDX-License-Identifier: GPL-2.0-or-later */
#include "symbolizer/unwind/libunwind-step.h"

#define UNW_REMOTE_ONLY
#include <libunwind.h>

/* libunwind exports this for remote unwinders but does not declare it. */
#define search_unwind_table UNW_OBJ (dwarf_search_unwind_table)
extern int search_unwind_table (unw_addr_space_t space, unw_word_t ip, unw_dyn_info_t *table,
                                unw_proc_info_t *info, int need_unwind_info, void *data);

/* Static programs have no table of their unwind entries, so each step gets a table of one row, at
 * an address that no process can map. */
#define TABLE_ADDR 8

struct TachoLibunwind
{
  unw_addr_space_t space;
};

typedef struct
{
  const TachoWalk *walk;
  const TachoRegs *regs;
  TachoElfFile *file;
  guint64 bias; /* from ELF to runtime addresses */
  TachoFde fde;
  guint64 unreadable_addr;
} Step;

static int
find_proc_info (unw_addr_space_t space, unw_word_t ip, unw_proc_info_t *info, int need_unwind_info,
                void *data)
{
  const Step *step = data;
  unw_dyn_info_t table = {
    .start_ip = step->fde.start_elf_addr + step->bias,
    .end_ip = step->fde.end_elf_addr + step->bias,
    .format = UNW_INFO_FORMAT_REMOTE_TABLE,
    .u.rti = { .segbase = step->fde.entry_elf_addr + step->bias,
               .table_len = 1,
               .table_data = TABLE_ADDR },
  };

  if (ip < table.start_ip || ip >= table.end_ip)
    return -UNW_ENOINFO;
  return search_unwind_table (space, ip, &table, info, need_unwind_info, data);
}

static void
put_unwind_info (unw_addr_space_t space, unw_proc_info_t *info, void *data)
{
}

static int
get_dyn_info_list_addr (unw_addr_space_t space, unw_word_t *runtime_addr, void *data)
{
  return -UNW_ENOINFO;
}

static int
access_mem (unw_addr_space_t space, unw_word_t runtime_addr, unw_word_t *value, int write,
            void *data)
{
  Step *step = data;
  const guint8 *bytes;
  gsize size;

  if (write)
    return -UNW_EINVAL;
  if (runtime_addr == TABLE_ADDR)
    {
      /* The function's offset from the entry, then the entry's own, which is 0. */
      *value = (guint32) (step->fde.start_elf_addr - step->fde.entry_elf_addr);
      return 0;
    }
  if (tacho_walk_read (step->walk, runtime_addr, value))
    return 0;
  bytes = tacho_elf_file_bytes_at (step->file, runtime_addr - step->bias, &size);
  if (bytes == NULL)
    {
      step->unreadable_addr = runtime_addr;
      return -UNW_EINVAL;
    }
  *value = 0;
  memcpy (value, bytes, MIN (size, sizeof *value));
  return 0;
}

/* libunwind numbers the general registers as DWARF does. */
static int
access_reg (unw_addr_space_t space, unw_regnum_t reg, unw_word_t *value, int write, void *data)
{
  const Step *step = data;

  if (write || !tacho_regs_has (step->regs, (guint) reg))
    return -UNW_EBADREG;

  /* It takes its first frame for an interrupted one, so point it inside the call. */
  *value = step->regs->values[reg] - ((guint) reg == step->walk->arch->ip && step->regs->in_call);
  return 0;
}

TachoLibunwind *
tacho_libunwind_new (void)
{
  return g_new0 (TachoLibunwind, 1);
}

void
tacho_libunwind_free (TachoLibunwind *self)
{
  g_clear_pointer (&self->space, unw_destroy_addr_space);
  g_free (self);
}

static TachoEnd
run (unw_addr_space_t space, Step *step, TachoRegs *caller)
{
  const TachoArch *arch = step->walk->arch;
  unw_cursor_t cursor;
  unw_word_t ip;
  int result = unw_init_remote (&cursor, space, step);

  if (result == 0)
    result = unw_step (&cursor);
  if (result <= 0 && step->unreadable_addr != G_MAXUINT64)
    return tacho_walk_explain (step->walk, step->regs, step->unreadable_addr);
  if (result <= 0)
    return TACHO_END_BAD_FRAME;

  for (guint reg = 0; reg < arch->n_regs; reg++)
    {
      unw_word_t value;

      step->unreadable_addr = G_MAXUINT64;
      if (unw_get_reg (&cursor, (unw_regnum_t) reg, &value) == 0)
        tacho_regs_set (caller, reg, value);
      else if (step->unreadable_addr >= step->regs->values[arch->sp]) /* else it was popped */
        tacho_regs_forget (caller, reg);
    }
  if (unw_get_reg (&cursor, UNW_REG_IP, &ip) != 0)
    return TACHO_END_BAD_FRAME;
  tacho_walk_return_to (step->walk, caller, ip, 0, caller->values[arch->sp]);
  return TACHO_STEPPED;
}

TachoEnd
tacho_libunwind_step (TachoLibunwind *self, const TachoWalk *walk, const TachoPlace *place,
                      const TachoFde *fde, TachoRegs *regs)
{
  static unw_accessors_t accessors = { .find_proc_info = find_proc_info,
                                       .put_unwind_info = put_unwind_info,
                                       .get_dyn_info_list_addr = get_dyn_info_list_addr,
                                       .access_mem = access_mem,
                                       .access_reg = access_reg };
  Step step = { .walk = walk, .regs = regs, .fde = *fde, .unreadable_addr = G_MAXUINT64 };
  TachoRegs caller = *regs;
  TachoEnd end;

  step.file = place->region->module->file;
  step.bias = regs->values[walk->arch->ip] - regs->in_call - place->elf_addr;

  /* It caches nothing by default, so one address space serves every process. */
  if (self->space == NULL)
    self->space = unw_create_addr_space (&accessors, 0);
  if (self->space == NULL)
    return TACHO_END_NO_RULE;

  end = run (self->space, &step, &caller);
  caller.in_call = (place->rule.flags & TACHO_RULE_INTERRUPTS) == 0;
  if (end == TACHO_STEPPED)
    *regs = caller;
  return end;
}
