/* SPDX-License-Identifier: GPL-2.0-or-later */
/* The interned strings, files, symbols, locations, stacks and tasks that events refer to.
 * Readers that share a dictionary give comparable ids. One thread at a time. */
#pragma once

#include "capture/reasons.h"

#define TACHO_MAX_NAME_LENGTH (1024 * 1024) /* longer strings are cut */
#define TACHO_MAX_STACK_DEPTH 65536
#define TACHO_MAX_INLINE_DEPTH 1024
#define TACHO_MAX_CALLEES 8
#define TACHO_MAX_ANCESTORS 64

/* Ids are dense, so they can index arrays. In every table, 0 is the empty or zeroed entry. */
typedef guint32 TachoId;

typedef enum
{
  TACHO_TABLE_STRINGS,
  TACHO_TABLE_FILES,
  TACHO_TABLE_SYMBOLS,
  TACHO_TABLE_LOCATIONS,
  TACHO_TABLE_STACKS,
  TACHO_TABLE_TASKS,
  TACHO_N_TABLES,
} TachoTable;

typedef enum
{
  TACHO_FILE_UNVERIFIED = 1 << 0,  /* named from a file that no build ID could vouch for */
  TACHO_FILE_INTERPRETER = 1 << 1, /* its native frames only run those of a language */
} TachoFileFlags;

typedef struct
{
  TachoId path;     /* string; "[kernel]", "[MODULE]", "[vdso]" and "[jit]" are not on disk */
  TachoId build_id; /* string of lower-case hex digits */
  guint32 flags;
} TachoFile;

/* One level of an inline chain. */
typedef struct
{
  TachoId function; /* string */
  TachoId source;   /* string */
  guint32 line;
  TachoId inlined_into; /* symbol, whose line is the call site; 0 in the real function */
  TachoId stamp;        /* string: the revision of the source; see capture/source-stamp.h */

  /* Strings that tell the function from its namesakes; see report/namesakes.h. */
  TachoId signature; /* the parameter list, if @function lacks it */
  TachoId declared;  /* "folder/file.c:12", or as much of that as is known */

  TachoId callee; /* symbol: what is called here; see docs/reference/capture-format.md */
} TachoSymbol;

/* Stored in captures: append only. */
typedef enum
{
  TACHO_CODE_NATIVE,
  TACHO_CODE_KERNEL,
  TACHO_CODE_JIT,
  TACHO_CODE_PYTHON, /* from here on, a language's function: its file is its source */
  TACHO_CODE_PHP,
  TACHO_CODE_JAVA, /* from here on, its runtime generates code */
  TACHO_CODE_JAVASCRIPT,
  TACHO_CODE_WEBASSEMBLY,
  TACHO_N_CODES,
} TachoCode;

/* Such as "python"; NULL for machine code. */
static inline const char *
tacho_code_get_language (guint32 code)
{
  static const char *const names[TACHO_N_CODES] = {
    [TACHO_CODE_PYTHON] = "python", "php", "java", "javascript", "webassembly"
  };

  return code < TACHO_N_CODES ? names[code] : NULL;
}

/* An address in code. The first four fields are its identity; the name may come later. */
typedef struct
{
  /* Inside the instruction, so one less than a return address. Kernel code has 0, to keep the
   * kernel's layout out of captures, and generated code has its runtime address. */
  guint64 elf_addr;
  guint64 variant; /* keeps apart what shares file and address; not stored */
  TachoId file;
  guint32 code;    /* TachoCode */
  TachoId symbol;  /* innermost; can be "file+0xSTART" beside a reason; 0 shows as "[unknown]" */
  guint32 unknown; /* TachoUnknown */
} TachoLocation;

/* A stack is its leaf and the stack of its callers, which always has a lower id. */
typedef struct
{
  TachoId caller;
  TachoId location;
} TachoStack;

#define TACHO_NO_UID G_MAXUINT32

