// Usage: npm run bench [-- NAME...]. Without names, it runs all but `large`.
import { benchAdmission } from './admission.ts';
import { benchCli } from './cli.ts';
import { benchGrowth } from './growth.ts';
import { benchLimits } from './limits.ts';
import { benchImages } from './images.ts';
import type { Figures } from './measure.ts';
import { benchBurst, benchScan } from './pipeline.ts';
import { benchScaleOut } from './scale-out.ts';
import { LANGUAGES, type Language } from './workload.ts';

type Runs = Record<string, () => Promise<Figures>>;

const perLanguage = (bench: (language: Language) => Promise<Figures>): Runs =>
  Object.fromEntries(LANGUAGES.map((language) => [language, () => bench(language)]));

const BENCHMARKS: Record<string, Runs> = {
  admission: perLanguage(benchAdmission),
  images: perLanguage(benchImages),
  burst: { '2,000 Pods': () => benchBurst(2000) },
  scan: { '2,000 Pods': () => benchScan(2000) },
  cli: perLanguage(benchCli),
  growth: perLanguage(benchGrowth),
  limits: { 'time for ten times the input': benchLimits },
  'scale-out': { workers: benchScaleOut },
  large: { 'burst of 20,000': () => benchBurst(20_000), 'scan of 20,000': () => benchScan(20_000) },
};

const known = Object.keys(BENCHMARKS);
const asked = process.argv.slice(2);
const unknown = asked.find((name) => !known.includes(name));
if (unknown) throw new Error(`There is no benchmark "${unknown}". Choose from: ${known.join(', ')}.`);

for (const name of asked.length > 0 ? asked : known.filter((each) => each !== 'large')) {
  for (const [variant, measure] of Object.entries(BENCHMARKS[name])) {
    console.log(`\n${name}: ${variant}`);
    for (const [figure, value] of Object.entries(await measure())) {
      console.log(`  ${figure.padEnd(46)} ${Number(value.toPrecision(3))}`);
    }
  }
}
process.exit(0);
