/** Remembers what `compute` gave for the most recent keys. Keys can come from requests, so it is bounded. */
export function boundedCache<Value extends object>(
  limits: {
    readonly entries: number;
    readonly keyLength: number;
    /** How many entries a value counts as. */
    readonly weigh?: (value: Value) => number;
  },
  compute: (key: string) => Value,
): (key: string) => Value {
  const { weigh = () => 1 } = limits;
  let weight = 0;
  const values = new Map<string, Value>();
  return (key) => {
    let value = values.get(key);
    if (value) return value;
    value = compute(key);
    if (key.length > limits.keyLength) return value;
    weight += weigh(value);
    for (const [oldest, dropped] of values) {
      if (weight <= limits.entries) break;
      weight -= weigh(dropped);
      values.delete(oldest);
    }
    values.set(key, value);
    return value;
  };
}
