/* SPDX-License-Identifier: GPL-2.0-or-later */
/* An old return address stays in the link register after a call, and in a new frame until the
 * prologue overwrites it. Either would pass for the caller. So the code is run from the sample's
 * registers, along every branch, until an instruction shows where the true one is. */
#include "symbolizer/runtimes/hotspot/arm64-follow.h"

#define WORD TACHO_JVM_WORD
#define SIZE TACHO_ARM64_SIZE
#define FP TACHO_ARM64_FP
#define LINK TACHO_ARM64_LINK
#define SP TACHO_ARM64_SP
#define CALLER_SP TACHO_JVM_ARM64_CALLER_SP
#define THROWING_IP 3 /* takes the return address while an exception is handled */
#define SAVED_LINK 19 /* of code that makes a call without making a frame */

#define BITS(lowest, count) tacho_arm64_bits (word, lowest, count)
#define RD BITS (0, 5)
#define RN BITS (5, 5)
#define RT2 BITS (10, 5)

#define MOV_OPERANDS_SP 0x910003f4 /* mov x20, sp */
#define MOV_LINK_SAVED 0xaa1303fe  /* mov x30, x19 */
#define POLL 0xb940001f            /* ldr wzr, [xN] */

#define MAX_INSTRUCTIONS 4096
#define MAX_TARGETS 128
#define MAX_WAITING_PATHS 16

/* A register is 0 where its value is not known. */
typedef struct
{
  guint64 ip;
  guint64 regs[SP + 1];
} Path;

typedef struct
{
  TachoJvmStep *step;
  TachoJvmCodeKind kind;
  guint n_instructions, n_targets, n_waiting;
  guint64 targets[MAX_TARGETS];
  Path waiting[MAX_WAITING_PATHS];
} Search;

typedef enum
{
  GOES_ON,
  ENDS,
  FINDS_CALLER,
} Outcome;

guint32
tacho_jvm_arm64_fetch (const TachoJvmStep *self, guint64 runtime_addr)
{
  guint32 word = 0;

  if (runtime_addr % SIZE == 0)
    memcpy (&word,
            tacho_jvm_get_code (self, runtime_addr)->bytes + runtime_addr % TACHO_CODE_PAGE_SIZE,
            sizeof word);
  return word;
}

/* The interpreter and the call stub find their frames by the frame pointer. They keep room below
 * their operands, which a callee takes over, so their stack pointer can be below the callee's. */
gboolean
tacho_jvm_arm64_try_caller (TachoJvmStep *self, guint64 ip, guint64 sp, guint64 min_sp, guint64 fp)
{
  if (tacho_jvm_is_interpreter (self->jvm, ip) || ip == self->jvm->call_stub_return)
    sp = min_sp;
  return sp >= min_sp && tacho_jvm_try_caller (self, ip, sp, fp);
}

static Outcome
try_return (Search *self, guint64 ip, guint64 sp, guint64 fp)
{
  return tacho_jvm_arm64_try_caller (self->step, ip, sp, self->step->sp, fp) ? FINDS_CALLER : ENDS;
}

static Outcome
try_frame (Search *self, guint64 end)
{
  return end != 0 && tacho_jvm_try_frame (self->step, end, end) ? FINDS_CALLER : ENDS;
}

static guint64
add (guint64 value, gint64 amount)
{
  return value != 0 ? value + (guint64) amount : 0;
}

/* In the two bits of @mode, 1 moves the base register after the access and 3 before. */
static guint64
index_base (Path *path, guint base, gint64 offset, guint mode)
{
  guint64 before = path->regs[base], after = add (before, offset);

  if (mode % 2 == 1)
    path->regs[base] = after;
  return mode == 1 ? before : after;
}

/* Stubs that set the frame pointer change it only to restore it from among their saved registers.
 */
static void
forget (Path *path, guint reg)
{
  if (reg != SP && reg != FP)
    path->regs[reg] = 0;
}

/* A frame ends with the pair that holds the return address: next to the frame pointer, or next to
 * an exception in x0 while the JVM seeks a handler. */
