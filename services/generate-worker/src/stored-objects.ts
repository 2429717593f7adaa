import {
  splitApiVersion,
  type AdmittedChange,
  type ApiResource,
  type KubeObject,
  type ObjectReference,
} from '@bylaw/api';
import { isApiError, type Cluster } from '@bylaw/cluster';
import { valueAt, type Json } from '@bylaw/formats';
import { untilCommitted, type Handling } from '@bylaw/messaging';
import type { Worker } from './worker.ts';

/** People wait for generated objects, so reading early is worth a read that sometimes finds nothing. */
const FIRST_READ_MS = 10;

export function describe({ kind, namespace, name }: ObjectReference): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`;
}

/** The very object that a reference names, by its UID, even where the reference has no name. */
export async function locate(
  { api, discovery }: Cluster,
  reference: ObjectReference,
  likelyName?: string,
): Promise<KubeObject | undefined> {
  const { group } = splitApiVersion(reference.apiVersion);
  // An object outlives the version in which it was first seen.
  const type =
    (await discovery.resolve(reference.apiVersion, reference.kind)) ??
    discovery.resources.find((each) => each.group === group && each.kind === reference.kind);
  if (!type) {
    await requireKindGone(api, group, reference.kind);
    return undefined;
  }
  const collection = { ...type, namespace: reference.namespace };
  const get = async (name: string | undefined): Promise<KubeObject | undefined> => {
    const found = name ? await api.find({ ...collection, name }) : undefined;
    return found?.metadata?.uid === reference.uid ? found : undefined;
  };
  const named = await get(reference.name || likelyName);
  if (named || reference.name) return named;
  for await (const { items } of api.pages(collection, { metadataOnly: true })) {
    const listed = items.find(({ metadata }) => metadata?.uid === reference.uid);
    if (listed) return get(listed.metadata?.name);
  }
  return undefined;
}

/**
 * Discovery also lacks the kinds of an aggregated API that is down, whose objects still exist. Asked directly, such
 * an API gives an error, where one that was removed gives "not found".
 */
async function requireKindGone(api: Cluster['api'], group: string, kind: string): Promise<void> {
  if (group === '') return;
  const listed = async (path: string, field: string): Promise<Json[]> => {
    const document = await api.request({ method: 'GET', path }).catch((thrown: unknown) => {
      if (!isApiError(thrown, 'not-found')) throw thrown;
      return null;
    });
    const list = valueAt(document, field);
    return Array.isArray(list) ? list : [];
  };
  const path = `/apis/${encodeURIComponent(group)}`;
  for (const version of await listed(path, 'versions')) {
    const resources = await listed(`${path}/${valueAt(version, 'version') as string}`, 'resources');
    const isServed = resources.some(
      (each) => valueAt(each, 'kind') === kind && !(valueAt(each, 'name') as string).includes('/'),
    );
    if (isServed) throw new Error(`the kind ${kind} of ${group} is served, but not yet in discovery`);
  }
}

export function isGone(object: KubeObject | undefined): boolean {
  return object === undefined || object.metadata?.deletionTimestamp !== undefined;
}

/**
 * What became of an admitted change. Something after admission may have `refused` it; and where a kind is
 * `unreadable`, the worker must take admission's word.
 */
export async function awaitCommit(
  { cluster, commitTimeoutMs }: Worker,
  { operation, object: reference }: AdmittedChange,
  { ageMs }: Handling,
): Promise<'stored' | 'refused' | 'unreadable'> {
  const shows = (object: KubeObject | undefined): boolean => {
    if (operation === 'CREATE') return object !== undefined;
    if (operation === 'DELETE') return isGone(object);
    return !object || object.metadata?.resourceVersion !== reference.resourceVersion;
  };
  const read = async (): Promise<'stored' | 'pending'> =>
    shows(await locate(cluster, reference)) ? 'stored' : 'pending';
  try {
    return (await untilCommitted<'stored'>(read, ageMs, commitTimeoutMs, FIRST_READ_MS)) ?? 'refused';
  } catch (thrown) {
    if (isApiError(thrown, 'forbidden') && (await cluster.api.isAvailable())) return 'unreadable';
    throw thrown;
  }
}

export async function servedType(
  { discovery }: Cluster,
  { apiVersion, kind }: KubeObject,
): Promise<ApiResource> {
  const type = await discovery.resolve(apiVersion, kind);
  if (!type) throw new Error(`the API server does not serve the kind ${kind} in ${apiVersion}`);
  return type;
}
