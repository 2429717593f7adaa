import { pause } from '@bylaw/cluster';

export interface Gathering {
  /** From the start of one batch to that of the next. An item that comes after a longer silence does not wait. */
  readonly intervalMs: number;
  /** A batch of this many waits only for the one before it. */
  readonly enough: number;
}

interface Batch<T> {
  readonly items: T[];
  readonly waiting: AbortController;
  readonly saved: Promise<void>;
}

/** Saves items in batches, one batch at a time. */
export class Batches<T> {
  private next: Batch<T> | undefined;
  private last: Promise<void> = Promise.resolve();
  private dueAt = 0;

  constructor(
    private readonly save: (items: readonly T[]) => Promise<void>,
    private readonly gathering: Gathering,
    /** Once it aborts, no item waits for more. */
    private readonly stopping?: AbortSignal,
  ) {
    stopping?.addEventListener('abort', () => void this.flush());
  }

  /** Settles as the saving of the item's batch does. */
  add(item: T): Promise<void> {
    const { items, waiting, saved } = (this.next ??= this.open());
    if (items.push(item) >= this.gathering.enough || this.stopping?.aborted) waiting.abort();
    return saved;
  }

  /** Saves what has been added without waiting for more. A failure goes only to those who added. */
  flush(): Promise<void> {
    this.next?.waiting.abort();
    return this.last;
  }

  private open(): Batch<T> {
    const items: T[] = [];
    const waiting = new AbortController();
    const saved = this.last.then(async () => {
      await pause(Math.max(this.dueAt - performance.now(), 0), waiting.signal);
      this.next = undefined;
      this.dueAt = performance.now() + this.gathering.intervalMs;
      return this.save(items);
    });
    this.last = saved.catch(() => {});
    return { items, waiting, saved };
  }
}
