import js from "@eslint/js";
import globals from "globals";

export default [
  { ignores: ["target"] },
  js.configs.recommended,
  { files: ["reports/**", "forms/web/outbox.js"], languageOptions: { sourceType: "script", globals: globals.browser } },
  { files: ["forms/web/{worker,offline}.js"], languageOptions: { globals: globals.serviceworker } },
  { files: ["tests/**"], languageOptions: { globals: globals.node } },
];
