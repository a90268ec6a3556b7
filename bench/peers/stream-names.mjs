export const TOPIC = 'events';
export const READER_DONE = 'readerDone';
