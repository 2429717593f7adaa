// Rules are synchronous, so the engine cannot `import()` a library when a policy first needs it. The build does that for it.
import { createRequire } from 'node:module';
import { build, type BuildOptions, type Plugin } from 'esbuild';

const require = createRequire(import.meta.url);

/**
 * Large libraries that most policies and kubeconfig files do without, by the file that holds them. Packages that share
 * classes must share a file. Naming one of their exports at the top of a module loads the file at every start. Every
 * importer gets the version at the top of node_modules.
 */
const FILES: Readonly<Record<string, readonly string[]>> = {
  'regular-expressions.cjs': ['re2js'],
  'socks.cjs': ['socks-proxy-agent'],
  'whatwg-url.cjs': ['whatwg-url'],
  'cron.cjs': ['cron-parser'],
  'asn1.cjs': ['asn1js', ...['schema', 'x509', 'rsa', 'csr'].map((name) => `@peculiar/asn1-${name}`)],
};

const NAMESPACE = 'on-demand';

/** Puts each of those libraries in a file of its own, which is loaded when one of its exports is first read. */
export function librariesOnDemand(options: BuildOptions & { outdir: string }): Plugin {
  const fileOf = new Map(Object.entries(FILES).flatMap(([file, names]) => names.map((name) => [name, file])));
  return {
    name: NAMESPACE,
    setup(bundler) {
      bundler.onStart(async () => {
        for (const [file, names] of Object.entries(FILES)) {
          const contents = names.map((name) => `exports['${name}'] = require('${name}');`).join('\n');
          await build({
            ...options,
            stdin: { contents, resolveDir: '.' },
            outdir: undefined,
            outfile: `${options.outdir}/${file}`,
            format: 'cjs',
          });
        }
      });
      bundler.onResolve({ filter: /./, namespace: NAMESPACE }, ({ path }) => ({ path, external: true }));
      bundler.onResolve({ filter: new RegExp(`^(${[...fileOf.keys()].join('|')})$`) }, ({ path }) => ({
        path,
        namespace: NAMESPACE,
      }));
      bundler.onLoad({ filter: /./, namespace: NAMESPACE }, ({ path: name }) => ({
        contents: `
          let library;
          for (const key of ${JSON.stringify(Object.keys(require(name) as object))}) {
            const get = () => (library ??= require('./${fileOf.get(name)}')['${name}'])[key];
            Object.defineProperty(exports, key, { enumerable: true, get });
          }`,
      }));
    },
  };
}
