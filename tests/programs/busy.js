// SPDX-License-Identifier: GPL-2.0-or-later
// Spends 0.4 s of CPU time in `crunch`, called by `drive`.
function crunch(count) {
  let sum = 0;
  for (let i = 0; i < count; i++) sum = (sum * 31 + i) % 1000003;
  return sum;
}

function drive() {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < 400000) crunch(1000000);
}

drive();
