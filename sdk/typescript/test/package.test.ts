import assert from "node:assert/strict";
import { cpSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { pathToFileURL } from "node:url";
import { runInNewContext } from "node:vm";
import { build } from "esbuild";
import ts from "typescript";
import { exec, launch, repository, scratch, sdk, serve } from "./rig.js";

const server = await serve();
const env = { HOUSTON_URL: server.url, HOUSTON_API_KEY: server.apiKey, HOUSTON_WORKER_TOKEN: await server.pool("refunds") };
const read = (...path: string[]) => readFileSync(join(...path), "utf8");
const [workerExample = "", startExample = ""] = [...read(sdk, "README.md").matchAll(/```js\n(.*?)```/gs)].map((match) => match[1]);

async function installAndRun(name: string, source: string): Promise<string> {
  const cwd = join(scratch, name);
  mkdirSync(cwd);
  writeFileSync(join(cwd, "package.json"), "{}");
  await exec("npm", ["install", "--no-audit", "--no-fund", "--prefer-offline", source], { cwd });
  writeFileSync(join(cwd, "worker.mjs"), workerExample);
  writeFileSync(join(cwd, "start.mjs"), startExample);
  const worker = launch(process.execPath, ["worker.mjs"], env, cwd);
  await worker.says(/serving pool/);
  assert.equal((await exec(process.execPath, ["start.mjs"], { cwd, env })).stdout, "Done\n");
  assert.equal(await worker.stop("SIGINT"), 0);
  assert.deepEqual(worker.output().match(/Refunding.*/g), ["Refunding 120"]);
  const resolve = 'await import("houston/testing"); await import("houston/client"); console.log(import.meta.resolve("houston"))';
  const { stdout } = await exec(process.execPath, ["--input-type=module", "-e", resolve], { cwd });
  assert.ok(existsSync(new URL("index.d.ts", stdout.trim())));
  await exec(process.execPath, ["-e", 'require("houston").Worker.name'], { cwd });
  // TypeScript 5 resolves like this for "module": "commonjs", and does not read "exports".
  for (const entry of ["houston", "houston/client", "houston/testing", "houston/ai"]) {
    const found = ts.resolveModuleName(entry, join(cwd, "a.ts"), { moduleResolution: ts.ModuleResolutionKind.Node10 }, ts.sys);
    assert.ok(found.resolvedModule?.resolvedFileName.endsWith(`${entry.replace("houston", "dist")}/index.d.ts`), entry);
  }
  return cwd;
}

test("a tarball installs and runs the README's example, and a browser gets only the client", async () => {
  // A copy, since packing builds anew, under the other tests' feet.
  const copy = join(scratch, "packed");
  for (const path of ["dist", "README.md"]) cpSync(join(sdk, path), join(copy, path), { recursive: true });
  writeFileSync(join(copy, "package.json"), JSON.stringify({ ...(JSON.parse(read(sdk, "package.json")) as object), scripts: {} }));
  const { stdout } = await exec("npm", ["pack", "--silent"], { cwd: copy });
  const resolveDir = await installAndRun("from-tarball", join(copy, stdout.trim()));

  for (const entry of ["houston", "houston/client"]) {
    const contents = `import { Client } from "${entry}";
      const client = new Client({ url, apiKey });
      client.start("Echo", "Hi", { attachments: [{ name: "a.txt", content: "a" }] }).then((m) => client.wait(m)).then(done, done);`;
    const { outputFiles } = await build({
      stdin: { contents, resolveDir },
      bundle: true,
      platform: "browser",
      write: false,
      ignoreAnnotations: true,
    });
    const web = {
      fetch,
      Headers,
      Blob,
      URL,
      URLSearchParams,
      TextEncoder,
      TextDecoder,
      AbortController,
      crypto,
      btoa,
      setTimeout,
      clearTimeout,
    };
    const page = { ...web, url: server.url, apiKey: server.apiKey };
    const mission = await new Promise<{ status: string }>((done) => runInNewContext(outputFiles[0]?.text ?? "", { ...page, done }));
    assert.equal(mission.status, "completed", String(mission));
  }
});

test("a git URL installs and runs the README's example", async () => {
  const clone = join(scratch, "clone");
  const git = (cwd: string, ...args: string[]) =>
    exec("git", ["-c", "user.name=Test", "-c", "user.email=test@example.com", ...args], { cwd });
  const { stdout } = await git(
    repository,
    "ls-files",
    "--cached",
    "--others",
    "--exclude-standard",
    "package.json",
    ".gitignore",
    "sdk/typescript",
  );
  for (const path of stdout.trim().split("\n")) cpSync(join(repository, path), join(clone, path));
  for (const command of ["init", "add .", "commit -m Copy"]) await git(clone, ...command.split(" "));
  await installAndRun("from-git", `git+${pathToFileURL(clone).href}`);
});

test("the root's package.json agrees with the SDK's", () => {
  type Manifest = Record<string, unknown> & { version: string; devDependencies: Record<string, string> };
  const root = JSON.parse(read(repository, "package.json").replaceAll("./sdk/typescript/", "./")) as Manifest;
  const own = JSON.parse(read(sdk, "package.json")) as Manifest;
  const shared = [
    "name",
    "version",
    "license",
    "engines",
    "exports",
    "types",
    "typesVersions",
    "sideEffects",
    "dependencies",
    "peerDependencies",
    "peerDependenciesMeta",
  ];
  for (const field of shared) assert.deepEqual(root[field], own[field], field);
  for (const [name, version] of Object.entries(root.devDependencies)) assert.equal(version, own.devDependencies[name], name);
  assert.ok(read(sdk, "src/worker/worker.ts").includes(`"typescript/${own.version}"`));
});
