/* SPDX-License-Identifier: GPL-2.0-or-later */
/* V8 touches the frame pointer and the link register in only a few ways, so the first such
 * instruction on any path decides. See its src/codegen/arm64/macro-assembler-arm64.cc. */
#include "symbolizer/runtimes/v8/scan-arm64.h"

#include "symbolizer/arch/arm64/parts.h"

#define SIZE TACHO_ARM64_SIZE
#define FP TACHO_ARM64_FP
#define LINK TACHO_ARM64_LINK
#define SP TACHO_ARM64_SP
#define ROOT 26 /* the register that points at the isolate */
#define NO_REG 32

#define MAX_INSTRUCTIONS 1024
#define MAX_TARGETS 128
#define MAX_ROUTINE_REACH (64 * SIZE)
#define RECORD_SIZE 16

#define PADDING 0xcccccccc /* after each built-in routine */
#define MOV_FP_SP 0x910003fd
#define MOV_SP_FP 0x910003bf
#define ADD_FP_SP_16 0x910043fd

/* What one instruction shows, if not a TachoV8ReturnKind. */
enum
{
  GOES_ON = 0,
  ENDS_PATH = -1,
};

typedef struct
{
  guint64 addr;
  gint64 sp; /* how far it has moved */
  gboolean is_sp_lost;
  gboolean has_called;
} Path;

typedef struct
{
  const TachoMachineCode *code;
  gboolean is_built_in;
  Path paths[MAX_TARGETS]; /* one for each target of a jump, in the order of their discovery */
  gboolean is_followed[MAX_TARGETS];
  guint n_paths;
  gint64 link_offset;
} Scan;

/* A load or a store. */
typedef struct
{
  guint regs[2]; /* NO_REG for a vector */
  guint base;
  gboolean loads;
  gint64 offset;
  gint64 base_change;
} Access;

static gboolean
decode_access (guint32 word, Access *access)
{
  gboolean is_vector = tacho_arm64_bits (word, 26, 1);
  guint size = tacho_arm64_bits (word, 30, 2), mode = 0;

  *access =
      (Access){ { is_vector ? NO_REG : word % 32, NO_REG }, .base = tacho_arm64_bits (word, 5, 5) };
  if ((word & 0x3a000000) == 0x28000000) /* ldp, stp */
    {
      access->regs[1] = is_vector ? NO_REG : tacho_arm64_bits (word, 10, 5);
      access->loads = tacho_arm64_bits (word, 22, 1);
      access->offset = tacho_arm64_signed_bits (word, 15, 7) * (4 << (is_vector ? size : size / 2));
      mode = tacho_arm64_bits (word, 23, 2);
    }
  else if ((word & 0x3a000000) == 0x38000000) /* ldr, str */
    {
      access->loads = tacho_arm64_bits (word, 22, 2) != 0;
      if (tacho_arm64_bits (word, 24, 1))
        access->offset = (gint64) tacho_arm64_bits (word, 10, 12) << size;
      else if (!tacho_arm64_bits (word, 21, 1))
        {
          access->offset = tacho_arm64_signed_bits (word, 12, 9);
          mode = tacho_arm64_bits (word, 10, 2);
        }
    }
  else
    return FALSE;
  access->base_change = mode % 2 == 1 ? access->offset : 0;
  if (mode == 1) /* the base changes afterwards */
    access->offset = 0;
  return TRUE;
}

/* The path is about to save the link register. After a call, it can only be for a further frame.
 */
static int
save_link (Path *path, gint64 n_bytes_pushed)
{
  path->sp += n_bytes_pushed;
  return path->has_called ? TACHO_V8_RETURN_BY_FP : TACHO_V8_RETURN_BY_LINK;
}

static int
run_access (Scan *self, Path *path, const Access *access)
{
  gboolean has_link = access->regs[0] == LINK || access->regs[1] == LINK;
  gboolean is_record = has_link && access->regs[0] == FP;

  /* Generated code has a frame for each call, even where it also saves the link register. */
  if (!self->is_built_in && !is_record && (has_link || access->base == FP))
    return TACHO_V8_RETURN_BY_FP;
  if (has_link && !access->loads)
    return save_link (path, access->offset > 0 ? access->offset + (is_record + 1) * 8 : 0);
  if (is_record)
    return TACHO_V8_RETURN_BY_FP;
  self->link_offset = path->sp + access->offset + (access->regs[1] == LINK ? 8 : 0);
  if (access->base == SP)
    path->sp += access->base_change;
  if (has_link)
    return access->base == SP ? TACHO_V8_RETURN_BY_STACK : TACHO_V8_RETURN_UNKNOWN;
  return access->loads && access->regs[0] == FP ? ENDS_PATH : GOES_ON;
}

