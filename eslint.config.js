import js from "@eslint/js";
import globals from "globals";

const markupSinks = ["innerHTML", "outerHTML", "insertAdjacentHTML"].map((property) => ({
  property,
  message: "Names are untrusted: add them as text.",
}));

export default [
  { ignores: ["build/"] },
  js.configs.recommended,
  { rules: { eqeqeq: "error", "no-var": "error", "prefer-const": "error" } },
  { ignores: ["web/**"], languageOptions: { globals: globals.node } },
  {
    files: ["web/**"],
    rules: { "no-restricted-properties": ["error", ...markupSinks], "no-shadow": "error" },
  },
  // The model is denied the browser's globals, which keeps the DOM out of it.
  { files: ["web/**"], ignores: ["web/model/**"], languageOptions: { globals: globals.browser } },
  // These hand functions to the browser.
  { files: ["tests/browser/**", "tests/bench/**"], languageOptions: { globals: globals.browser } },
];
