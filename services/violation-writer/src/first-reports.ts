const RUN_LENGTH = 32;
/** Short, so that one scan's run never carries over to the next. */
const RUN_GAP_MS = 5_000;

/** Notices a run of resources that had no report, as in a cluster's first scan, where reading each is wasted. */
export class FirstReports {
  private length = 0;
  private lastAt = -Infinity;

  get areLikely(): boolean {
    return this.length >= RUN_LENGTH && performance.now() - this.lastAt < RUN_GAP_MS;
  }

  note(wasFirst: boolean): void {
    this.length = wasFirst ? this.length + 1 : 0;
    this.lastAt = performance.now();
  }
}
