/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Prints the row of symbolizer/runtimes/php/layouts.inc for the headers that it is built with. */
#include <main/php.h>

#include <Zend/zend_generators.h>

#include "print.h"

/* collector/bpf/php.bpf.c takes these for granted. */
_Static_assert(offsetof (zend_function, type) == 0, "a function starts with its type");
_Static_assert(ZEND_INTERNAL_FUNCTION == 1 && ZEND_USER_FUNCTION == 2 && ZEND_EVAL_CODE == 4,
               "the types of functions");
_Static_assert(IS_STRING == 6 && IS_OBJECT == 8 && GC_INFO_SHIFT == 10, "the types of values");

int
main (void)
{
  printf ("  { /* %d.%d */\n", PHP_MAJOR_VERSION, PHP_MINOR_VERSION);
  printf ("    .major = %d,\n    .minor = %d,\n", PHP_MAJOR_VERSION, PHP_MINOR_VERSION);
  puts ("    .layout = {");
  OFFSET (globals_frame, zend_executor_globals, current_execute_data);
  NUMBER (frame_top_mask, ZEND_CALL_TOP);
  NUMBER (frame_size, END_OF (zend_execute_data, prev_execute_data));
  OFFSET (frame_instruction, zend_execute_data, opline);
  OFFSET (frame_function, zend_execute_data, func);
  OFFSET (frame_this, zend_execute_data, This.value);
  OFFSET (frame_flags, zend_execute_data, This.u1.type_info);
  OFFSET (frame_previous, zend_execute_data, prev_execute_data);
  NUMBER (function_trampoline_mask, ZEND_ACC_CALL_VIA_TRAMPOLINE);
  NUMBER (function_closure_mask, ZEND_ACC_CLOSURE);
  NUMBER (function_common_size, END_OF (zend_function, common.scope));
  NUMBER (function_size, END_OF (zend_op_array, line_start));
  OFFSET (function_flags, zend_function, common.fn_flags);
  OFFSET (function_name, zend_function, common.function_name);
  OFFSET (function_class, zend_function, common.scope);
  OFFSET (function_source, zend_op_array, filename);
  OFFSET (function_first_line, zend_op_array, line_start);
  OFFSET (function_instructions, zend_op_array, opcodes);
  OFFSET (function_n_instructions, zend_op_array, last);
  NUMBER (instruction_size, sizeof (zend_op));
  OFFSET (instruction_line, zend_op, lineno);
  OFFSET (generator_frame, zend_generator, execute_data);
  OFFSET (generator_parent, zend_generator, node.parent);
  OFFSET (class_name, zend_class_entry, name);
  OFFSET (text_type, zend_string, gc.u.type_info);
  OFFSET (text_length, zend_string, len);
  OFFSET (text_data, zend_string, val);
  puts ("    },\n  },");
  return 0;
}
