import type { KubeObject } from '@bylaw/api';
import type { Collection } from '../client/address.ts';
import type { ApiClient, ListOptions } from '../client/api-client.ts';
import { isApiError } from '../client/api-error.ts';
import { Listeners, type Log } from '../listeners.ts';
import { Loop } from '../loop.ts';
import { watchStream } from './watch-stream.ts';

export interface WatchOptions extends Pick<ListOptions, 'labelSelector' | 'fieldSelector' | 'metadataOnly'> {
  /** Cuts an object down to what is worth keeping. It must keep the name, namespace and resource version. */
  readonly trim?: (object: KubeObject) => KubeObject;
  readonly idleMs?: number;
}

/** An added object has no `previous`, and a deleted one no `current`. */
export interface Change {
  readonly previous?: KubeObject;
  readonly current?: KubeObject;
}

/** An `absent` kind has no CRD, and so no objects. A `forbidden` one keeps what was last seen. */
export type WatchState = 'loading' | 'ready' | 'absent' | 'forbidden';

/** The server sends a bookmark each minute if it has news, so after a longer silence the connection may be dead. */
const IDLE_MS = 90_000;
const FIRST_DELAY_MS = 100;
const MAX_DELAY_MS = 3_000;
/** Grants and CRDs come seldom, so after the first seconds they are looked for less often. */
const MAX_REFUSED_DELAY_MS = 15_000;

/** The clients whose server has sent a bookmark for any kind. Only a server with a watch cache does. */
const withWatchCache = new WeakSet<ApiClient>();

/** The objects of one collection, kept current by a list and then watches, through any failure. */
export class WatchCache {
  state: WatchState = 'loading';
  /** Why the last attempt failed, until one succeeds. */
  error: Error | undefined;
  /** Resolves once the cache holds the truth: the objects were listed, or the kind is absent. */
  readonly synced: Promise<void>;
  /** Resolves once the server has answered, also with a refusal, or the cache is stopped. */
  readonly settled: Promise<void>;

  private readonly objects = new Map<string, KubeObject>();
  private readonly changes: Listeners<Change>;
  private readonly states = new Listeners();
  private readonly loop = new Loop(() => this.listAndWatch());
  private resourceVersion: string | undefined;
  private failures = 0;

  constructor(
    private readonly api: ApiClient,
    readonly collection: Collection,
    private readonly options: WatchOptions = {},
    private readonly log?: Log,
  ) {
    this.changes = new Listeners(log);
    this.synced = this.once(() => this.state === 'ready' || this.state === 'absent');
    this.settled = this.once(() => this.state !== 'loading' || this.stopped);
    void this.loop.run();
  }

  get stopped(): boolean {
    return this.loop.signal.aborted;
  }

  get size(): number {
    return this.objects.size;
  }

  get(name: string, namespace = ''): KubeObject | undefined {
    return this.objects.get(`${namespace}/${name}`);
  }

  list(): KubeObject[] {
    return [...this.objects.values()];
  }

  /** Hears of each change from now on, those of the first list included. Gives the function that ends this. */
  onChange(listener: (change: Change) => unknown): () => void {
    return this.changes.add(listener);
  }

  /** Ends a wait between attempts, because what was missing may have come. */
  retryNow(): void {
    this.failures = 0;
    this.loop.wake();
  }

  stop(): void {
    void this.loop.stop();
    this.states.notify();
  }

  private once(holds: () => boolean): Promise<void> {
    return new Promise((resolve) => this.states.add(() => holds() && resolve()));
  }

  /** Gives the time to wait before the next attempt. */
  private async listAndWatch(): Promise<number> {
    let longest = MAX_DELAY_MS;
    try {
      await this.follow(this.resourceVersion ?? (await this.relist()));
    } catch (thrown) {
      if (!this.stopped) this.fail(thrown);
      if (isApiError(thrown, 'forbidden', 'not-found')) longest = MAX_REFUSED_DELAY_MS;
    }
    const delay = Math.min(FIRST_DELAY_MS * 2 ** this.failures++, longest);
    return (delay * (1 + Math.random())) / 2;
  }

