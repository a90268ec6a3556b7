import { mkdirSync, writeFileSync } from 'node:fs';
import os from 'node:os';
import path from 'node:path';
import { Table } from '../libraries/index.mjs';

const THREE_DIGITS = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const INTEGER = new Intl.NumberFormat('en', { maximumFractionDigits: 0 });

export function formatNumber(value) {
  return (Math.abs(value) >= 100 ? INTEGER : THREE_DIGITS).format(value);
}

export function formatRatio(ratio) {
  return Number.isFinite(ratio) ? `${ratio.toFixed(2)}x` : '';
}

export function printTable(title, head, rows) {
  const table = new Table({ head, style: { head: [], border: [], compact: true } });
  table.push(...rows);
  console.log(`\n${title}\n${table}`);
}

/** Call it before the run: the load then shows whether the machine was quiet. */
export function describeMachine() {
  return {
    date: new Date().toISOString(),
    node: process.version,
    cpu: os.cpus()[0]?.model,
    cores: os.availableParallelism(),
    loadAtStart: os.loadavg()[0],
  };
}

export function printMachine({ node, cpu, cores, loadAtStart }) {
  console.log(`Node ${node}, ${cores} cores of ${cpu}, load ${loadAtStart.toFixed(2)} at the start`);
}

export function writeJson(file, value) {
  mkdirSync(path.dirname(file), { recursive: true });
  writeFileSync(file, `${JSON.stringify(value, null, 2)}\n`);
}
