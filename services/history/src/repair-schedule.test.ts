import { afterEach, beforeEach, expect, test, vi } from 'vitest';
import { RepairSchedule } from './repair-schedule.ts';

const HOUR_MS = 3_600_000;
const at = (minute) => `2026-01-01T00:0${minute}:00Z`;

beforeEach(() => void vi.useFakeTimers({ now: new Date(at(0)) }));
afterEach(() => void vi.useRealTimers());

test('a repair is due at the start and after a gap, and a second gap does not put it off', () => {
  const schedule = new RepairSchedule();
  expect(schedule.overdueMs).toBe(0);
  schedule.repairAfter(HOUR_MS);
  expect(schedule.overdueMs).toBe(-HOUR_MS);
  schedule.noteGap();
  vi.setSystemTime(at(1));
  schedule.noteGap();
  expect(schedule.overdueMs).toBe(60_000);
});

test("only a violation's transition from before the last gap calls for another repair", () => {
  const schedule = new RepairSchedule();
  vi.setSystemTime(at(2));
  schedule.noteGap();
  schedule.repairAfter(HOUR_MS);
  schedule.noteCommitted([
    { time: at(3), data: { violation: {} } },
    { time: at(1), data: {} },
  ]);
  expect(schedule.overdueMs).toBe(-HOUR_MS);
  schedule.noteCommitted([{ time: at(1), data: { violation: {} } }]);
  expect(schedule.overdueMs).toBe(0);
});
