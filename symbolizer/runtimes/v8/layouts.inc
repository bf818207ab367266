/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Each row is what tools/layouts/print-row printed for a build of that version. */
{ 10, 2, { .script_type=170, .debug_info_type=156, .function_shared=24, .shared_script=32,
  .shared_number=52, .wasm_marker=8 }, .shared_type=257, .wrapper_type=0, .scope_type=256,
  .bytecode_type=195, .interpreter_data_type=162, .code_type=240, .stream_type=240, .bytes_type=194,
  .trusted_bytes_type=194, .shared_scope=16, .scope_variables=4, .bytecode_positions=32,
  .bytecode_data=56, .stream_data=128, .code_data=16, .code_stream=24, .code_flags=48,
  .code_size=40, .regexp_kind=3, .baseline_kind=11, .data_literals=2, .data_shared=6,
  .data_inlinings=7, .position_flag_bits=0, .module_bytes=312, .module_codes=432, .wasm_size=32,
  .wasm_index=48, .module_path={208,24,8,24}, .bytecode_sizes=
  "bbbbbcdeffgcbcbbbbbceecccdcccbbbcdddecceeceedeedddeeeeefcddddddddddddddddddddddddccccbbbcccffefg"
  "fdefffgeeffddddddddccccbeebcebedecddddbbbdccccccccccccccccccccccecddfcbbbbcbbcefeebccbbbbbbbbbbb"
  "bbbbbbbbbbbdfhjhjdbdbbbbbdhhdddfdddbbbcfffhddhhdhhehhfffhhhhhidffffffffffffffffffffffffddddbbbdd"
  "djjhjljfhjjhjggjjffffffffddddbggbdgbgfgdffffbbbfddddddddddddddddddddddhdffjdbbbbdbbdhjhhbddbbbbb"
  "bbbbbbbbbbbbbbbbbfjnrlpfbfbbbbbfnnfffjfffbbbcjjjnffnnfnngnnjjjnnnnnofjjjjjjjjjjjjjjjjjjjjjjjjfff"
  "fbbbfffrrnrvrjnrrlpkkrrjjjjjjjjffffbkkbfkbkjkfjjjjbbbjffffffffffffffffffffffnfjjrfbbbbfbbfnrnnbf"
  "fbbbbbbbbbbbbbbbbb"
},
{ 10, 8, { .script_type=168, .debug_info_type=154, .function_shared=24, .shared_script=32,
  .shared_number=52, .wasm_marker=8 }, .shared_type=254, .wrapper_type=0, .scope_type=253,
  .bytecode_type=192, .interpreter_data_type=160, .code_type=237, .stream_type=237, .bytes_type=191,
  .trusted_bytes_type=191, .shared_scope=16, .scope_variables=4, .bytecode_positions=32,
  .bytecode_data=54, .stream_data=128, .code_data=16, .code_stream=24, .code_flags=48,
  .code_size=40, .regexp_kind=3, .baseline_kind=11, .data_literals=2, .data_shared=6,
  .data_inlinings=7, .position_flag_bits=0, .module_bytes=312, .module_codes=432, .wasm_size=32,
  .wasm_index=48, .module_path={216,24,8,24}, .bytecode_sizes=
  "bbbbbcdeffgcbcbbbbbceecccdcccbbbcdddecceeceedeedddeeeeefddddddddddddddddddddddddccccbbbccceffefg"
  "fdefffgeeffddddddddccccbfebcebedecddddbbbeccccccccccccccccccccccecddfcbbbbcbbcefeebccbbbbbbbbbbb"
  "bbbbbbbbbbbdfhjhjdbdbbbbbdhhdddfdddbbbcfffhddhhdhhehhfffhhhhhiffffffffffffffffffffffffddddbbbddd"
  "hjjhjljfhjjhjggjjffffffffddddbhgbdgbgfgdffffbbbhddddddddddddddddddddddhdffjdbbbbdbbdhjhhbddbbbbb"
  "bbbbbbbbbbbbbbbbbfjnrlpfbfbbbbbfnnfffjfffbbbcjjjnffnnfnngnnjjjnnnnnojjjjjjjjjjjjjjjjjjjjjjjjffff"
  "bbbfffnrrnrvrjnrrlpkkrrjjjjjjjjffffblkbfkbkjkfjjjjbbbnffffffffffffffffffffffnfjjrfbbbbfbbfnrnnbf"
  "fbbbbbbbbbbbbbbbbb"
},
{ 11, 3, { .script_type=167, .debug_info_type=153, .function_shared=24, .shared_script=32,
  .shared_number=52, .wasm_marker=8 }, .shared_type=262, .wrapper_type=0, .scope_type=261,
  .bytecode_type=191, .interpreter_data_type=159, .code_type=245, .stream_type=252, .bytes_type=190,
  .trusted_bytes_type=190, .shared_scope=16, .scope_variables=4, .bytecode_positions=32,
  .bytecode_data=54, .stream_data=16, .code_data=16, .code_stream=32, .code_flags=48, .code_size=56,
  .regexp_kind=3, .baseline_kind=11, .data_literals=2, .data_shared=6, .data_inlinings=7,
  .position_flag_bits=0, .module_bytes=200, .module_codes=320, .wasm_size=24, .wasm_index=44,
  .module_path={208,24,8,24}, .bytecode_sizes=
  "bbbbbcdeffgcbcbbbbbceecccdcccbbbcdddecceeceedeedddeeefefddddddddddddddddddddddddccccbbbccceffefg"
  "fdefffgeeffddddddddccccbfebcebedecddddbbbeccccccccccccccccccccccecddfcbbbbcbbcefeebccbbbbbbbbbbb"
  "bbbbbbbbbbbdfhjhjdbdbbbbbdhhdddfdddbbbcfffhddhhdhhehhfffhhhihiffffffffffffffffffffffffddddbbbddd"
  "hjjhjljfhjjhjggjjffffffffddddbhgbdgbgfgdffffbbbhddddddddddddddddddddddhdffjdbbbbdbbdhjhhbddbbbbb"
  "bbbbbbbbbbbbbbbbbfjnrlpfbfbbbbbfnnfffjfffbbbcjjjnffnnfnngnnjjjnnnonojjjjjjjjjjjjjjjjjjjjjjjjffff"
  "bbbfffnrrnrvrjnrrlpkkrrjjjjjjjjffffblkbfkbkjkfjjjjbbbnffffffffffffffffffffffnfjjrfbbbbfbbfnrnnbf"
  "fbbbbbbbbbbbbbbbbb"
},
{ 11, 8, { .script_type=167, .debug_info_type=0, .function_shared=32, .shared_script=32,
  .shared_number=52, .wasm_marker=8 }, .shared_type=264, .wrapper_type=0, .scope_type=263,
  .bytecode_type=191, .interpreter_data_type=159, .code_type=246, .stream_type=254, .bytes_type=190,
  .trusted_bytes_type=190, .shared_scope=16, .scope_variables=4, .bytecode_positions=32,
  .bytecode_data=52, .stream_data=32, .code_data=8, .code_stream=24, .code_flags=40, .code_size=44,
  .regexp_kind=3, .baseline_kind=11, .data_literals=2, .data_shared=6, .data_inlinings=7,
  .position_flag_bits=0, .module_bytes=200, .module_codes=320, .wasm_size=24, .wasm_index=44,
  .module_path={216,24,8,24}, .bytecode_sizes=
  "bbbbbcdeffgcbcbbbbbceecccdcccbbbcdddecceeceedeedddeeefefddddddddddddddddddddddddccccbbbccceffefg"
  "fdefffgeeffddddddddbcccbbfebcebedecddddbbbeccccccccccccccccccccccecddfcbbbbcbbcefeebccbbbbbbbbbb"
  "bbbbbbbbbbbbdfhjhjdbdbbbbbdhhdddfdddbbbcfffhddhhdhhehhfffhhhihiffffffffffffffffffffffffddddbbbdd"
  "dhjjhjljfhjjhjggjjffffffffbdddbbhgbdgbgfgdffffbbbhddddddddddddddddddddddhdffjdbbbbdbbdhjhhbddbbb"
  "bbbbbbbbbbbbbbbbbbbfjnrlpfbfbbbbbfnnfffjfffbbbcjjjnffnnfnngnnjjjnnnonojjjjjjjjjjjjjjjjjjjjjjjjff"
  "ffbbbfffnrrnrvrjnrrlpkkrrjjjjjjjjbfffbblkbfkbkjkfjjjjbbbnffffffffffffffffffffffnfjjrfbbbbfbbfnrn"
  "nbffbbbbbbbbbbbbbbbbb"
},
{ 12, 4, { .script_type=167, .debug_info_type=0, .function_shared=32, .shared_script=32,
  .shared_number=52, .wasm_marker=8 }, .shared_type=274, .wrapper_type=0, .scope_type=272,
  .bytecode_type=205, .interpreter_data_type=207, .code_type=206, .stream_type=210, .bytes_type=186,
  .trusted_bytes_type=212, .shared_scope=16, .scope_variables=4, .bytecode_positions=24,
  .bytecode_data=64, .stream_data=32, .code_data=8, .code_stream=32, .code_flags=48, .code_size=52,
  .regexp_kind=3, .baseline_kind=10, .data_literals=2, .data_shared=6, .data_inlinings=7,
  .position_flag_bits=0, .module_bytes=200, .module_codes=408, .wasm_size=24, .wasm_index=44,
  .module_path={160,32,24,8,24}, .bytecode_sizes=
  "bbbbbcdeffgcbcbbbbbceecccdcccbbbcdddececceeceedeedfddeeefefddddddddddddddddddddddddccccbbbccceff"
  "efgfdefffgeeffdddddddddbcccbbfebcebedecddddbbbeccccccccccccccccccccccecddfcbbbbcbbcefeebccbbbbbb"
  "bbbbbbbbbbbbbbbbdfhjhjdbdbbbbbdhhdddfdddbbbcfffhdhddhhdhhehhfjffhhhihiffffffffffffffffffffffffdd"
  "ddbbbdddhjjhjljfhjjhjggjjfffffffffbdddbbhgbdgbgfgdffffbbbhddddddddddddddddddddddhdffjdbbbbdbbdhj"
  "hhbddbbbbbbbbbbbbbbbbbbbbbbfjnrlpfbfbbbbbfnnfffjfffbbbcjjjnfnffnnfnngnnjrjjnnnonojjjjjjjjjjjjjjj"
  "jjjjjjjjjffffbbbfffnrrnrvrjnrrlpkkrrjjjjjjjjjbfffbblkbfkbkjkfjjjjbbbnffffffffffffffffffffffnfjjr"
  "fbbbbfbbfnrnnbffbbbbbbbbbbbbbbbbb"
},
{ 12, 9, { .script_type=167, .debug_info_type=0, .function_shared=32, .shared_script=40,
  .shared_number=60, .wasm_marker=8 }, .shared_type=281, .wrapper_type=192, .scope_type=279,
  .bytecode_type=185, .interpreter_data_type=187, .code_type=186, .stream_type=190, .bytes_type=217,
  .trusted_bytes_type=193, .shared_scope=24, .scope_variables=6, .bytecode_positions=24,
  .bytecode_data=64, .stream_data=32, .code_data=8, .code_stream=32, .code_flags=48, .code_size=52,
  .regexp_kind=3, .baseline_kind=10, .data_literals=2, .data_shared=6, .data_inlinings=7,
  .position_flag_bits=0, .module_bytes=240, .module_codes=448, .wasm_size=24, .wasm_index=48,
  .module_path={264,8,24}, .bytecode_sizes=
  "bbbbbcdeffgcbcbbbbbceecccdcccbbbcdddececceeceedeedfddeeefefddddddddddddddddddddddddccccbbcccceff"
  "efgfdefffgeeffdddddddddbcccbbfebcebedecddddbbbeccccccccccecccccccccccceecdfcbbbbcbbcefeebccbbbbb"
  "bbbbbbbbbbbbbbbbbdfhjhjdbdbbbbbdhhdddfdddbbbcfffhdhddhhdhhehhfjffhhhihiffffffffffffffffffffffffd"
  "dddbbddddhjjhjljfhjjhjggjjfffffffffbdddbbhgbdgbgfgdffffbbbhddddddddddhddddddddddddhhdfjdbbbbdbbd"
  "hjhhbddbbbbbbbbbbbbbbbbbbbbbbfjnrlpfbfbbbbbfnnfffjfffbbbcjjjnfnffnnfnngnnjrjjnnnonojjjjjjjjjjjjj"
  "jjjjjjjjjjjffffbbffffnrrnrvrjnrrlpkkrrjjjjjjjjjbfffbblkbfkbkjkfjjjjbbbnffffffffffnffffffffffffnn"
  "fjrfbbbbfbbfnrnnbffbbbbbbbbbbbbbbbbb"
},
{ 13, 6, { .script_type=167, .debug_info_type=0, .function_shared=32, .shared_script=40,
  .shared_number=60, .wasm_marker=8 }, .shared_type=282, .wrapper_type=195, .scope_type=280,
  .bytecode_type=186, .interpreter_data_type=188, .code_type=187, .stream_type=192, .bytes_type=217,
  .trusted_bytes_type=196, .shared_scope=24, .scope_variables=6, .bytecode_positions=24,
  .bytecode_data=64, .stream_data=32, .code_data=8, .code_stream=32, .code_flags=52, .code_size=56,
  .regexp_kind=3, .baseline_kind=10, .data_literals=3, .data_shared=7, .data_inlinings=8,
  .position_flag_bits=0, .module_bytes=240, .module_codes=328, .wasm_size=32, .wasm_index=56,
  .module_path={264,8,24}, .bytecode_sizes=
  "bbbbbcdeffgcbcbbbbbceeeccccdcccbbbcdddececceeeceeedeedfddeeefefddddddddddddddddddddddddccccbbccc"
  "ceffefgfdefffgeeffdddddddddbcccbbfebcebedecddddbbbeccccccccccecccccccccccceecdfcbbbbcbbcefeebccb"
  "bbbbbbbbbbbbbbbbbbbbbdfhjhjdbdbbbbbdhhhddddfdddbbbcfffhdhddhhhdhhhehhfjffhhhihifffffffffffffffff"
  "fffffffddddbbddddhjjhjljfhjjhjggjjfffffffffbdddbbhgbdgbgfgdffffbbbhddddddddddhddddddddddddhhdfjd"
  "bbbbdbbdhjhhbddbbbbbbbbbbbbbbbbbbbbbbfjnrlpfbfbbbbbfnnnffffjfffbbbcjjjnfnffnnnfnnngnnjrjjnnnonoj"
  "jjjjjjjjjjjjjjjjjjjjjjjffffbbffffnrrnrvrjnrrlpkkrrjjjjjjjjjbfffbblkbfkbkjkfjjjjbbbnffffffffffnff"
  "ffffffffffnnfjrfbbbbfbbfnrnnbffbbbbbbbbbbbbbbbbb"
},
{ 14, 1, { .script_type=165, .debug_info_type=0, .function_shared=32, .shared_script=40,
  .shared_number=60, .wasm_marker=8 }, .shared_type=286, .wrapper_type=194, .scope_type=284,
  .bytecode_type=184, .interpreter_data_type=186, .code_type=185, .stream_type=191, .bytes_type=218,
  .trusted_bytes_type=195, .shared_scope=24, .scope_variables=6, .bytecode_positions=24,
  .bytecode_data=64, .stream_data=32, .code_data=8, .code_stream=32, .code_flags=52, .code_size=56,
  .regexp_kind=3, .baseline_kind=10, .data_literals=3, .data_shared=7, .data_inlinings=8,
  .position_flag_bits=2, .module_bytes=240, .module_codes=328, .wasm_size=32, .wasm_index=56,
  .module_path={264,8,24}, .bytecode_sizes=
  "bbbbbcdeffgcbcbbbbbceeeccccdcccbbbcdddececceeeceeedeedfddeeefefcddddddddddddeddddddddddddccccbbc"
  "ccceffefgfdefffgeeffdddddddddbcccbbfebcebedecdddddbbbeccccccccccecccccccccccceecdfcebbbbcbbcefee"
  "bccbbbbbbbbbbbbbbbbbbbbbbdfhjhjdbdbbbbbdhhhddddfdddbbbcfffhdhddhhhdhhhehhfjffhhhihidffffffffffff"
  "gffffffffffffddddbbddddhjjhjljfhjjhjggjjfffffffffbdddbbhgbdgbgfgdfffffbbbhddddddddddhddddddddddd"
  "dhhdfjdhbbbbdbbdhjhhbddbbbbbbbbbbbbbbbbbbbbbbfjnrlpfbfbbbbbfnnnffffjfffbbbcjjjnfnffnnnfnnngnnjrj"
  "jnnnonofjjjjjjjjjjjjkjjjjjjjjjjjjffffbbffffnrrnrvrjnrrlpkkrrjjjjjjjjjbfffbblkbfkbkjkfjjjjjbbbnff"
  "ffffffffnffffffffffffnnfjrfnbbbbfbbfnrnnbffbbbbbbbbbbbbbbbbb"
},
{ 14, 6, { .script_type=166, .debug_info_type=0, .function_shared=32, .shared_script=40,
  .shared_number=60, .wasm_marker=48 }, .shared_type=288, .wrapper_type=195, .scope_type=286,
  .bytecode_type=185, .interpreter_data_type=187, .code_type=186, .stream_type=192, .bytes_type=218,
  .trusted_bytes_type=196, .shared_scope=24, .scope_variables=6, .bytecode_positions=24,
  .bytecode_data=64, .stream_data=32, .code_data=8, .code_stream=32, .code_flags=52, .code_size=56,
  .regexp_kind=4, .baseline_kind=11, .data_literals=3, .data_shared=7, .data_inlinings=8,
  .position_flag_bits=2, .module_bytes=232, .module_codes=320, .wasm_size=32, .wasm_index=56,
  .module_path={216,8,24}, .bytecode_sizes=
  "bbbbbcdeffgcbcbbbbbceeeccccdcccbbbcdddececceeeceeedeedfddeeefefdddddddddddddeddddddddddddccccbbc"
  "ccceffefgfdefffgeeffdeeeeeeddbcccbbfebcebedecdddddbbbeccccccccccecccccccccccceecdfcfbbbbcbbcefee"
  "bccbbbbbbbbbbbbbbbbbbbbbbdfhjhjdbdbbbbbdhhhddddfdddbbbcfffhdhddhhhdhhhehhfjffhhhihifffffffffffff"
  "gffffffffffffddddbbddddhjjhjljfhjjhjggjjfffffffffbdddbbhgbdgbgfgdfffffbbbhddddddddddhddddddddddd"
  "dhhdfjdjbbbbdbbdhjhhbdcbbbbbbbbbbbbbbbbbbbbbbfjnrlpfbfbbbbbfnnnffffjfffbbbcjjjnfnffnnnfnnngnnjrj"
  "jnnnonojjjjjjjjjjjjjkjjjjjjjjjjjjffffbbffffnrrnrvrjnrrlpkkrrjhhhhhhjjbfffbblkbfkbkjkfjjjjjbbbnff"
  "ffffffffnffffffffffffnnfjrfrbbbbfbbfnrnnbfcbbbbbbbbbbbbbbbbb"
},
