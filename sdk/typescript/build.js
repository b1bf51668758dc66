// Builds dist/. The package.json at the repository's root runs this too.
import { spawnSync } from "node:child_process";
import { rmSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";
import process from "node:process";
import { fileURLToPath, URL } from "node:url";
import { buildSync } from "esbuild";

const here = (path) => fileURLToPath(new URL(path, import.meta.url));
// TypeScript 7 compiles ten times as fast. The package named typescript is an older one, for the linter and schema.js.
const tsc = join(createRequire(import.meta.url).resolve("typescript-native/package.json"), "../bin/tsc");

rmSync(here("dist"), { recursive: true, force: true });
if (spawnSync(process.execPath, [tsc, "--project", here("src")], { stdio: "inherit" }).status !== 0) process.exit(1);

// The thread's code ships as a string, which no bundler or loader of a user's can lose or rewrite.
const thread = buildSync({
  entryPoints: [here("dist/worker/thread.js")],
  absWorkingDir: here("dist"),
  bundle: true,
  platform: "node",
  write: false,
});
writeFileSync(here("dist/worker/thread-source.js"), `export default ${JSON.stringify(thread.outputFiles[0].text)};\n`);