  private async relist(): Promise<string> {
    const listed = new Map<string, KubeObject>();
    let resourceVersion = '';
    for await (const page of this.api.pages(this.collection, {
      ...this.options,
      signal: this.loop.signal,
    })) {
      for (const item of page.items) listed.set(keyOf(item), this.trimmed(item));
      resourceVersion = page.resourceVersion;
    }
    this.replaceAll(listed, 'ready');
    return (this.resourceVersion = resourceVersion);
  }

  private async follow(resourceVersion: string): Promise<void> {
    const { idleMs = IDLE_MS } = this.options;
    let openedAt = Infinity;
    let isSilent = true;
    const events = watchStream(this.api, this.collection, {
      ...this.options,
      idleMs,
      resourceVersion,
      signal: this.loop.signal,
      onOpen: () => {
        openedAt = performance.now();
        this.error = undefined;
      },
    });
    try {
      for await (const { type, object } of events) {
        if (this.stopped) return;
        isSilent = false;
        this.resourceVersion = object.metadata?.resourceVersion;
        if (type === 'BOOKMARK') {
          withWatchCache.add(this.api);
          continue;
        }
        const change = this.store(keyOf(object), type === 'DELETED' ? undefined : this.trimmed(object));
        if (change) this.changes.notify(change);
      }
      // To resume from so old a version without a watch cache, etcd would read all that the cluster has written since,
      // and hold up other requests meanwhile. A list costs it less.
      const isOld = isSilent && performance.now() - openedAt > idleMs / 2;
      if (isOld && !withWatchCache.has(this.api)) this.resourceVersion = undefined;
    } finally {
      // A watch that ends at once counts as a failure, so that a broken server is not asked in a tight loop.
      if (performance.now() - openedAt > 1_000) this.failures = 0;
    }
  }

  private fail(thrown: unknown): void {
    const error = thrown instanceof Error ? thrown : new Error(String(thrown));
    const expected = isApiError(thrown, 'not-found', 'expired');
    if (!expected && error.message !== this.error?.message) {
      this.log?.warn({ resource: this.collection.resource, cause: error.message }, 'cannot watch; retrying');
    }
    this.error = error;
    // Only when the server gave no verdict on it can the watch resume from its version.
    if (!isApiError(thrown, 'outage') || thrown.status === 504) this.resourceVersion = undefined;
    if (isApiError(thrown, 'not-found')) this.replaceAll(new Map(), 'absent');
    if (isApiError(thrown, 'forbidden')) {
      this.state = 'forbidden';
      this.states.notify();
    }
  }

  /** Listeners hear of the differences only when the whole new state is in place. */
  private replaceAll(listed: ReadonlyMap<string, KubeObject>, state: WatchState): void {
    const keys = new Set([...this.objects.keys(), ...listed.keys()]);
    const changes = [...keys].flatMap((key) => this.store(key, listed.get(key)) ?? []);
    this.state = state;
    for (const change of changes) this.changes.notify(change);
    this.states.notify();
  }

  private store(key: string, current: KubeObject | undefined): Change | undefined {
    const previous = this.objects.get(key);
    if (previous?.metadata?.resourceVersion === current?.metadata?.resourceVersion) return undefined;
    if (current) this.objects.set(key, current);
    else this.objects.delete(key);
    return { previous, current };
  }

  private trimmed(object: KubeObject): KubeObject {
    // Field ownership is often half of an object, and no reader of a cache needs it.
    if (object.metadata?.managedFields) {
      const { managedFields, ...metadata } = object.metadata;
      object.metadata = metadata;
    }
    return this.options.trim?.(object) ?? object;
  }
}

function keyOf({ metadata }: KubeObject): string {
  return `${metadata?.namespace ?? ''}/${metadata?.name}`;
}
