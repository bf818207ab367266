// SPDX-License-Identifier: GPL-2.0-or-later
// Runs phase_0, phase_1 and so on, each once, while the collector frees their code for reuse.
/* global gc */
for (let phase = 0; phase < 200; phase++) {
  const body = `let s = ${phase}; for (let i = 0; i < 100000; i++) s = (s * 31 + i) % 1000003;`;
  new Function(`function phase_${phase}() { ${body} return s; } return phase_${phase}();`)();
  if (phase % 20 === 0) gc();
}
