import { referenceTo, type ApiResource, type Expiry, type ExpirySearch, type KubeObject } from '@bylaw/api';
import { isApiError } from '@bylaw/cluster';
import { expiryOf, propagationOf, TTL_LABEL } from '@bylaw/engine';
import { Postponement, type Handling } from '@bylaw/messaging';
import { byName, takePage } from './pages.ts';
import { deleteObject, isProtected, type Worker } from './worker.ts';

/** How long after admission an object or its label may take to be stored. */
const COMMIT_MS = 3_000;

/** Deletes objects whose TTL label has run out. Anyone can set it, so a kind that is not granted is passed over. */
export class TimeToLive {
  constructor(
    private readonly worker: Worker,
    private readonly intervalMs: number,
  ) {}

  async search(message: ExpirySearch, { attempt, ageMs, log }: Handling): Promise<void> {
    // Searches that piled up while no worker ran would all find the same.
    if (!message.page?.continue && ageMs > 2 * this.intervalMs + COMMIT_MS) return;
    try {
      const page = await takePage(this.worker, message, attempt, {
        labelSelector: TTL_LABEL,
        metadataOnly: true,
      });
      for (const object of page?.items ?? []) {
        const due = expiryOf(object);
        if (
          !page ||
          due === undefined ||
          due > Date.now() + this.intervalMs ||
          object.metadata?.deletionTimestamp
        )
          continue;
        await this.worker.enqueue([{ type: 'expiry', object: referenceTo(object), due }]);
      }
    } catch (thrown) {
      if (!isApiError(thrown, 'forbidden')) throw thrown;
      log.warn({ cause: thrown.message }, 'cannot look for objects with a TTL');
    }
  }

  async expire({ object: reference, due: expected }: Expiry, { ageMs, log }: Handling): Promise<void> {
    waitUntil(expected - 1_000);
    const { api, discovery } = this.worker.cluster;
    const type = await discovery.resolve(reference.apiVersion, reference.kind);
    if (!type) return;
    try {
      // A list, because the grant that users know to give has no `get`.
      const options = { fieldSelector: byName(reference.name), metadataOnly: true };
      const [object] = await api.list({ ...type, namespace: reference.namespace }, options);
      const due = object && object.metadata?.uid === reference.uid ? expiryOf(object) : undefined;
      if (!object || due === undefined || due > expected + COMMIT_MS) {
        if (ageMs < COMMIT_MS) throw new Postponement('the label may not be stored yet');
        return;
      }
      waitUntil(due);
      await this.delete(type, object);
    } catch (thrown) {
      if (!isApiError(thrown, 'forbidden') || !(await api.isAvailable())) throw thrown;
      log.warn({ cause: thrown.message }, 'may not delete an object whose TTL has run out');
    }
  }

  private async delete(type: ApiResource, object: KubeObject): Promise<void> {
    if (isProtected(this.worker, type, object)) return;
    const options = { propagationPolicy: propagationOf(object) };
    if (await deleteObject(this.worker, type, object, options)) this.worker.onDeleted(object, 'ttl');
  }
}

function waitUntil(time: number): void {
  const left = time - Date.now();
  if (left > 0) throw new Postponement('the object has time left', left >= 10_000 ? 10_000 : 1_000);
}
