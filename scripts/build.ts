// Bundles the workspace into dist/. Each command is a chunk of its own, loaded only when it runs.
import { rm, writeFile } from 'node:fs/promises';
import { build } from 'esbuild';

await rm('dist', { recursive: true, force: true });
const common = { bundle: true, platform: 'node', target: 'node20', logLevel: 'warning' } as const;

await build({
  ...common,
  entryPoints: { bylaw: 'packages/cli/src/main.ts' },
  outdir: 'dist',
  chunkNames: 'chunks/[name]-[hash]',
  splitting: true,
  format: 'esm',
  // Bundled CommonJS libraries load Node's modules with require, which ES modules lack.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
});

// The engine is synchronous, so it loads these with require when a policy needs them.
const libraries = ['cron-parser', 're2js'];
await build({
  ...common,
  entryPoints: libraries.map((name) => ({ in: name, out: name })),
  outdir: 'dist/libraries',
  outExtension: { '.js': '.cjs' },
  format: 'cjs',
});
const imports = Object.fromEntries(libraries.map((name) => [`#${name}`, `./libraries/${name}.cjs`]));
await writeFile('dist/package.json', JSON.stringify({ type: 'module', imports }));
