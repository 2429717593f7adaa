// Bundles the workspace and its dependencies into dist/, which then needs no node_modules.
import { copyFile, readdir, readFile, rm, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build, type BuildOptions } from 'esbuild';
import typescript from 'typescript';
import { librariesOnDemand } from './libraries-on-demand.ts';
import { withoutApiModels } from './without-api-models.ts';

const LIBRARY = 'packages/library/src/public';

const FOR_NODE = {
  outdir: 'dist',
  bundle: true,
  platform: 'node',
  target: 'node20',
  logLevel: 'warning',
} satisfies BuildOptions;

const MODULES: BuildOptions = {
  ...FOR_NODE,
  // Each `import()` starts a chunk, so that a command loads only what it uses.
  splitting: true,
  format: 'esm',
  // CommonJS dependencies take Node's own modules with `require`, which an ES module lacks.
  banner: { js: "const require = process.getBuiltinModule('node:module').createRequire(import.meta.url);" },
  // pg asks for this only if its native driver is chosen.
  external: ['pg-native'],
};

await rm('dist', { recursive: true, force: true });
await build({
  ...MODULES,
  entryPoints: {
    bylaw: 'packages/cli/src/main.ts',
    'pglite-thread': 'services/history/src/database/pglite-thread.ts',
  },
  plugins: [librariesOnDemand(FOR_NODE), withoutApiModels],
});
// A program may bundle the library in turn, and its bundler follows only imports.
await build({ ...MODULES, entryPoints: [`${LIBRARY}/index.ts`], chunkNames: 'library/[name]-[hash]' });
// PGlite looks for PostgreSQL beside its own code.
const pglite = dirname(fileURLToPath(import.meta.resolve('@electric-sql/pglite')));
for (const name of await readdir(pglite)) {
  if (/\.(wasm|data)$/.test(name)) await copyFile(join(pglite, name), `dist/${name}`);
}
await build({
  entryPoints: ['main.tsx', 'style.css', 'index.html', 'icon.svg'].map(
    (name) => `packages/console/src/${name}`,
  ),
  outdir: 'dist/console',
  bundle: true,
  minify: true,
  format: 'esm',
  target: 'es2022',
  loader: { '.html': 'copy', '.svg': 'copy' },
  logLevel: 'warning',
});
await writeFile('dist/package.json', JSON.stringify({ type: 'module' }));

for (const name of ['index', 'types']) {
  const source = await readFile(`${LIBRARY}/${name}.ts`, 'utf8');
  const { outputText } = typescript.transpileDeclaration(source, {});
  await writeFile(`dist/${name}.d.ts`, outputText.replaceAll("./types.ts'", "./types.js'"));
}
