import { resolve } from 'node:path';
import type { Plugin } from 'esbuild';

/**
 * The Kubernetes client's reader of kubeconfig files imports a class for every type of the API, and uses none. They only
 * declare things, which their package does not say, so the bundler would keep them all in every service's memory.
 */
export const withoutApiModels: Plugin = {
  name: 'without-api-models',
  setup(bundler) {
    bundler.onResolve({ filter: /^\.\.?\/models\// }, ({ path, resolveDir }) =>
      /@kubernetes[\\/]client-node[\\/]/.test(resolveDir)
        ? { path: resolve(resolveDir, path), sideEffects: false }
        : undefined,
    );
  },
};
