import type { Transition } from '@bylaw/api';

/** When history must next be compared with the cluster. The start counts as a gap. */
export class RepairSchedule {
  private gapAt = Date.now();
  private dueAt = this.gapAt;

  /** Negative while no repair is due. */
  get overdueMs(): number {
    return Date.now() - this.dueAt;
  }

  /** Transitions may have been lost. */
  noteGap(): void {
    this.gapAt = Date.now();
    this.repairSoon();
  }

  /** A message from before a gap can be stored after the repair, and open a violation whose end was lost in the gap. */
  noteCommitted(transitions: readonly Transition[]): void {
    if (transitions.some(({ time, data }) => data.violation && Date.parse(time) < this.gapAt))
      this.repairSoon();
  }

  repairSoon(): void {
    this.dueAt = Math.min(this.dueAt, Date.now());
  }

  repairAfter(milliseconds: number): void {
    this.dueAt = Date.now() + milliseconds;
  }
}
