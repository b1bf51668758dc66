import js from "@eslint/js";
import { defineConfig } from "eslint/config";
import ts from "typescript-eslint";

export default defineConfig(
  { ignores: ["dist", "build", "src/client/schema.ts"] },
  js.configs.recommended,
  {
    files: ["**/*.ts"],
    extends: [ts.configs.strict],
  },
  {
    // The rules that need types are slow, so only what ships gets them.
    files: ["src/**/*.ts"],
    extends: [ts.configs.strictTypeChecked],
    languageOptions: { parserOptions: { project: "src/tsconfig.json", tsconfigRootDir: import.meta.dirname } },
    rules: {
      "@typescript-eslint/restrict-template-expressions": ["error", { allowNumber: true }],
      "@typescript-eslint/no-confusing-void-expression": ["error", { ignoreArrowShorthand: true }],
    },
  },
  // tsc knows which names a page and a server have.
  { files: ["examples/chat/**", "e2e/browser/**", "services/**"], rules: { "no-undef": "off" } },
  {
    files: ["e2e/interop/**"],
    languageOptions: { globals: { console: false, crypto: false, fetch: false, Headers: false, process: false, URL: false } },
  },
  {
    files: ["src/client/**"],
    rules: {
      "no-restricted-imports": ["error", { patterns: [{ regex: "^(?!\\./)", message: "The client runs in browsers, with no bundler." }] }],
      "no-restricted-globals": ["error", "process", "Buffer", "setImmediate"],
    },
  },
);
