import type { AuditRequest, KubeObject } from '@bylaw/api';
import { isApiError, isForbidden, type ApiClient } from '@bylaw/cluster';
import { jsonEquals } from '@bylaw/formats';
import { untilCommitted } from '@bylaw/messaging';
import type { AuditThrottle } from './audit-throttle.ts';

const FORBIDDEN_MS = 10_000;

/** Finds out what became of admitted requests, which another webhook or the API server may still have refused. */
export class StoredObjects {
  private readonly forbidden = new Set<string>();

  constructor(
    private readonly api: Pick<ApiClient, 'find' | 'isAvailable'>,
    private readonly throttle: Pick<AuditThrottle, 'read'>,
    private readonly patienceMs: number,
  ) {}

  /**
   * The stored object once the request has taken effect, or undefined if it never does. An object that may not be
   * read is given as it was queued.
   */
  async afterCommit(message: AuditRequest, ageMs: number): Promise<KubeObject | undefined> {
    const { request } = message;
    const { object, resource, namespace } = request;
    const name = request.name || object?.metadata?.name;
    const scope = `${resource.group}/${resource.resource}/${namespace}`;
    if (!object || !name) return undefined;
    if (this.forbidden.has(scope)) return object;

    const address = { ...resource, kind: object.kind, name, namespace: object.metadata?.namespace };
    const metadataOnly = !message.evaluate;
    const find = (from: 'cache' | 'storage'): Promise<KubeObject | undefined> =>
      this.throttle.read(`${resource.resource} from ${from}`, ageMs, () =>
        this.api.find(address, { metadataOnly, cached: from === 'cache' }),
      );
    // A cache that holds the UID of a new object proves that it was stored. One that lacks it proves nothing.
    let triesCache = request.operation === 'CREATE' && object.metadata?.uid !== undefined;
    const read = async (): Promise<KubeObject | undefined | 'pending'> => {
      const cached = triesCache ? await find('cache') : undefined;
      triesCache = false;
      if (cached && fateOf(message, cached) === 'committed') return cached;
      const stored = await find('storage');
      const fate = fateOf(message, stored);
      if (fate === 'pending') return fate;
      return fate === 'committed' ? stored : undefined;
    };
    try {
      return await untilCommitted(read, ageMs, this.patienceMs);
    } catch (thrown) {
      // A kind that cannot be read by anyone answers 405, and stores nothing.
      if (isApiError(thrown, 'invalid')) return undefined;
      if (!(await isForbidden(this.api, thrown))) throw thrown;
      this.forbidden.add(scope);
      setTimeout(() => this.forbidden.delete(scope), FORBIDDEN_MS).unref();
      return object;
    }
  }
}

function fateOf(
  { request, evaluate }: AuditRequest,
  stored: KubeObject | undefined,
): 'committed' | 'pending' | 'gone' {
  const { object, oldObject } = request;
  const uid = object?.metadata?.uid ?? oldObject?.metadata?.uid;
  const present = stored !== undefined && (uid === undefined || stored.metadata?.uid === uid);
  if (request.operation === 'CREATE') return present ? 'committed' : 'pending';
  if (!present) return 'gone';
  if (stored.metadata?.resourceVersion !== oldObject?.metadata?.resourceVersion) return 'committed';
  // An update that changes nothing moves no version.
  return evaluate && jsonEquals(object, oldObject) ? 'committed' : 'pending';
}
