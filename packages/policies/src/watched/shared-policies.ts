import { sharedCluster } from '@bylaw/cluster';
import { warmUpCompilers } from '@bylaw/engine';
import type { ServiceContext } from '@bylaw/runtime';
import { watchedLookups } from '@bylaw/cluster-lookups';
import { OutboundHttp, type ImageOptions } from '@bylaw/lookups';
import type { Policies } from '../policies.ts';
import { WatchedPolicies } from './watched-policies.ts';

/** For `context.share`: the cluster's policies, once every stored one has been attempted. */
export async function sharedPolicies(context: ServiceContext): Promise<Policies> {
  const { settings } = context;
  const cluster = await context.share(sharedCluster);
  const limits = {
    allowedAddresses: settings.allowedAddresses,
    timeoutMs: settings.lookupTimeout,
    maxBytes: settings.lookupSize,
  };
  const outbound = new OutboundHttp(limits);
  context.onStop(() => outbound.close());
  const policies = new WatchedPolicies(
    cluster,
    watchedLookups(cluster, outbound, {
      ...limits,
      namespace: settings.namespace,
      unknownAuthorRole: settings.unknownAuthorRole,
      images: imageOptions(context),
    }),
    settings,
  );
  // A script may create a resource straight after its policy, without waiting for Ready.
  warmUpCompilers();
  await policies.synced;
  return policies;
}

function imageOptions({ settings, metrics }: ServiceContext): ImageOptions {
  const verifications = metrics.counter({
    name: 'bylaw_image_verifications_total',
    help: 'Verifications of an image by one attestor that were carried out, rather than shared or remembered.',
    labelNames: ['result'],
  });
  return {
    pullSecrets: settings.imagePullSecrets,
    providers: settings.registryProviders,
    revocation: settings.notaryRevocation,
    cacheLifetimeMs: settings.imageCacheLifetime,
    trustRoot: {
      file: settings.sigstoreTrustedRoot,
      tufMirror: settings.sigstoreTufMirror,
      tufRoot: settings.sigstoreTufRoot,
    },
    onVerification: (verified) => verifications.inc({ result: verified ? 'verified' : 'rejected' }),
  };
}
