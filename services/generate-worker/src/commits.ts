// The API server calls the observing webhook beside those that may deny, so a message does not show that its request
// was stored. This finds out: by reading the object, or during a flood of refused creates, by one list for many.
import { setTimeout as sleep } from 'node:timers/promises';
import type { AdmittedChange, ObjectReference } from '@bylaw/api';
import { isForbidden, type Cluster } from '@bylaw/cluster';
import { Postponement, untilCommitted, type Handling } from '@bylaw/messaging';
import { LRUCache } from 'lru-cache';
import { collectionOf, isGone, locate } from './stored-objects.ts';

/** People wait for generated objects, so reading early is worth a read that sometimes finds nothing. */
const FIRST_READ_MS = 10;
/** So many creates of one kind in one namespace that are not found, with no pause this long, make a flood. */
const FLOOD = { misses: 100, pauseMs: 10_000 };
/** The least time between two lists, and from a request to a list that answers for it. */
const LIST_EVERY_MS = 1_000;
/** Beyond this, a list would cost more than the reads that it saves. */
const MAX_LISTED = 2_000;

interface Listing {
  readonly startedAt: number;
  /** Undefined if the collection is too large, or could not be listed. */
  readonly uids: Promise<ReadonlySet<string | undefined> | undefined>;
}

interface Misses {
  count: number;
  listing?: Listing;
}

export class Commits {
  private readonly misses = new LRUCache<string, Misses>({ max: 64, ttl: FLOOD.pauseMs });

  constructor(
    private readonly cluster: Cluster,
    private readonly timeoutMs: number,
  ) {}

  /** Waits for an admitted change to be stored. True if something after admission has refused it. */
  async wasRefused(change: AdmittedChange, { ageMs }: Pick<Handling, 'ageMs'>): Promise<boolean> {
    try {
      const listed = change.operation === 'CREATE' ? await this.isListed(change.object, ageMs) : undefined;
      if (listed === undefined) {
        const read = async (): Promise<true | 'pending'> => (await this.isStored(change)) || 'pending';
        return !(await untilCommitted<true>(read, ageMs, this.timeoutMs, FIRST_READ_MS));
      }
      if (listed || ageMs > this.timeoutMs) return !listed;
      throw new Postponement('the request has not been committed', 10_000);
    } catch (thrown) {
      if (await isForbidden(this.cluster.api, thrown)) return false;
      throw thrown;
    }
  }

  private async isStored({ operation, object: reference }: AdmittedChange): Promise<boolean> {
    const object = await locate(this.cluster, reference);
    if (operation === 'DELETE') return isGone(object);
    if (operation !== 'CREATE')
      return !object || object.metadata?.resourceVersion !== reference.resourceVersion;
    if (!object) this.countMiss(reference);
    return object !== undefined;
  }

  /** Undefined unless there is a flood, and a list can tell. */
  private async isListed(reference: ObjectReference, ageMs: number): Promise<boolean | undefined> {
    const misses = this.misses.get(keyOf(reference));
    if (!misses || misses.count < FLOOD.misses) return undefined;
    // Any list from after the timeout shows whether the object came. Before the timeout, only a recent list is of use.
    const offset =
      ageMs > this.timeoutMs ? this.timeoutMs - ageMs : Math.max(LIST_EVERY_MS - ageMs, -LIST_EVERY_MS);
    const earliest = performance.now() + offset;
    if (!misses.listing || misses.listing.startedAt < earliest) {
      const startedAt = Math.max(
        performance.now(),
        earliest,
        (misses.listing?.startedAt ?? 0) + LIST_EVERY_MS,
      );
      misses.listing = { startedAt, uids: this.listAt(startedAt, reference) };
    }
    const uids = await misses.listing.uids;
    if (!uids) {
      this.misses.delete(keyOf(reference));
      return undefined;
    }
    if (!uids.has(reference.uid)) this.countMiss(reference);
    return uids.has(reference.uid);
  }

  private async listAt(time: number, reference: ObjectReference): Listing['uids'] {
    await sleep(Math.max(time - performance.now(), 0));
    try {
      const collection = await collectionOf(this.cluster, reference);
      const page = await this.cluster.api.listPage(collection, { metadataOnly: true, limit: MAX_LISTED });
      return page.continue ? undefined : new Set(page.items.map(({ metadata }) => metadata?.uid));
    } catch {
      // Reading each object tells the cause, and handles it.
      return undefined;
    }
  }

  private countMiss(reference: ObjectReference): void {
    const misses = this.misses.get(keyOf(reference)) ?? { count: 0 };
    misses.count++;
    this.misses.set(keyOf(reference), misses);
  }
}

function keyOf({ apiVersion, kind, namespace }: ObjectReference): string {
  return JSON.stringify([apiVersion, kind, namespace]);
}
