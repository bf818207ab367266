/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Prints the row of symbolizer/runtimes/python/layouts.inc for the headers that it is built with.
 */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <internal/pycore_pystate.h>

#define MINOR PY_MINOR_VERSION
#if MINOR >= 9
#include <internal/pycore_interp.h>
#include <internal/pycore_runtime.h>
#endif
#if MINOR >= 14
#include <internal/pycore_interpframe.h>
#elif MINOR >= 11
#include <internal/pycore_frame.h>
#endif
#ifdef Py_GIL_DISABLED
#define IS_FREE_THREADED 1
#else
#define IS_FREE_THREADED 0
#endif

#include "print.h"

static unsigned
get_state_bits (PyASCIIObject text)
{
  unsigned bits;

  memcpy (&bits, &text.state, sizeof bits);
  return bits;
}

static void
print_objects (void)
{
  NUMBER (text_compact_mask, get_state_bits ((PyASCIIObject){ .state.compact = 1 }));
  NUMBER (text_ascii_mask, get_state_bits ((PyASCIIObject){ .state.ascii = 1 }));
  NUMBER (text_width_shift, __builtin_ctz (get_state_bits ((PyASCIIObject){ .state.kind = 1 })));
  OFFSET (text_length, PyASCIIObject, length);
  OFFSET (text_state, PyASCIIObject, state);
  NUMBER (text_ascii_data, sizeof (PyASCIIObject));
  NUMBER (text_wide_data, sizeof (PyCompactUnicodeObject));
  OFFSET (object_type, PyObject, ob_type);
  OFFSET (type_basic_size, PyTypeObject, tp_basicsize);
  OFFSET (type_flags, PyTypeObject, tp_flags);
  OFFSET (bytes_size, PyVarObject, ob_size);
  OFFSET (bytes_data, PyBytesObject, ob_sval);
}

static void
print_threads (void)
{
  OFFSET (runtime_interpreters, _PyRuntimeState, interpreters.head);
  OFFSET (interpreter_next, PyInterpreterState, next);
  NUMBER (thread_size, END_OF (PyThreadState, thread_id));
  OFFSET (thread_previous, PyThreadState, prev);
  OFFSET (thread_next, PyThreadState, next);
  OFFSET (thread_id, PyThreadState, thread_id);
#if MINOR <= 10
  OFFSET (interpreter_threads, PyInterpreterState, tstate_head);
  OFFSET (thread_frame, PyThreadState, frame);
#elif MINOR <= 12
  OFFSET (interpreter_threads, PyInterpreterState, threads.head);
  OFFSET (thread_frame, PyThreadState, cframe);
  OFFSET (cframe_frame, _PyCFrame, current_frame);
  OFFSET (cframe_previous, _PyCFrame, previous);
#else
  OFFSET (interpreter_threads, PyInterpreterState, threads.head);
  OFFSET (thread_frame, PyThreadState, current_frame);
#endif
}

static void
print_frames (void)
{
#if MINOR <= 9
  OFFSET (frame_state, PyFrameObject, f_executing);
  NUMBER (state_running, 1);
#elif MINOR == 10
  OFFSET (frame_state, PyFrameObject, f_stackdepth);
  NUMBER (state_running, 0xff); /* the loop sets it to -1 */
#endif
#if MINOR <= 10
  OFFSET (frame_generator, PyFrameObject, f_gen);
  OFFSET (frame_size, PyFrameObject, f_blockstack);
  OFFSET (frame_previous, PyFrameObject, f_back);
  OFFSET (frame_code, PyFrameObject, f_code);
  OFFSET (frame_instruction, PyFrameObject, f_lasti);
#else
  OFFSET (frame_size, _PyInterpreterFrame, localsplus);
  OFFSET (frame_previous, _PyInterpreterFrame, previous);
  OFFSET (frame_owner, _PyInterpreterFrame, owner);
  NUMBER (owner_generator, FRAME_OWNED_BY_GENERATOR);
#endif
#if MINOR >= 13
  OFFSET (frame_code, _PyInterpreterFrame, f_executable);
  OFFSET (frame_instruction, _PyInterpreterFrame, instr_ptr);
#elif MINOR >= 11
  OFFSET (frame_code, _PyInterpreterFrame, f_code);
  OFFSET (frame_instruction, _PyInterpreterFrame, prev_instr);
#endif
#if MINOR >= 14
  NUMBER (owner_entry, FRAME_OWNED_BY_INTERPRETER);
#elif MINOR >= 12
  NUMBER (owner_entry, FRAME_OWNED_BY_CSTACK);
#endif
#if MINOR >= 14 && IS_FREE_THREADED
  OFFSET (frame_copy_index, _PyInterpreterFrame, tlbc_index);
  OFFSET (code_copies, PyCodeObject, co_tlbc);
  OFFSET (copies_entries, _PyCodeArray, entries);
#endif
}

/* The size is the one that PyCode_Type states, by which a build is checked. */
static void
print_code (void)
{
  OFFSET (code_source, PyCodeObject, co_filename);
  OFFSET (code_first_line, PyCodeObject, co_firstlineno);
#if MINOR <= 9
  OFFSET (code_lines, PyCodeObject, co_lnotab);
#else
  OFFSET (code_lines, PyCodeObject, co_linetable);
#endif
#if MINOR <= 10
  NUMBER (code_size, sizeof (PyCodeObject));
  OFFSET (code_name, PyCodeObject, co_name);
#else
  OFFSET (code_size, PyCodeObject, co_code_adaptive);
  OFFSET (code_name, PyCodeObject, co_qualname);
  OFFSET (code_instructions, PyCodeObject, co_code_adaptive);
  OFFSET (code_first_traceable, PyCodeObject, _co_firsttraceable);
#endif
}

/* Where _PyRuntime states offsets itself, for debuggers. */
static void
print_statements (void)
{
#if MINOR >= 13
  OFFSET (free_threaded, _Py_DebugOffsets, free_threaded);
  OFFSET (runtime_interpreters, _Py_DebugOffsets, runtime_state.interpreters_head);
  OFFSET (interpreter_next, _Py_DebugOffsets, interpreter_state.next);
  OFFSET (interpreter_threads, _Py_DebugOffsets, interpreter_state.threads_head);
  OFFSET (thread_id, _Py_DebugOffsets, thread_state.thread_id);
  OFFSET (thread_frame, _Py_DebugOffsets, thread_state.current_frame);
  OFFSET (frame_owner, _Py_DebugOffsets, interpreter_frame.owner);
  OFFSET (code_lines, _Py_DebugOffsets, code_object.linetable);
#else
  NUMBER (free_threaded, 0);
#endif
}

int
main (void)
{
  printf ("  { /* %d.%d%s */\n", PY_MAJOR_VERSION, MINOR, IS_FREE_THREADED ? "t" : "");
  printf ("    .minor = %d,\n    .is_free_threaded = %d,\n", MINOR, IS_FREE_THREADED);
  puts ("    .layout = {");
  print_threads ();
  print_frames ();
  print_code ();
  print_objects ();
  puts ("    },\n    .stated_at = {");
  print_statements ();
  puts ("    },\n  },");
  return 0;
}
