/* SPDX-License-Identifier: GPL-2.0-or-later */
/* What a worker and the BPF sampler agree on, for interpreters whose frames are not on the native
 * stack. The worker describes an interpreter in plain numbers. The sampler then copies the
 * interpreter's frames and their names with each sample, since both may be gone a moment later. */
#pragma once

#include <linux/types.h>

#define TACHO_MAX_LANGUAGE_FRAMES 2048
#define TACHO_MAX_LANGUAGE_HEAP (128 * 1024)
#define TACHO_MAX_LANGUAGE_TEXT 4096 /* bytes of a name or a path */
#define TACHO_MAX_LINE_TABLE (32 * 1024)

enum
{
  TACHO_LANGUAGE_PYTHON,
  TACHO_LANGUAGE_PHP,
  TACHO_LANGUAGE_V8,
  TACHO_N_LANGUAGES,
};

/* tools/layouts/python.c says which member of CPython's each number stands for. The offset 0 is a
 * member that this version lacks, except where a member comes first in every version. */
typedef struct
{
  __u32 runtime_interpreters;
  __u32 interpreter_next;
  __u32 interpreter_threads;
  __u32 text_compact_mask;
  __u32 text_ascii_mask;
  __u8 text_width_shift;
  __u8 text_length;
  __u8 text_state;
  __u8 text_ascii_data;
  __u8 text_wide_data;
  __u8 thread_size; /* each size reaches as far as the members that are read */
  __u8 thread_previous;
  __u8 thread_next;
  __u8 thread_id;
  __u8 thread_frame;
  __u8 cframe_frame;
  __u8 cframe_previous;
  __u8 frame_size;
  __u8 frame_previous;
  __u8 frame_code;
  __u8 frame_instruction;
  __u8 frame_owner;
  __u8 frame_copy_index;
  __u8 frame_state;
  __u8 state_running;
  __u8 frame_generator;
  __u8 owner_generator;
  __u8 owner_entry;
  __u8 code_size;
  __u8 code_name;
  __u8 code_source;
  __u8 code_lines;
  __u8 code_first_line;
  __u8 code_instructions;
  __u8 code_first_traceable;
  __u8 code_copies;
  __u8 copies_entries;
  __u8 object_type;
  __u8 type_basic_size;
  __u8 type_flags;
  __u8 bytes_size;
  __u8 bytes_data;
  __u8 unused[7];
} TachoPythonLayout;

/* Likewise for tools/layouts/php.c. */
typedef struct
{
  __u32 globals_frame;
  __u32 frame_top_mask;
  __u32 function_trampoline_mask;
  __u32 function_closure_mask;
  __u16 generator_frame;
  __u16 generator_parent;
  __u8 frame_size;
  __u8 frame_instruction;
  __u8 frame_function;
  __u8 frame_this;
  __u8 frame_flags;
  __u8 frame_previous;
  __u8 function_common_size;
  __u8 function_size;
  __u8 function_flags;
  __u8 function_name;
  __u8 function_class;
  __u8 function_source;
  __u8 function_first_line;
  __u8 function_instructions;
  __u8 function_n_instructions;
  __u8 instruction_size;
  __u8 instruction_line;
  __u8 class_name;
  __u8 text_type;
  __u8 text_length;
  __u8 text_data;
  __u8 unused[3];
} TachoPhpLayout;

/* Likewise for tools/layouts/v8.py. */
typedef struct
{
  __u16 script_type;
  __u16 debug_info_type; /* if one can stand between a function and its script */
  __u8 function_shared;
  __u8 shared_script;
  __u8 shared_number;
  __u8 wasm_marker;
} TachoV8Layout;

/* These are the same in every version. A pointer to an object is one more than its address. */
#define TACHO_V8_MAP_TYPE 12
#define TACHO_V8_STRING_LENGTH 12
#define TACHO_V8_SCRIPT_SOURCE 8
#define TACHO_V8_SCRIPT_KIND 48
#define TACHO_V8_SCRIPT_OF_WASM 3
#define TACHO_V8_SCRIPT_ID 64
#define TACHO_V8_DEBUG_INFO_SCRIPT 24
#define TACHO_V8_FRAME_CONTEXT (-8) /* from the frame pointer; or the marker of a frame's type */
#define TACHO_V8_FRAME_FUNCTION (-16)

typedef struct
{
  __u64 id;               /* a hash of the rest; 0 for no interpreter */
  __u64 dynamic_elf_addr; /* by which the file is found in the dynamic linker's list */
  __u64 state_elf_addr;   /* of _PyRuntime or executor_globals; V8 needs none */
  union
  {
    TachoPythonLayout python;
    TachoPhpLayout php;
    TachoV8Layout v8;
  };
} TachoDescriptor;

