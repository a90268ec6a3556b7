/** A target is how many times better than the better peer Perdure aims to be, on the tuned server. */
export const FIGURES = {
  perSecond: {
    label: 'Short conversations a second',
    higherIsBetter: true,
    target: { ordinary: 2.25, quick: 3 },
  },
  shortMs: { label: 'Short conversation, ms', target: { ordinary: 1.75, quick: 2 } },
  longMs: { label: 'Long conversation, ms', target: { ordinary: 4, quick: 5 } },
  cpuMs: { label: 'Worker CPU per short, ms', target: { ordinary: 2.75, quick: 3 } },
  peakMb: { label: 'Worker peak memory, MB', target: { ordinary: 2.5, quick: 2.5 } },
  longKb: { label: 'Long history, KB', target: { ordinary: 12, quick: 12 } },
  realisticMs: { label: 'Short with delays, ms' },
  firstTokenMs: { label: 'First token, model to reader, ms', target: { ordinary: 2, quick: 2 } },
  lateFirstTokenMs: { label: 'The same from a slow model, ms' },
  sendToTokenMs: { label: 'First token, send to reader, ms' },
  tokenLagMs: { label: 'Median token, model to reader, ms' },
  streamedEvents: { label: 'History events, streamed' },
  unstreamedEvents: { label: 'History events, unstreamed' },
};
