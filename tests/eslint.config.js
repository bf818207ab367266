// SPDX-License-Identifier: GPL-2.0-or-later
import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["tests/programs/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-shadow": "error", "no-var": "error", "prefer-const": "error" } },
  { files: ["viewer/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["tests/**/*.js"], languageOptions: { globals: globals.node } },
];
