// Bundles the workspace into dist/: a launcher, the program, its bytecode, and a file for each large library.
import { execFileSync } from 'node:child_process';
import { readFile, rm, writeFile } from 'node:fs/promises';
import { build, type BuildOptions, type Plugin } from 'esbuild';

/** Loaded by the commands that use them. The rest of the dependencies are small, or needed by nearly every command. */
const LIBRARIES = [
  '@kubernetes/client-node/dist/config.js',
  '@peculiar/x509',
  '@sigstore/bundle',
  '@sigstore/core',
  '@sigstore/protobuf-specs',
  '@sigstore/tuf',
  '@sigstore/verify',
  'amqplib',
  'cborg',
  'cli-progress',
  'cron-parser',
  'express',
  'ioredis',
  'pino',
  'prom-client',
  're2js',
  'reflect-metadata',
];

const fileOf = (library: string): string => library.replace(/^@|\.js$/g, '').replaceAll('/', '-');

/** Libraries also reach each other this way, so that each class exists once. */
const librariesApart: Plugin = {
  name: 'libraries-apart',
  setup: (bundler) =>
    bundler.onResolve({ filter: /^[@a-z]/ }, ({ path, kind }) =>
      kind !== 'entry-point' && LIBRARIES.includes(path)
        ? { path: `#${fileOf(path)}`, external: true }
        : null,
    ),
};

const common: BuildOptions = {
  bundle: true,
  platform: 'node',
  target: 'node20',
  plugins: [librariesApart],
  logLevel: 'warning',
};
// Node 20 can keep the bytecode of CommonJS alone.
const asCommonJs: BuildOptions = {
  ...common,
  format: 'cjs',
  supported: { 'dynamic-import': false },
  define: { 'import.meta.filename': '__filename' },
};

await rm('dist', { recursive: true, force: true });

// Splitting first sorts the code by the commands that use it. Once joined, each part still runs only when needed.
await build({
  ...common,
  entryPoints: ['packages/cli/src/main.ts'],
  outdir: 'dist/parts',
  format: 'esm',
  splitting: true,
});
await build({
  ...asCommonJs,
  entryPoints: { program: 'dist/parts/main.js' },
  outdir: 'dist',
  external: ['#*'],
  banner: { js: "(function (require, __filename) { 'use strict';" },
  footer: { js: '})' },
});
await rm('dist/parts', { recursive: true });
// One character beyond ASCII would double the memory that the source takes.
const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
await writeFile(
  'dist/program.js',
  (await readFile('dist/program.js', 'utf8')).replace(/[\x80-\uffff]/g, escaped),
);

await build({ ...asCommonJs, entryPoints: { bylaw: 'packages/cli/src/launcher.ts' }, outdir: 'dist' });
await build({
  ...asCommonJs,
  entryPoints: LIBRARIES.map((library) => ({ in: library, out: fileOf(library) })),
  outdir: 'dist/libraries',
});
const imports = Object.fromEntries(
  LIBRARIES.map(fileOf).map((file) => [`#${file}`, `./libraries/${file}.js`]),
);
await writeFile('dist/package.json', JSON.stringify({ type: 'commonjs', imports }));

// V8 compiles a function when it is first called, so the bytecode is taken after a typical run.
const typicalRun = ['apply', 'scripts/warm-up/policies.yaml', '--resource', 'scripts/warm-up/pod.yaml'];
execFileSync(process.execPath, ['dist/bylaw.js', ...typicalRun], {
  env: { SAVE_BYLAW_BYTECODE: '1' },
  stdio: ['ignore', 'ignore', 'inherit'],
});