/* A thread, as it was for some time. */
typedef struct
{
  gint32 pid;
  gint32 tid;
  guint32 owner;   /* the uid that may see it: 0 if setuid or not dumpable; or TACHO_NO_UID */
  TachoId comm;    /* string: the thread's name */
  TachoId process; /* string: the main thread's name */
  TachoId cgroup;  /* string: the path below the cgroup root; see capture/unit.h */
  TachoId host;    /* string */

  /* Older captures and imports lack these. */
  TachoId command; /* string: the arguments or the title of that moment, with secrets masked */
  TachoId user;    /* string: the name of @uid, or else its number */
  guint32 uid;     /* the real one; only with @user */
  TachoId parent;  /* task, with a lower id: the process that forked this one, as it was then */
  TachoId container_name; /* string */
  TachoId pod_name;       /* string */
} TachoTask;

typedef struct TachoDict TachoDict;

TachoDict *tacho_dict_new (void);
TachoDict *tacho_dict_ref (TachoDict *self);
void tacho_dict_unref (TachoDict *self);

/* Each returns the id of an equal entry, adding one if need be. */
TachoId tacho_dict_add_string (TachoDict *self, const char *text);
TachoId tacho_dict_add_file (TachoDict *self, const TachoFile *file);
TachoId tacho_dict_add_symbol (TachoDict *self, const TachoSymbol *symbol);
TachoId tacho_dict_add_location (TachoDict *self, const TachoLocation *location);
TachoId tacho_dict_add_stack (TachoDict *self, TachoId caller, TachoId location);
TachoId tacho_dict_add_task (TachoDict *self, const TachoTask *task);

/* With this bit, the location in one of the @stacks below is the id of a short stack, and stands
 * for all its frames. */
#define TACHO_SEVERAL_FRAMES 0x80000000U

/* Adds many stacks, much faster than one by one. Their callers are indexes into @stacks, of which
 * the first is the empty stack. @ids gets the id of each. */
void tacho_dict_add_stacks (TachoDict *self, const TachoStack *stacks, guint32 count, TachoId *ids);

/* The same for one of them, whose @caller is in the dictionary. */
TachoId tacho_dict_add_call (TachoDict *self, TachoId caller, TachoId location);

/* Adds a location that is only a name, as in folded text. */
TachoId tacho_dict_add_named_location (TachoDict *self, TachoId file, TachoCode code,
                                       TachoId symbol);

/* Gives a location a better name. Writers pass it on, even if they stored the old one. */
void tacho_dict_name_location (TachoDict *self, TachoId location, TachoId symbol,
                               TachoUnknown unknown);

/* Every location that was given a name, in order. Borrowed until the next one is. */
const TachoId *tacho_dict_get_renamed (const TachoDict *self, gsize *count);

/* Strings last as long as the dictionary; other entries until the next addition to their table. */
const char *tacho_dict_string (const TachoDict *self, TachoId id);
const TachoFile *tacho_dict_file (const TachoDict *self, TachoId id);
const TachoSymbol *tacho_dict_symbol (const TachoDict *self, TachoId id);
const TachoLocation *tacho_dict_location (const TachoDict *self, TachoId id);
const TachoStack *tacho_dict_stack (const TachoDict *self, TachoId id);
const TachoTask *tacho_dict_task (const TachoDict *self, TachoId id);

/* One more than the highest id. */
guint32 tacho_dict_count (const TachoDict *self, TachoTable table);

/* The memory in use, in bytes. */
gsize tacho_dict_size (const TachoDict *self);

G_DEFINE_AUTOPTR_CLEANUP_FUNC (TachoDict, tacho_dict_unref)

/* Whether any symbol says what is called there. */
gboolean tacho_dict_has_callees (const TachoDict *self);

typedef enum
{
  TACHO_HIDE_CALLEES = 1 << 0,
  TACHO_HIDE_COMMANDS = 1 << 1,
  TACHO_HIDE_PARENTS = 1 << 2,
} TachoHidden;

/* From now on, writers leave that out. */
void tacho_dict_hide (TachoDict *self, TachoHidden what);
gboolean tacho_dict_hides (const TachoDict *self, TachoHidden what);
