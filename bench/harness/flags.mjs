import { InvalidArgumentError, Option } from 'commander';

/** A comma-separated choice among `known`. */
export function createListOption(name, known) {
  return new Option(`--${name} <list>`, `any of ${known.join(', ')}`).argParser((text) => {
    const chosen = [...new Set(text.split(','))];
    const unknown = chosen.find((item) => !known.includes(item));
    if (unknown !== undefined) throw new InvalidArgumentError(`Choose from ${known.join(', ')}.`);
    return chosen;
  });
}

export function createCountOption(name, description, defaultValue, min = 1) {
  return new Option(`--${name} <n>`, description).default(defaultValue).argParser((text) => {
    if (/^\d+$/.test(text) && Number(text) >= min) return Number(text);
    throw new InvalidArgumentError(`Expected an integer of at least ${min}.`);
  });
}