static int
run (Scan *self, Path *path, guint32 word)
{
  gboolean computes = tacho_arm64_bits (word, 26, 3) == 4 || tacho_arm64_bits (word, 25, 3) == 5;
  gint64 constant = (gint64) tacho_arm64_bits (word, 10, 12) << 12 * tacho_arm64_bits (word, 22, 1);
  Access access;

  if (word == PADDING || (word & 0xff00001f) == 0x5800001f) /* or the head of a pool of constants */
    return ENDS_PATH;
  if (word == MOV_FP_SP || word == ADD_FP_SP_16)
    return save_link (path, word == MOV_FP_SP ? RECORD_SIZE : 2 * RECORD_SIZE);
  if (word == MOV_SP_FP)
    return TACHO_V8_RETURN_BY_FP;
  if (decode_access (word, &access))
    return run_access (self, path, &access);

  /* With `adr`, a routine takes over a function's frame. Only the deoptimiser computes with it. */
  if (computes && word % 32 == LINK)
    return (word & 0x9f000000) == 0x10000000 ? TACHO_V8_RETURN_BY_FP : TACHO_V8_RETURN_UNKNOWN;
  if (computes && word % 32 == FP)
    return ENDS_PATH;
  if ((word & 0xbf8003ff) == 0x910003ff) /* add or sub sp, sp, #constant */
    path->sp += tacho_arm64_bits (word, 30, 1) ? -constant : constant;
  else if ((word & 0xbf80001f) == 0x9100001f || (word & 0xbfe0001f) == 0x8b20001f)
    path->is_sp_lost = TRUE;
  return GOES_ON;
}

static void
add_path (Scan *self, Path path, guint64 addr)
{
  for (guint i = 0; i < self->n_paths; i++)
    if (self->paths[i].addr == addr)
      return;
  path.addr = addr;
  if (self->n_paths < MAX_TARGETS)
    {
      self->is_followed[self->n_paths] = FALSE;
      self->paths[self->n_paths++] = path;
    }
}

static int
jump_by_register (const Scan *self, const Path *path)
{
  guint32 before = tacho_arm64_fetch (self->code, path->addr - 2 * SIZE);

  /* An `add` with uxtw scales an index into the jumps that follow. Without a scale, it is a regular
   * expression that backtracks. */
  if ((before & 0xffe0e000) == 0x8b204000)
    return tacho_arm64_bits (before, 10, 3) != 0 ? GOES_ON : TACHO_V8_RETURN_BY_FP;

  /* Baseline code leaves its frame to a routine of the isolate's, as does a deoptimised function.
   */
  if (!self->is_built_in && (before & 0xffc003e0) == (0xf9400000 | ROOT << 5))
    return TACHO_V8_RETURN_BY_FP;
  return path->has_called ? ENDS_PATH : TACHO_V8_RETURN_BY_JUMP;
}

static int
advance (Scan *self, Path *path)
{
  guint32 word = tacho_arm64_fetch (self->code, path->addr);
  guint64 target;
  TachoFlow flow = tacho_arm64_get_flow (word, path->addr, &target);

  path->addr += SIZE;
  switch (flow)
    {
    case TACHO_FLOW_ON:
      return run (self, path, word);
    case TACHO_FLOW_CALL:
      path->has_called = TRUE;
      return self->is_built_in ? GOES_ON : TACHO_V8_RETURN_BY_FP;
    case TACHO_FLOW_BRANCH:
      add_path (self, *path, target);
      return GOES_ON;
    case TACHO_FLOW_JUMP:
      if (target == 0)
        return jump_by_register (self, path);
      add_path (self, *path, target);
      return ENDS_PATH;
    case TACHO_FLOW_RETURN:
      return path->has_called ? ENDS_PATH : TACHO_V8_RETURN_BY_LINK;
    default:
      return ENDS_PATH;
    }
}

/* The latest that has not been followed, or NULL. */
static const Path *
take_path (Scan *self)
{
  for (guint i = self->n_paths; i-- > 0;)
    if (!self->is_followed[i])
      {
        self->is_followed[i] = TRUE;
        return &self->paths[i];
      }
  return NULL;
}

static TachoV8Return
conclude (const Scan *self, const Path *path, TachoV8ReturnKind kind)
{
  gboolean has_sp = !path->is_sp_lost && path->sp >= 0 && path->sp <= G_MAXINT16;

  if (kind == TACHO_V8_RETURN_BY_STACK &&
      (!has_sp || self->link_offset < 0 || self->link_offset > G_MAXUINT8))
    kind = TACHO_V8_RETURN_UNKNOWN;
  return (TachoV8Return){ .kind = (guint8) kind,
                          .link_offset = (guint8) self->link_offset,
                          .sp_offset = has_sp ? (gint16) path->sp : TACHO_V8_SP_UNKNOWN };
}

TachoV8Return
tacho_v8_scan_arm64 (const TachoMachineCode *code, guint64 addr, gboolean in_call,
                     gboolean is_built_in)
{
  Scan self = { code, is_built_in, .n_paths = 0 };
  Path path = { addr, .has_called = in_call };
  gboolean has_called = FALSE;

  for (guint i = 0; i < MAX_INSTRUCTIONS; i++)
    {
      int result = advance (&self, &path);
      const Path *next;

      has_called |= path.has_called;
      if (result > 0)
        return conclude (&self, &path, (TachoV8ReturnKind) result);
      if (result == GOES_ON)
        continue;
      if ((next = take_path (&self)) == NULL)
        break;
      path = *next;
    }

  /* A call that never returns, as for an exception, is made from a frame. */
  return conclude (&self, &path, has_called ? TACHO_V8_RETURN_BY_FP : TACHO_V8_RETURN_UNKNOWN);
}

gboolean
tacho_v8_is_same_routine (const TachoMachineCode *code, guint64 earlier_addr, guint64 addr)
{
  if (addr - earlier_addr > MAX_ROUTINE_REACH)
    return FALSE;
  for (guint64 back = 0; back <= addr - earlier_addr; back += SIZE)
    if (tacho_arm64_fetch (code, addr - back) == PADDING)
      return FALSE;
  return TRUE;
}
