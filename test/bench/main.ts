// Usage: npm run bench [-- NAME[:PART]...]. Without names, it runs all but `large`.
// DIST_UNDER_TEST=FOLDER measures another build.
import { AS_IN_A_POD } from '../harness/index.ts';
import { benchAdmission } from './admission.ts';
import { benchCli } from './cli.ts';
import { benchClusterSize } from './cluster-size.ts';
import { benchEtcd, REPORT_SETTINGS } from './etcd.ts';
import { benchGrowth } from './growth.ts';
import { benchHistoryIngest, benchHistoryQueries } from './history.ts';
import { benchIdle } from './idle.ts';
import { benchLimits } from './limits.ts';
import { benchImages } from './images.ts';
import { medianOfThree, type Figures } from './measure.ts';
import { benchOverhead } from './overhead.ts';
import { benchHugeFile, benchOverload, EXPENSIVE_RULES, HUGE_FILES } from './overload.ts';
import { benchBurst, benchScan } from './pipeline.ts';
import { benchScaleOut } from './scale-out.ts';
import { benchViolations } from './violations.ts';
import { LANGUAGES, type Language } from './workload.ts';

type Runs = Record<string, () => Promise<Figures>>;

const perLanguage = (bench: (language: Language) => Promise<Figures>): Runs =>
  Object.fromEntries(LANGUAGES.map((language) => [language, () => bench(language)]));

const each = <Input>(inputs: Record<string, Input>, bench: (input: Input) => Promise<Figures>): Runs =>
  Object.fromEntries(Object.entries(inputs).map(([name, input]) => [name, () => bench(input)]));

const BENCHMARKS: Record<string, Runs> = {
  admission: perLanguage(benchAdmission),
  images: perLanguage(benchImages),
  idle: { services: benchIdle },
  overhead: { creates: benchOverhead },
  burst: {
    classic: () => medianOfThree(() => benchBurst(2000)),
    limited: () => medianOfThree(() => benchBurst(2000, AS_IN_A_POD)),
  },
  scan: { classic: () => medianOfThree(() => benchScan(2000)) },
  etcd: each(REPORT_SETTINGS, benchEtcd),
  cli: perLanguage(benchCli),
  growth: perLanguage(benchGrowth),
  limits: { tenfold: benchLimits },
  overload: {
    ...each(HUGE_FILES, benchHugeFile),
    ...each(EXPENSIVE_RULES, benchOverload),
  },
  violations: { summary: benchViolations },
  'scale-out': { workers: benchScaleOut },
  history: { queries: () => benchHistoryQueries(100_000), ingest: () => benchHistoryIngest(1500) },
  large: {
    history: () => benchHistoryQueries(1_000_000),
    burst: () => benchBurst(20_000),
    scan: () => benchClusterSize(100_000),
  },
};

const parts = Object.entries(BENCHMARKS).flatMap(([name, runs]) =>
  Object.entries(runs).map(([part, measure]) => ({ name, title: `${name}:${part}`, measure })),
);

function partsNamed(word: string) {
  const named = parts.filter(({ name, title }) => word === name || word === title);
  if (named.length > 0) return named;
  throw new Error(
    `There is no benchmark "${word}". Choose from: ${parts.map(({ title }) => title).join(', ')}.`,
  );
}

const asked = process.argv.slice(2);
const chosen = asked.length > 0 ? asked.flatMap(partsNamed) : parts.filter(({ name }) => name !== 'large');
for (const { title, measure } of chosen) {
  console.log(`\n${title}`);
  for (const [figure, value] of Object.entries(await measure())) {
    console.log(`  ${figure.padEnd(46)} ${Number(value.toPrecision(3))}`);
  }
}
process.exit(0);
