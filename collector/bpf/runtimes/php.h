/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Copies the frames of a request out of PHP. */
#pragma once

#include "collector/bpf/runtimes/language-frames.h"

#define PHP(self) (&(self)->image.interpreters[TACHO_LANGUAGE_PHP])
#define PHP_LAYOUT(self) (&PHP (self)->descriptor.php)

#define PHP_BUILT_IN 1 /* the types of functions */
#define PHP_USER 2
#define PHP_EVAL 4
#define PHP_STRING 6 /* and of values */
#define PHP_OBJECT 8
#define PHP_STRING_FLAGS 0x3f0

/* A string that was freed has a pointer in the place of its type. */
__noinline __u32
add_php_text (LanguageStack *self, __u64 object)
{
  const TachoPhpLayout *layout;
  __u32 offset;

  if (self == NULL)
    return 0;
  layout = PHP_LAYOUT (self);
  offset = recall_text (self, object);
  if (offset != 0 || !read_block (self, object, layout->text_data) ||
      (MEMBER (__u32, self, layout->text_type) & ~PHP_STRING_FLAGS) != PHP_STRING)
    return offset;
  return add_name (self, object, object + layout->text_data,
                   MEMBER (__u64, self, layout->text_length), 0);
}

/* For the function in the block. 0 unless @instruction is one of its own. */
static __always_inline __u32
read_php_line (LanguageStack *self, __u64 instruction)
{
  const TachoPhpLayout *layout = PHP_LAYOUT (self);
  __u64 offset = instruction - MEMBER (__u64, self, layout->function_instructions);

  if (offset >=
      (__u64) MEMBER (__u32, self, layout->function_n_instructions) * layout->instruction_size)
    return 0;
  return user_word (instruction + layout->instruction_line);
}

/* Fills @self->frame. Returns whether there is anything to show: PHP also has frames without a
 * function, and that of an included file outlives its code for a moment. */
__noinline int
read_php_function (LanguageStack *self, __u64 function, __u64 instruction)
{
  const TachoPhpLayout *layout;
  __u64 name, class, source;
  __u32 flags;
  __u8 type;

  if (self == NULL || function == 0)
    return false;
  layout = PHP_LAYOUT (self);
  self->frame = (TachoLanguageFrame){ .flags = TACHO_LANGUAGE_FRAME_UNREAD };
  if (!read_block (self, function, layout->function_size) &&
      !(read_block (self, function, layout->function_common_size) &&
        self->block[0] == PHP_BUILT_IN))
    return true;
  type = self->block[0];
  name = MEMBER (__u64, self, layout->function_name);
  class = MEMBER (__u64, self, layout->function_class);
  source = MEMBER (__u64, self, layout->function_source);
  flags = MEMBER (__u32, self, layout->function_flags);

  /* A trampoline to __call has the name that was called, which is the program's data. A closure of
   * one has it too, and passes for a built-in method. */
  if ((type == PHP_BUILT_IN ? name == 0 : type != PHP_USER && type != PHP_EVAL) ||
      (flags & layout->function_trampoline_mask) ||
      (type == PHP_BUILT_IN && class != 0 && (flags & layout->function_closure_mask)))
    return false;
  if (type == PHP_BUILT_IN)
    self->frame.flags |= TACHO_LANGUAGE_FRAME_BUILT_IN;
  else
    {
      self->frame.first_line = MEMBER (__u32, self, layout->function_first_line);
      self->frame.position = read_php_line (self, instruction);
      if (self->head.n_frames == 0)
        {
          self->head.leaf_instructions[0] = instruction;
          self->head.leaf_lines[0] = self->frame.position;
          self->head.leaf_instructions[1] = self->interpreter_ip;
          self->head.leaf_lines[1] = read_php_line (self, self->interpreter_ip);
        }
      if ((self->frame.source = add_php_text (self, source)) == 0)
        return true;
    }
  if (name != 0 && (self->frame.name = add_php_text (self, name)) == 0)
    return true;
  if (name != 0 && class != 0 &&
      (self->frame.detail = add_php_text (self, user_word (class + layout->class_name))) == 0)
    return true;
  self->frame.flags &= ~TACHO_LANGUAGE_FRAME_UNREAD;
  return true;
}

/* One frame without a function stands for all generators that wait in `yield from`. It holds the
 * outermost, whose parents lead to the one that runs. */
static __always_inline int
read_php_generator (LanguageStack *self)
{
  const TachoPhpLayout *layout = PHP_LAYOUT (self);
  __u64 frame = user_word (self->generator + layout->generator_frame);

  self->generator = user_word (self->generator + layout->generator_parent);
  if (self->generator == 0 || !read_block (self, frame, layout->frame_size) ||
      !read_php_function (self, MEMBER (__u64, self, layout->frame_function),
                          MEMBER (__u64, self, layout->frame_instruction) -
                              layout->instruction_size))
    return 0;
  self->frame.flags |= TACHO_LANGUAGE_FRAME_DELEGATES;
  return push_frame (self);
}

/* Returns 1 at the end. */
__noinline int
read_php_frame (LanguageStack *self)
{
  const TachoPhpLayout *layout;
  __u64 function;
  __u32 flags;

  if (self == NULL)
    return 1;
  layout = PHP_LAYOUT (self);
  if (self->generator != 0)
    return read_php_generator (self);
  if (self->next_frame == 0)
    return end_stack (self, TACHO_LANGUAGE_WHOLE);
  if (!read_block (self, self->next_frame, layout->frame_size))
    return end_stack (self, TACHO_LANGUAGE_BROKEN);
  self->next_frame = MEMBER (__u64, self, layout->frame_previous);
  function = MEMBER (__u64, self, layout->frame_function);
  flags = MEMBER (__u32, self, layout->frame_flags);
  if (function == 0 && (__u8) flags == PHP_OBJECT)
    self->generator = MEMBER (__u64, self, layout->frame_this);
  if (!read_php_function (self, function, MEMBER (__u64, self, layout->frame_instruction)))
    return 0;
  if ((flags & layout->frame_top_mask) && !(self->frame.flags & TACHO_LANGUAGE_FRAME_BUILT_IN))
    self->frame.flags |= TACHO_LANGUAGE_FRAME_ENTERED;
  return push_frame (self);
}

static long
step_in_php (__u64 index, void *data)
{
  return as_loop_result (read_php_frame (((LanguageContext *) data)->stack));
}

/* The globals are the whole process's. A worker takes them only for a thread that is inside PHP. */
static __always_inline void
read_php (LanguageStack *self)
{
  LanguageContext context = { self };

  if (begin_language (self, TACHO_LANGUAGE_PHP))
    {
      self->generator = 0;
      self->next_frame = user_word (PHP (self)->bias + PHP (self)->descriptor.state_elf_addr +
                                    PHP_LAYOUT (self)->globals_frame);
      self->head.end = TACHO_LANGUAGE_BROKEN; /* if its links lead in a circle */
      bpf_loop (MAX_STEPS, step_in_php, &context, 0);
    }
}