static Outcome
transfer_pair (Search *self, Path *path, guint32 word)
{
  gboolean is_load = BITS (22, 1) != 0, is_vector = BITS (26, 1) != 0;
  gint64 size = is_vector ? 4 << BITS (30, 2) : 4 << BITS (31, 1);
  guint64 address =
      index_base (path, RN, tacho_arm64_signed_bits (word, 15, 7) * size, BITS (23, 2));
  guint64 end = add (address, 2 * WORD);
  gboolean is_record =
      RD == FP &&
      (RT2 == LINK || (RT2 == THROWING_IP && is_load && self->kind == TACHO_JVM_CODE_STUB));
  gboolean has_exception = (RD == 0 && RT2 == LINK) || (RD == LINK && RT2 == 0);

  if (is_vector)
    return GOES_ON;
  if (self->kind == TACHO_JVM_CODE_INTERPRETER && word == TACHO_JVM_ARM64_STORE_CALLER_SP)
    return try_return (self, path->regs[LINK], path->regs[CALLER_SP], self->step->fp);
  if (RN == SP && has_exception && self->kind != TACHO_JVM_CODE_METHOD)
    return try_return (self,
                       is_load ? tacho_jvm_read_stack (self->step, address + (RT2 == LINK) * WORD)
                               : path->regs[LINK],
                       end, path->regs[FP]);
  if (RN == SP && is_record && self->kind != TACHO_JVM_CODE_INTERPRETER)
    return is_load ? try_frame (self, end)
                   : try_return (self, path->regs[LINK], end, path->regs[FP]);
  if (is_load)
    {
      forget (path, RD);
      forget (path, RT2);
    }
  return is_load && is_record ? ENDS : GOES_ON;
}

static void
transfer_one (Path *path, guint32 word)
{
  if ((word & 0x3b200000) == 0x38000000)
    index_base (path, RN, tacho_arm64_signed_bits (word, 12, 9), BITS (10, 2));
  else if ((word & 0xbe800000) == 0x0c800000) /* ld1 and its kind, when they move their base */
    path->regs[RN] = 0;
  if (!BITS (26, 1) && (BITS (22, 2) != 0 || BITS (21, 1) || !BITS (29, 1)))
    forget (path, RD);
}

static void
calculate (Path *path, guint32 word)
{
  gint64 number = (gint64) BITS (10, 12) << (BITS (22, 1) * 12);

  if ((word & 0xbf800000) == 0x91000000) /* add, sub */
    path->regs[RD] = add (path->regs[RN], BITS (30, 1) ? -number : number);
  else if ((word & 0xfffffc00) == 0x927cec00) /* and, with -16 */
    path->regs[RD] = path->regs[RN] & ~(2 * WORD - 1);
  else if ((word & 0xffe0ffe0) == 0xaa0003e0 && RD != SP) /* mov */
    path->regs[RD] = BITS (16, 5) != SP ? path->regs[BITS (16, 5)] : 0;
  else if ((word & 0x3fe00000) == 0x0b200000 || (word & 0xffa0f800) == 0x04205000)
    path->regs[RD] = 0; /* add and sub in the form that allows sp, and addvl */
  else if ((word & 0x0e000000) != 0x0e000000)
    forget (path, RD);
}

/* Wherever the JVM may stop a method to walk its stack, the frame has its fixed size. */
static gboolean
is_recorded (Search *self, guint64 ip)
{
  TachoJvmStep *step = self->step;
  TachoJvmBlob *blob = self->kind == TACHO_JVM_CODE_METHOD
                           ? tacho_jvm_find_blob (step->jvm, ip - 1, step->walk->time_ns)
                           : NULL;

  return blob != NULL && tacho_jvm_find_site (step->jvm, blob, ip, TRUE).is_recorded;
}

static Outcome
execute (Search *self, Path *path, guint32 word)
{
  if ((word & 0xfffffc1f) == POLL && is_recorded (self, path->ip - SIZE))
    return try_frame (self, add (path->regs[SP], self->step->frame_size));
  if (word == MOV_LINK_SAVED && self->kind == TACHO_JVM_CODE_STUB)
    return try_return (self, path->regs[SAVED_LINK], path->regs[SP], path->regs[FP]);
  if ((word & 0x3a000000) == 0x28000000)
    return transfer_pair (self, path, word);
  if ((word & 0x0a000000) == 0x08000000)
    transfer_one (path, word);
  else
    calculate (path, word);
  return GOES_ON;
}

