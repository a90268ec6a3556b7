import { readFileSync, writeFileSync } from 'node:fs';
import { Command, Option } from 'commander';
import { drawChart } from './compare/draw.mjs';
import { FIGURES } from './compare/figures.mjs';
import { createListOption } from './harness/flags.mjs';

const command = new Command('npm run bench:chart --')
  .description('Draws one table of a run as an SVG.')
  .argument('<json>', 'from npm run bench -- --json')
  .argument('<svg>', 'the file to write')
  .addOption(new Option('--server <name>').choices(['tuned', 'stock']).default('tuned'))
  .addOption(new Option('--variant <name>').choices(['ordinary', 'quick']).default('ordinary'))
  .addOption(
    createListOption('figures', Object.keys(FIGURES)).default([
      'perSecond',
      'shortMs',
      'longMs',
      'cpuMs',
      'peakMb',
      'longKb',
    ]),
  )
  .parse();

const [jsonFile, svgFile] = command.args;
const { server, variant, figures } = command.opts();
const run = JSON.parse(readFileSync(jsonFile, 'utf8'));
const table = run.tables?.find((one) => one.server === server && one.variant === variant);
if (!table) command.error(`${jsonFile} has no figures for the ${server} server and the ${variant} variant.`);
const rows = table.rows.filter(({ figure }) => figures.includes(figure));
if (rows.length === 0) command.error(`That table of ${jsonFile} has none of the figures ${figures}.`);
writeFileSync(svgFile, drawChart({ ...table, rows }, run));
