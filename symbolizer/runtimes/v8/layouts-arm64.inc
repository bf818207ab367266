/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each row is what tools/layouts/print-row printed for a build of that version. */
{ 10, 2, { .script_type=170, .debug_info_type=156, .function_shared=24, .shared_script=32,
  .shared_number=52, .wasm_marker=8 }, .shared_type=257, .wrapper_type=0, .scope_type=256,
  .bytecode_type=195, .interpreter_data_type=162, .code_type=240, .stream_type=240, .bytes_type=194,
  .trusted_bytes_type=194, .shared_scope=16, .scope_variables=4, .bytecode_positions=32,
  .bytecode_data=56, .stream_data=96, .code_data=16, .code_stream=24, .code_flags=48, .code_size=40,
  .regexp_kind=3, .baseline_kind=11, .data_literals=2, .data_shared=6, .data_inlinings=7,
  .position_flag_bits=0, .module_bytes=312, .module_codes=440, .wasm_size=32, .wasm_index=48,
  .module_path={208,24,8,24}, .bytecode_sizes=
  "bbbbbcdeffgcbcbbbbbceecccdcccbbbcdddecceeceedeedddeeeeefcddddddddddddddddddddddddccccbbbcccffefg"
  "fdefffgeeffddddddddccccbeebcebedecddddbbbdccccccccccccccccccccccecddfcbbbbcbbcefeebccbbbbbbbbbbb"
  "bbbbbbbbbbbdfhjhjdbdbbbbbdhhdddfdddbbbcfffhddhhdhhehhfffhhhhhidffffffffffffffffffffffffddddbbbdd"
  "djjhjljfhjjhjggjjffffffffddddbggbdgbgfgdffffbbbfddddddddddddddddddddddhdffjdbbbbdbbdhjhhbddbbbbb"
  "bbbbbbbbbbbbbbbbbfjnrlpfbfbbbbbfnnfffjfffbbbcjjjnffnnfnngnnjjjnnnnnofjjjjjjjjjjjjjjjjjjjjjjjjfff"
  "fbbbfffrrnrvrjnrrlpkkrrjjjjjjjjffffbkkbfkbkjkfjjjjbbbjffffffffffffffffffffffnfjjrfbbbbfbbfnrnnbf"
  "fbbbbbbbbbbbbbbbbb"
},
{ 11, 3, { .script_type=167, .debug_info_type=153, .function_shared=24, .shared_script=32,
  .shared_number=52, .wasm_marker=8 }, .shared_type=262, .wrapper_type=0, .scope_type=261,
  .bytecode_type=191, .interpreter_data_type=159, .code_type=245, .stream_type=252, .bytes_type=190,
  .trusted_bytes_type=190, .shared_scope=16, .scope_variables=4, .bytecode_positions=32,
  .bytecode_data=54, .stream_data=16, .code_data=16, .code_stream=32, .code_flags=48, .code_size=56,
  .regexp_kind=3, .baseline_kind=11, .data_literals=2, .data_shared=6, .data_inlinings=7,
  .position_flag_bits=0, .module_bytes=200, .module_codes=328, .wasm_size=24, .wasm_index=44,
  .module_path={208,24,8,24}, .bytecode_sizes=
  "bbbbbcdeffgcbcbbbbbceecccdcccbbbcdddecceeceedeedddeeefefddddddddddddddddddddddddccccbbbccceffefg"
  "fdefffgeeffddddddddccccbfebcebedecddddbbbeccccccccccccccccccccccecddfcbbbbcbbcefeebccbbbbbbbbbbb"
  "bbbbbbbbbbbdfhjhjdbdbbbbbdhhdddfdddbbbcfffhddhhdhhehhfffhhhihiffffffffffffffffffffffffddddbbbddd"
  "hjjhjljfhjjhjggjjffffffffddddbhgbdgbgfgdffffbbbhddddddddddddddddddddddhdffjdbbbbdbbdhjhhbddbbbbb"
  "bbbbbbbbbbbbbbbbbfjnrlpfbfbbbbbfnnfffjfffbbbcjjjnffnnfnngnnjjjnnnonojjjjjjjjjjjjjjjjjjjjjjjjffff"
  "bbbfffnrrnrvrjnrrlpkkrrjjjjjjjjffffblkbfkbkjkfjjjjbbbnffffffffffffffffffffffnfjjrfbbbbfbbfnrnnbf"
  "fbbbbbbbbbbbbbbbbb"
},