/* An interpreter in one process. */
typedef struct
{
  TachoDescriptor descriptor;
  __u64 bias; /* its runtime addresses less its ELF addresses */
} TachoLoadedInterpreter;

enum
{
  TACHO_LANGUAGE_WHOLE,
  TACHO_LANGUAGE_TOO_DEEP,
  TACHO_LANGUAGE_BROKEN, /* an outer frame could not be read */
};

/* Each thread of Node's has a heap of its own, and the next may take over its memory. */
typedef struct
{
  __u64 key;      /* never the same for two threads */
  __u64 tid_addr; /* 0, or a place that holds the next for as long as the thread lives */
  __u32 tid;
  __u32 unused;
} TachoV8Thread;

/* A language stack is this head, its frames from the innermost on, and then a heap. */
typedef struct
{
  /* What the sampler went by. The worker believes the rest only if it is what the process maps. */
  __u64 interpreter_stamps[TACHO_N_LANGUAGES];

  union
  {
    /* PHP keeps its instruction in a register, and stores it only now and then. These are the
     * stored one and that of the sample's register, with their lines, if they are the leaf's. */
    struct
    {
      __u64 leaf_instructions[2];
      __u32 leaf_lines[2];
    };
    TachoV8Thread thread;
  };

  __u32 heap_size;
  __u16 n_frames;
  __u8 language;
  __u8 end;
} TachoLanguageHead;

enum
{
  TACHO_LANGUAGE_FRAME_ENTERED = 1 << 0, /* C code called it, so it has a native frame of its own */
  TACHO_LANGUAGE_FRAME_UNREAD = 1 << 1,
  TACHO_LANGUAGE_FRAME_BUILT_IN = 1 << 2,
  TACHO_LANGUAGE_FRAME_DELEGATES = 1 << 3, /* a run of these is stored from the outermost on */
};

typedef struct
{
  __u64 stack_runtime_addr; /* if it was entered: a place in that native frame, or 0 */
  __u32 name;               /* each of these three is an offset in the heap, or 0 */
  __u32 source;
  __u32 detail; /* Python's table of lines, or PHP's class */
  __u32 first_line;
  __s32 position; /* of Python's instruction, or PHP's line */
  __u32 flags;
} TachoLanguageFrame;

/* V8's frames are on the native stack. This comes in the place of a TachoLanguageFrame, for each
 * that the sampler has found there, stale ones included. The first few are guesses at the leaf,
 * which may have no frame yet or none any more. */
typedef struct
{
  __u64 fp;
  __u64 object;     /* its SharedFunctionInfo, or the instance of WebAssembly; 0 for neither */
  __u32 script_key; /* 0 for a built-in function, or TACHO_V8_WASM */
  __u32 number;     /* of the function in its script */
  __u32 pc;         /* the low half of an address inside its instruction */
  __u32 code_hash;  /* of the aligned block of code around that */
} TachoV8Frame;

enum
{
  TACHO_V8_GUESS_CALLED, /* the function in the register for that */
  TACHO_V8_GUESS_LEFT,   /* that of the frame just below the stack pointer */
  TACHO_V8_GUESS_OWN,    /* that of the frame pointer */
  TACHO_V8_GUESS_CALLER, /* the same, at the address on top of the stack or in the link register */
  TACHO_V8_N_GUESSES,
};

#define TACHO_V8_WASM 0xffffffffU
#define TACHO_V8_BLOCK_SIZE 16

/* A heap never uses a script's id again. The length of the source tells apart most scripts of two
 * heaps that an addon runs in one thread. */
static inline __u32
tacho_v8_get_script_key (__u64 id_member, __u32 length)
{
  return ((__u32) (id_member >> 32) + length * 0x9e3779b1U) % 0x80000000U + 1;
}

static inline __u32
tacho_v8_hash_block (const __u64 block[2])
{
  return (__u32) (((block[0] ^ block[0] >> 32) * 0x9e3779b97f4a7c15ULL +
                   (block[1] ^ block[1] >> 32) * 0xbf58476d1ce4e5b9ULL) >>
                  32);
}

/* In the heap. Its bytes follow, padded to 8. */
typedef struct
{
  __u32 size;
  __u16 character_size; /* of code points; 0 for plain bytes */
  __u16 is_cut;
} TachoLanguageText;

#define TACHO_MAX_LANGUAGE_STACK_SIZE                                                              \
  (sizeof (TachoLanguageHead) + TACHO_MAX_LANGUAGE_FRAMES * sizeof (TachoLanguageFrame) +          \
   TACHO_MAX_LANGUAGE_HEAP)

static inline __u64
tacho_interpreter_get_stamp (const TachoLoadedInterpreter *interpreter)
{
  return interpreter->descriptor.id +
         (interpreter->descriptor.state_elf_addr != 0 ? interpreter->bias : 0);
}