static Outcome
call (Search *self, Path *path)
{
  if (is_recorded (self, path->ip))
    return try_frame (self, add (path->regs[SP], self->step->frame_size));
  memset (path->regs, 0, SAVED_LINK * sizeof *path->regs);
  path->regs[LINK] = 0;
  return GOES_ON;
}

/* An adapter that has made room for the interpreter's operands has the old stack pointer in x13.
 * The interpreter's entries for mathematics return by a jump. */
static Outcome
jump_away (Search *self, const Path *path, guint32 word)
{
  gboolean has_moved_sp =
      tacho_jvm_arm64_fetch (self->step, path->ip - 3 * SIZE) == MOV_OPERANDS_SP;

  if (self->kind == TACHO_JVM_CODE_LINK)
    return try_return (self, path->regs[LINK], path->regs[has_moved_sp ? CALLER_SP : SP],
                       path->regs[FP]);
  if (self->kind == TACHO_JVM_CODE_INTERPRETER && BITS (31, 1) && (RN == LINK || RN == SAVED_LINK))
    return try_return (self, path->regs[RN], path->regs[SP], path->regs[FP]);
  return ENDS;
}

static gboolean
is_inside (const Search *self, guint64 ip)
{
  return self->kind == TACHO_JVM_CODE_INTERPRETER
             ? tacho_jvm_is_interpreter (self->step->jvm, ip)
             : ip - self->step->blob_start < self->step->blob_size;
}

static gboolean
visit (Search *self, guint64 target)
{
  for (guint i = 0; i < self->n_targets; i++)
    if (self->targets[i] == target)
      return FALSE;
  if (self->n_targets == MAX_TARGETS)
    return FALSE;
  self->targets[self->n_targets++] = target;
  return TRUE;
}

static Outcome
run_one (Search *self, Path *path)
{
  guint32 word = tacho_jvm_arm64_fetch (self->step, path->ip);
  guint64 target;
  TachoFlow flow = tacho_arm64_get_flow (word, path->ip, &target);

  /* HotSpot also jumps by a branch whose condition is "always". */
  if (flow == TACHO_FLOW_BRANCH && (word & 0xff00001e) == 0x5400000e)
    flow = TACHO_FLOW_JUMP;
  path->ip += SIZE;
  switch (flow)
    {
    case TACHO_FLOW_ON:
      return execute (self, path, word);
    case TACHO_FLOW_CALL:
      return call (self, path);
    case TACHO_FLOW_BRANCH:
      if (self->n_waiting < MAX_WAITING_PATHS && visit (self, target))
        {
          self->waiting[self->n_waiting] = *path;
          self->waiting[self->n_waiting++].ip = target;
        }
      return GOES_ON;
    case TACHO_FLOW_JUMP:
      if (!is_inside (self, target))
        return jump_away (self, path, word);
      path->ip = target;
      return visit (self, target) ? GOES_ON : ENDS;
    case TACHO_FLOW_RETURN:
      return try_return (self, path->regs[LINK], path->regs[SP], path->regs[FP]);
    default:
      return ENDS;
    }
}

gboolean
tacho_jvm_arm64_follow (TachoJvmStep *step, TachoJvmCodeKind kind)
{
  Search self;
  Path path = { .ip = step->ip };

  self.step = step;
  self.kind = kind;
  self.n_instructions = self.n_targets = self.n_waiting = 0;
  for (guint reg = 0; reg <= SP; reg++)
    path.regs[reg] = tacho_jvm_get_reg (step, reg);
  if (step->regs->is_sp_low)
    path.regs[SP] = 0;
  while (self.n_instructions++ < MAX_INSTRUCTIONS)
    {
      Outcome outcome = is_inside (&self, path.ip) ? run_one (&self, &path) : ENDS;

      if (outcome == FINDS_CALLER)
        return TRUE;
      if (outcome == ENDS && self.n_waiting == 0)
        break;
      if (outcome == ENDS)
        path = self.waiting[--self.n_waiting];
    }
  return FALSE;
}
