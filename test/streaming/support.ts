export const createWords = (word, count = 15) => Array.from({ length: count }, (_, n) => `${word}${n}😀 `);

export async function collectEvents(events, onEvent = () => {}) {
  const all = [];
  for await (const event of events) {
    all.push(event);
    await onEvent(event);
  }
  return all;
}

export const getShownText = (events) =>
  events.reduce(
    (text, event) =>
      event.type === 'step-reset'
        ? text.slice(0, text.length - event.discard)
        : text + (event.type === 'text-delta' ? event.text : ''),
    '',
  );
export const getEventTypes = (events) =>
  events
    .map(({ type }) => type)
    .filter((type, index, all) => type !== 'text-delta' || all[index - 1] !== type);
